"""The recursion xₜ = xₜ₋₁ − ηₜgₜ, with gₜ a gradient or an estimate of one."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np
from numba import njit
from numba.extending import is_jitted, overload
from numpy.typing import ArrayLike

from lab._borrowed import borrowed
from lab._checks import Array, Seed, as_finite, as_real, count
from lab._keep import chosen_steps, listed
from lab._memory import require_memory
from lab._threads import blocks
from lab.descent._rows import Rows, RowStream, Sampling
from lab.descent.averaging import Averaging, Windows
from lab.descent.schedules import StepSize, as_schedule


def gradient_descent(
    gradient: Callable[[Array], ArrayLike],
    x0: ArrayLike,
    step_size: StepSize = 0.1,
    n_steps: int = 20,
    *,
    averaging: Averaging = None,
    keep: ArrayLike | slice | None = None,
) -> Array:
    """Iterate xₜ = xₜ₋₁ − ηₜ∇f(xₜ₋₁), at the cost of one gradient a step.

    If ∇f is L-Lipschitz, every step below 2/L lowers f. A ``gradient`` that draws fresh noise
    or fresh data at each call makes this stochastic gradient descent on a stream.

    Parameters
    ----------
    gradient : callable
        ``gradient(x)`` returns ∇f(x), in the shape of x.
    x0 : float, (d,) array or (n_paths, d) array
        The start. With several, ``gradient`` receives all the paths at once, as rows.
    step_size : float, callable or (n_steps,) array
        A constant η; a function of t = 1, 2, …, such as :class:`~lab.descent.PolynomialSteps`;
        or every ηₜ.
    n_steps : int
    averaging : {None, "uniform", "tail"}
        Report xₜ itself, or its :func:`~lab.descent.running_average`.
    keep : slice or list of int, optional
        Report only these of the steps 0, …, ``n_steps``, such as ``[-1]`` for the last. Memory
        then does not grow with ``n_steps``.

    Returns
    -------
    (n_steps + 1, d) or (n_paths, n_steps + 1, d) array
        Beginning with x₀. With ``keep``, the axis of steps has the chosen ones only.

    Raises
    ------
    FloatingPointError
        If an iterate stops being finite.

    Examples
    --------
    >>> gradient_descent(lambda x: 2 * x, 10.0, step_size=0.2, n_steps=3)[:, 0]
    array([10.  ,  6.  ,  3.6 ,  2.16])
    """
    x = _start(gradient, x0)
    return _descend(_advance, gradient, x, None, 0, step_size, n_steps, averaging, keep)


def stochastic_gradient_descent(
    gradient: Callable[[Array, Rows], ArrayLike],
    x0: ArrayLike,
    n_samples: int,
    step_size: StepSize = 0.1,
    n_steps: int = 1000,
    *,
    batch_size: int = 1,
    sampling: Sampling = "replacement",
    averaging: Averaging = None,
    keep: ArrayLike | slice | None = None,
    rng: Seed = None,
) -> Array:
    """Minimise f = (f₁ + … + fₙ)/n by xₜ = xₜ₋₁ − (ηₜ/b) Σ ∇fᵢ(xₜ₋₁), over a batch of b rows.

    A step costs one call of ``gradient``, whatever n is.

    Parameters
    ----------
    gradient : callable
        ``gradient(x, rows)`` returns the mean of ∇fᵢ(x) over ``rows``, in the shape of x.
        Plain Python works; with a ``numba.njit`` function the whole loop runs compiled.
    x0 : float, (d,) array or (n_paths, d) array
        The start; ``rows`` has shape (b,). With several starts, each path draws its own
        batches, x has shape (n_paths, d) and ``rows`` has shape (n_paths, b).
    n_samples : int
        n.
    step_size, n_steps, averaging, keep
        As in :func:`~lab.descent.gradient_descent`.
    batch_size : int
        b.
    sampling : {"replacement", "shuffle", "cyclic"}
        Independent uniform draws; a new random order for each pass; or 0, …, n − 1 again and
        again. If b does not divide n, a batch may span two passes.
    rng : int or Generator, optional

    Returns
    -------
    (n_steps + 1, d) or (n_paths, n_steps + 1, d) array
        As in :func:`~lab.descent.gradient_descent`, which also raises the same errors.

    Examples
    --------
    One pass with the steps 1/t computes a mean.

    >>> y = np.array([1.0, 2.0, 6.0])
    >>> path = stochastic_gradient_descent(
    ...     lambda x, rows: x - y[rows].mean(), 0.0, 3, lambda t: 1 / t, 3, sampling="cyclic"
    ... )
    >>> path[:, 0]
    array([0. , 1. , 1.5, 3. ])
    """
    x = _start(gradient, x0)
    n, b = count(n_samples, "n_samples"), count(batch_size, "batch_size")
    n_paths = len(x) if x.ndim == 2 else 1
    stream = RowStream(n, sampling, np.random.default_rng(rng), n_paths)
    if b > n and sampling != "replacement":
        raise ValueError(
            f'batch_size={b} exceeds n_samples={n}. Lower it, or use sampling="replacement".'
        )
    require_memory(3 * n_paths * b, f"A batch of {b:,} rows", "Use a smaller batch_size.")
    advance: Callable[..., int] = _advance
    if is_jitted(gradient):
        # One call from Python checks the shape, which compiled code does not look at.
        _as_gradient(gradient(x.copy(), np.zeros((*x.shape[:-1], b), dtype=np.int64)), x)
        advance = _advance_compiled
    return _descend(advance, gradient, x, stream, b, step_size, n_steps, averaging, keep)


@njit(cache=True, forceinline=True)
def _step(state: Array, eta: float, g: Array, records: Array, slot: int) -> bool:
    """x ← x − ηg in row 0 of ``state``; a row 1 sums the iterates. Says whether x is finite.

    The last row is copied to ``records[slot]``, unless the slot is negative.
    """
    finite, size = True, state.shape[1]
    if len(g) != size:
        return False
    for c in range(size):
        state[0, c] = value = state[0, c] - eta * g[c]
        finite &= abs(value) < np.inf
    if len(state) > 1:
        for c in range(size):
            state[1, c] += state[0, c]
    if slot >= 0:
        for c in range(size):
            records[slot, c] = state[len(state) - 1, c]
    return finite


def _advance(
    gradient: Any, x: Array, state: Array, etas: Array, batches: Any, records: Array, slots: Rows
) -> int:
    """Take steps from x, which is a view of ``state[0]``. Returns how many stayed finite."""
    shape, dtype = x.shape, x.dtype
    calls = repeat(()) if batches is None else zip(batches)
    for t, (eta, slot, rows) in enumerate(zip(etas.tolist(), slots.tolist(), calls, strict=False)):
        try:
            g = gradient(x.copy(), *rows)  # a copy, which it is free to keep or to overwrite
        except OverflowError:  # Python's floats raise where NumPy's become infinite
            return t
        if type(g) is not np.ndarray or g.shape != shape or g.dtype is not dtype:
            g = _as_gradient(g, x)
        if not _step(state, eta, g.ravel(), records, slot):
            return t
    return len(etas)


def _flat(g: Any) -> Array:
    return np.asarray(g).ravel()


@overload(_flat, inline="always", strict=False)
def _flat_compiled(g: Any) -> Callable[[Any], Array]:
    """A vector is left alone: even a view of it takes a quarter of a cheap step's time."""
    return (lambda g: g) if getattr(g, "ndim", 0) == 1 else _flat


