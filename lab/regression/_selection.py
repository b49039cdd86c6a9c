"""Choose the penalty and the length scale, and measure them by exact leave-one-out error."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lab._checks import Array
from lab._linalg import SPECTRUM_COPIES, spectrum
from lab._memory import require_memory
from lab._threads import blocks, serial_blas
from lab.kernels import Gaussian, Kernel
from lab.mercer import weighted_gram
from lab.regression._distinct import DistinctRows

# Penalties are relative to the trace of T. Below this one rounding starts to show.
SMALLEST_PENALTY = 1e-12
# Errors this close count as equal, so that rounding never decides.
_TIE = 1e-7
# How far out a scale is probed, and how much that counts. Both were set by simulation: with
# less, fits to skewed columns explode in the tail; with more, true trends are flattened.
_STRETCH = 3.0
_CAUTION = 20


@serial_blas()
def trace(kernel: Kernel, X: NDArray[Any], weights: Array) -> float:
    """tr T, the weighted mean of k(x, x); 1 for a kernel that vanishes on the data."""
    strips = blocks(len(X), 1 + 2**18 // X.shape[1])
    return float(sum(weights[rows] @ kernel.diag(X[rows]) for rows in strips)) or 1.0


def default_penalties(trace: float, per_decade: int) -> Array:
    """From the smallest penalty that is safe to one that leaves almost no fit."""
    return trace * np.geomspace(SMALLEST_PENALTY, 100.0, 14 * per_decade + 1)


def smoothest_best(errors: Array, smoothness: Array) -> int:
    """The index of the least error; among ties, the one that is smoothest."""
    tied = errors <= errors.min() * (1 + _TIE)
    return int(np.argmax(np.where(tied, smoothness, -np.inf)))


def cautious(errors: Array, penalties: Array, n_validated: int) -> Array:
    """The errors times λ^(−1/n), so that a near tie goes to the larger penalty."""
    return errors * penalties ** (-1 / n_validated)


def require_leave_one_out(data: DistinctRows) -> None:
    """Refuse data on which leave-one-out is undefined or would not fit in memory."""
    n = len(data.X)
    if n < 2:
        raise ValueError(
            "Leave-one-out needs two distinct rows, but X holds only 1 sample that is distinct "
            "and has weight. Add rows, or use KernelRidge with a penalty."
        )
    require_memory(
        SPECTRUM_COPIES * n**2,
        f"Leave-one-out on {n:,} distinct rows",
        "Use NystromRidgeCV, or give KernelRidge a penalty, which needs a sixth of that.",
    )


def leave_one_out(
    kernel: Kernel, data: DistinctRows, penalties: Array, fit_intercept: bool
) -> Array:
    """The weighted mean of the squared leave-one-out residuals, for each penalty.

    With u = √w, z = uy and G = λ(diag(u) K diag(u) + λ)⁻¹, the fit leaves the residuals Gz,
    and leaving row i out turns its residual into (Gz)ᵢ/Gᵢᵢ. Refitting an intercept replaces
    G by G − GuuᵀG/(uᵀGu). One eigendecomposition gives G for every λ.
    """
    with serial_blas(len(data.X)):
        return _leave_one_out(kernel, data, penalties, fit_intercept)


def _leave_one_out(
    kernel: Kernel, data: DistinctRows, penalties: Array, fit_intercept: bool
) -> Array:
    u = np.sqrt(data.weights)
    y = data.y - data.mean if fit_intercept else data.y
    mu, U = spectrum(weighted_gram(kernel, data.X, u))
    (n, rank), q = U.shape, y.shape[1]
    Z = np.column_stack([u[:, None] * y, u])
    coordinates = U.T @ Z
    filters = penalties / (mu[:, None] + penalties)
    squares = U**2
    diagonals = squares @ filters
    outside: Array | float = 0.0
    if rank < n:  # G is the identity on the eigenvectors that were left out
        outside = (Z - U @ coordinates)[:, None]
        diagonals += np.maximum(1 - squares.sum(axis=1, keepdims=True), 0.0)

    errors = np.empty(len(penalties))
    for part in blocks(len(penalties), 1 + 2**21 // Z.size):
        filtered = filters[:, part, None] * coordinates[:, None]
        GZ = np.tensordot(U, filtered, axes=1) + outside
        Gz, Gu, diagonal = GZ[..., :q], GZ[..., q], diagonals[:, part]
        if fit_intercept:
            share = Gu / (u @ Gu)
            Gz = Gz - share[..., None] * np.tensordot(u, Gz, axes=1)
            diagonal = diagonal - share * Gu
        if not (diagonal > 0).all():
            raise ValueError(
                "Leave-one-out is lost to rounding: one row holds nearly all the weight, or a "
                "penalty is too small. Even out the weights, or raise the penalties."
            )
        errors[part] = np.sum((Gz / diagonal[..., None]) ** 2, axis=(0, 2)) / q
    return errors + data.scatter


def probes(X: Array, mean: Array) -> Array:
    """The rows moved away from their mean, to where the tails of new data may reach."""
    return mean + _STRETCH * (X - mean)


def swing_factor(noise: float, n_validated: int) -> float:
    """What an error is multiplied by, if the fit has this relative variance at the probes."""
    return float((1 + noise) ** min(_CAUTION / n_validated, 1.0))


def search_length_scale(
    errors_of: Callable[[Gaussian], Array],
    gain_of: Callable[[Gaussian, float], float],
    base: Array,
    centers: Array,
    penalties: Array,
    n_validated: int,
    refinements: Sequence[float],
) -> tuple[Gaussian, Array]:
    """The best Gaussian kernel with a multiple of the scales ``base``, and its errors.

    ``errors_of`` gives a kernel's error at each penalty, measured on n = ``n_validated`` rows.
    It can have several valleys (one for a trend, one for a season), so all octaves are tried,
    from a kernel that is nearly flat to one narrower than the gaps between the centres. Then
    the search looks on each side of the best, by each of ``refinements`` of an octave.

    A wide kernel with a tiny penalty often ties with a narrower one, and then extrapolates
    like a polynomial of high degree. So each scale's least error is multiplied by λ^(−1/n),
    and by (1 + error × gain)^(20/n). ``gain_of`` a kernel and penalty is the variance that
    noise of variance 1 gives the fit at the :func:`probes`, over the variance of y. It does not
    depend on the shape of y, so a trend that the data determine well is free to continue.
    """
    errors: dict[float, Array] = {}
    scores: dict[float, float] = {}
    unprobed: dict[float, int] = {}

    def best_among(*octaves: float) -> float:
        for octave in octaves:
            errors[octave] = errors_of(Gaussian(base * 2.0**octave))
            i = unprobed[octave] = smoothest_best(errors[octave], penalties)
            scores[octave] = cautious(errors[octave], penalties, n_validated)[i]
        while True:  # probing can only raise a score, so only the leader needs it
            tried, values = np.array(list(scores.items())).T
            leader = float(tried[smoothest_best(values, tried)])
            if leader not in unprobed:
                return leader
            i = unprobed.pop(leader)
            noise = errors[leader][i] * gain_of(Gaussian(base * 2.0**leader), penalties[i])
            scores[leader] *= swing_factor(noise, n_validated)

    best = best_among(*np.arange(lowest_octave(centers, base), 4.0))
    for step in refinements:
        best = best_among(best - step, best + step)
    return Gaussian(base * 2.0**best), errors[best]


def lowest_octave(X: Array, base: Array) -> int:
    """log₂ of a multiple of ``base`` that is below most gaps between neighbouring rows."""
    if len(X) < 2:
        return 0
    squares = []
    for rows in blocks(len(X), 1 + 2**20 // len(X)):
        strip = Gaussian(base).squared_distances(X[rows], X)
        np.fill_diagonal(strip[:, rows], np.inf)
        squares.append(strip.min(axis=1))
    gaps = np.sqrt(np.concatenate(squares))
    # Rows that differ by a rounding error are not structure to resolve.
    gaps = gaps[gaps > 1e-7]
    gap = np.quantile(gaps, 0.25) if len(gaps) else 1 / len(X)
    return min(int(np.floor(np.log2(gap) + 1e-6)) - 1, 0)
