"""What every simulation of an SDE shares: its start, its noise and its loop over the grid."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from lab._checks import Array, Seed, as_finite, count
from lab._keep import Keep
from lab._memory import require_memory
from lab._normals import draw_normals
from lab._threads import blocks
from lab.sde._grid import Record, as_times
from lab.sde.brownian import BrownianPath

# Normal deviates drawn at a time: enough to hide the call, few enough to stay in the cache.
_NOISE_BLOCK = 2**15

# fill(steps, x, states) writes the states that follow x, one for each of a slice of steps. It says
# whether all are finite, and may stop at the first that is not.
Fill = Callable[[slice, Array, Array], bool]


class Run:
    """The checked arguments of a simulation."""

    def __init__(
        self,
        x0: ArrayLike,
        times: ArrayLike,
        n_paths: int,
        rng: Seed,
        brownian: BrownianPath | None,
        keep: Keep,
    ) -> None:
        self.times, self.rng, self.brownian = as_times(times), np.random.default_rng(rng), brownian
        start = as_finite(x0, "x0")
        if start.ndim > 2 or start.size == 0:
            raise ValueError(f"x0 has shape {start.shape}. Give a number, (d,) or (n_paths, d).")
        start = np.atleast_2d(start)
        counts = {"n_paths": count(n_paths, "n_paths"), "x0": len(start)}
        if brownian is not None:
            _check_grid(brownian, self.times)
            counts["brownian"] = len(brownian.values)
        self.shape = (max(counts.values()), start.shape[1])
        if not set(counts.values()) <= {1, self.shape[0]}:
            raise ValueError(f"The numbers of paths disagree: {counts}. Make them equal, or 1.")
        require_memory(9 * self.shape[0] * self.shape[1], "One step", "Use fewer paths.")
        self.record = Record(keep, len(self.times) - 1, self.shape)
        self.start = np.full(self.shape, start)
        self.lengths = self.times[1:] - self.times[:-1]

    def increments(self, steps: slice, out: Array) -> Array:
        """Fill ``out``, of shape (step, path, m), with ΔW. Ask for each step once, in order."""
        if self.brownian is None:
            root_h = np.sqrt(self.lengths[steps, None, None])
            return np.multiply(draw_normals(self.rng, out), root_h, out=out)
        W, m = self.brownian.values.transpose(1, 0, 2), out.shape[2]
        if W.shape[2] != m:
            raise ValueError(
                f"brownian has {W.shape[2]} coordinates, but the equation is "
                f"driven by {m}. Draw it with n_dims={m}."
            )
        return np.subtract(W[1:][steps], W[steps], out=out)

    def each_increment(self, m: int) -> Iterator[Array]:
        """ΔW for one step after another, of shape (n_paths, m)."""
        n_paths = self.shape[0]
        require_memory(n_paths * m, "One step's noise", "Use fewer paths.")
        length = max(1, min(self.record.last, _NOISE_BLOCK // (n_paths * m)))
        room = np.empty((length, n_paths, m))
        return chain.from_iterable(
            self.increments(steps, room[: steps.stop - steps.start])
            for steps in blocks(self.record.last, length)
        )

    def advance(self, fill: Fill, cause: Callable[[float, Array], str], block: int) -> Array:
        """Cover the grid, some ``block`` numbers at a time. ``cause(t, x)`` explains a failure."""
        x, record = self.start, self.record
        record.offer(0, x)
        with np.errstate(all="ignore"):
            for steps in blocks(record.last, max(1, block // x.size)):
                states = record.room(steps.stop - steps.start, steps.start + 1)
                if not fill(steps, x, states):
                    k, path, _ = np.unravel_index(np.isfinite(states).argmin(), states.shape)
                    t, x = self.times.item(steps.start + k), states[k - 1] if k else x
                    state = np.array2string(x[path], precision=3, threshold=6)
                    raise FloatingPointError(
                        f"Path {path} is not finite after step {steps.start + k + 1}, which "
                        f"started from x = {state} at t = {t:g}. {cause(t, read_only(x))}"
                    )
                due = record.due(steps.stop + 1)
                if states.base is not record.values:
                    record.values[due] = states[record.steps[due] - steps.start - 1]
                x = states[-1]
        return record.by_path()


def read_only(values: Array) -> Array:
    """A view for the user's functions, which must not change the state."""
    view = values.view()
    view.flags.writeable = False
    return view


def _check_grid(brownian: BrownianPath, times: Array) -> None:
    if not isinstance(brownian, BrownianPath):
        raise ValueError(
            f"brownian must be a BrownianPath, not {type(brownian).__name__}. "
            "Draw one with brownian_motion, or wrap values in BrownianPath(times, values)."
        )
    slack = 1e-6 * np.diff(times).min()
    if len(brownian.times) != len(times) or np.abs(brownian.times - times).max() > slack:
        raise ValueError(
            f"{brownian!r} is not on the grid of times. Pass times=brownian.times, "
            "after coarsening or refining the path if need be."
        )