@njit(nogil=True)  # not cached: it is compiled together with each gradient
def _advance_compiled(
    gradient: Any, x: Array, state: Array, etas: Array, batches: Any, records: Array, slots: Rows
) -> int:
    """:func:`_advance` for a compiled gradient, which is given its copy of x in one buffer."""
    argument = x.copy()
    flat = argument.reshape(-1)
    state, records = borrowed(state), borrowed(records)
    for t in range(len(etas)):
        g = _flat(gradient(argument, batches[t]))
        if not _step(state, etas[t], g, records, slots[t]):
            if len(g) != len(flat):
                raise ValueError("gradient must return the shape of x at every point.")
            return t
        for c in range(len(flat)):
            flat[c] = state[0, c]
    return len(etas)


def _descend(
    advance: Callable[..., int],
    gradient: Callable[..., Any],
    x: Array,
    stream: RowStream | None,
    batch_size: int,
    step_size: StepSize,
    n_steps: int,
    averaging: Averaging,
    keep: ArrayLike | slice | None,
) -> Array:
    n_steps = count(n_steps, "n_steps", minimum=0)
    steps = None if keep is None else listed(chosen_steps(keep, n_steps))
    n_kept = n_steps + 1 if steps is None else len(steps)
    require_memory(
        n_kept * (x.size * (3 if averaging else 2) + 4),
        f"Keeping {n_kept:,} iterates of {x.size:,} numbers",
        "Choose fewer steps with keep=, such as keep=[-1] for the last one alone.",
    )
    windows = Windows(np.arange(n_kept) if steps is None else steps, averaging)
    schedule, n_paths = as_schedule(step_size, n_steps), x.size // x.shape[-1]
    records = np.zeros((len(windows.marks), x.size))
    state = np.zeros((1 + windows.summed, x.size))
    state[0] = x.ravel()

    for part in blocks(n_steps, 1 + 2**16 // (1 + x.size // 16 + n_paths * batch_size)):
        etas, slots = schedule(part.start, part.stop), np.full(part.stop - part.start, -1)
        due = np.arange(*np.searchsorted(windows.marks, [part.start, part.stop], side="right"))
        slots[windows.marks[due] - part.start - 1] = due
        batches = None
        if stream is not None:
            rows = stream.take(len(etas) * batch_size).reshape(n_paths, len(etas), batch_size)
            batches = np.ascontiguousarray(rows.swapaxes(0, 1) if x.ndim == 2 else rows[0])
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):  # reported below
            done = advance(
                gradient, state[0].reshape(x.shape), state, etas, batches, records, slots
            )
        if done < len(etas):
            raise FloatingPointError(
                f"The iterate is not finite at step {part.start + done + 1}, where the step size "
                f"is {etas[done]:g}. Use a smaller step_size"
                + ("." if part.start + done else ", and check that the gradient is finite at x0.")
            )
    return np.moveaxis(windows.means(records.reshape(-1, *x.shape), x), 0, -2)


def _start(gradient: object, x0: ArrayLike) -> Array:
    if not callable(gradient):
        raise ValueError(f"gradient must be a function, not {type(gradient).__name__}.")
    x = np.atleast_1d(as_finite(x0, "x0"))
    if x.ndim > 2 or x.size == 0:
        raise ValueError(f"x0 has shape {x.shape}. Give (d,), or (n_paths, d) for several starts.")
    return x


def _as_gradient(value: Any, x: Array) -> Array:
    """What the user's function returned, as float64 in the shape of x."""
    if value is None:
        raise ValueError("gradient returned None. It must return an array of the shape of x.")
    g = as_real(value, "The gradient")
    if g.shape != x.shape and not (g.ndim == 0 and x.size == 1):
        raise ValueError(
            f"gradient returned shape {g.shape} for x of shape {x.shape}. Return one number "
            "for each entry of x; over a batch of rows, return the mean."
        )
    return g.reshape(x.shape)
