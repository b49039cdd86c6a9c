"""The Poincaré constant of a sample: the estimate, its sampling error, and the exact formula."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from lab._checks import Array, Seed, as_points, as_real, positive
from lab._memory import require_memory
from lab.kernels import Kernel
from lab.kernels.base import as_kernel
from lab.laplacian._rounding import rounding_steps
from lab.laplacian.estimator import KernelLaplacian

_BATCHES = 40


@dataclass(frozen=True)
class PoincareEstimate:
    """What :func:`estimate_poincare` returns.

    Attributes
    ----------
    value : float
    standard_error : float
    model : KernelLaplacian
        Its one eigenfunction is the slowest mode.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=2000)
    >>> low, high = estimate_poincare(X, rng=0).interval()
    >>> low < 1 < high
    True
    """

    value: float
    standard_error: float
    model: KernelLaplacian

    def interval(self, n_errors: float = 2.0) -> tuple[float, float]:
        """``n_errors`` standard errors on each side, on the logarithmic scale; 2 gives 95%."""
        factor = np.exp(positive(n_errors, "n_errors") * self.standard_error / self.value)
        return float(self.value / factor), float(self.value * factor)


def poincare_constant(X: ArrayLike, rng: Seed = None) -> float:
    """The least P with Var f ≤ P·E‖∇f‖² for all f, estimated from draws with nothing to tune.

    It is the reciprocal of the first eigenvalue of ``KernelLaplacian(n_components=1)``, at the
    same cost, and has the unit of X squared. A mode that the draws missed cannot show in it.

    Parameters
    ----------
    X : (n,), (n, d) or (n_chains, n_draws, d) array
    rng : int or Generator, optional

    Warns
    -----
    UnresolvedGapWarning
        If the sample falls into pieces: the result is then large, but its size is unreliable.
        Also if it rests on fewer than 75 rows, on a barrier or in a tail; the message says by
        how much it may be wrong.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(0, 3, 20_000)
    >>> round(poincare_constant(X, rng=0))
    9
    """
    model = KernelLaplacian(n_components=1, random_state=rng).fit(as_draws(X))
    return float(1 / model.eigenvalues_[0])


def estimate_poincare(X: ArrayLike, rng: Seed = None) -> PoincareEstimate:
    """:func:`poincare_constant` with its standard error, for one more pass over the rows.

    The slowest mode f maximises the quotient, so to first order it can be held fixed. Then
    log P̂ errs by the mean over the rows of f² − P̂‖∇f‖², less its expectation. The variance of
    that mean is taken with equal rows grouped and, unless the rows are sorted by a column, also
    from 40 consecutive batches; the larger counts. So a chain may be passed, in its own order,
    if it is some hundreds of autocorrelation times long.

    The error leaves out the bias of the kernel and the penalty. It also leaves out the upward
    bias, of about its own size, that comes when several modes are equally slow.

    Parameters
    ----------
    X : (n,), (n, d) or (n_chains, n_draws, d) array
    rng : int or Generator, optional

    Warns
    -----
    UnresolvedGapWarning
        As :func:`poincare_constant`. The standard error then rests on the same few rows.

    Examples
    --------
    For a normal sample the estimate is nearly the sample variance, whose error is √(2/n).

    >>> X = np.random.default_rng(0).normal(size=20_000)
    >>> round(estimate_poincare(X, rng=0).standard_error, 2)
    0.01
    """
    points = as_draws(X)
    model = KernelLaplacian(n_components=1, random_state=rng).fit(points)
    value = float(1 / model.eigenvalues_[0])
    influence = model.transform(points)[:, 0] ** 2
    influence -= value * np.sum(model.gradient(points) ** 2, axis=(1, 2))
    influence = (influence - influence.mean()) / len(points)

    groupings = [np.unique(points, axis=0, return_inverse=True)[1].ravel()]
    if groupings[0].max() + 1 < len(points) and rounding_steps(points).any():
        groupings = [np.arange(len(points))]  # equal rows are ties, not copies
    steps = np.diff(points, axis=0)
    if not ((steps >= 0).all(axis=0) ^ (steps <= 0).all(axis=0)).any():
        groupings.append(np.arange(len(points)) * _BATCHES // len(points))
    variance = max(np.sum(np.bincount(groups, influence) ** 2) for groups in groupings)
    return PoincareEstimate(value, value * float(np.sqrt(variance)), model)


def exact_poincare_constant(X: ArrayLike, kernel: Kernel, penalty: float) -> float:
    """The largest Var f/(mean ‖∇f‖² + λ‖f‖²) over the whole RKHS: the thesis's estimator.

    By the representer theorem it is the top eigenvalue of J(K − G(H + nλI)⁻¹Gᵀ)J/(nλ), where J
    centres, and G and H hold the kernel's first and mixed second derivatives. That takes
    O(n³d³) time and O(n²d²) memory, so it is for small n.

    Parameters
    ----------
    X : (n,) or (n, d) array
    kernel : Kernel
        It must have a cross Hessian.
    penalty : float
        λ > 0.

    Examples
    --------
    With the linear kernel, f(x) = wx and the quotient is Var x/(1 + λ).

    >>> from lab.kernels import Polynomial
    >>> round(exact_poincare_constant([-1.0, 1.0], Polynomial(1, 0.0), penalty=0.25), 6)
    0.8
    """
    points, kernel, penalty = as_draws(X), as_kernel(kernel), positive(penalty, "penalty")
    n, d = points.shape
    if n < 2:
        raise ValueError(f"A variance needs at least 2 rows, but X has {n}.")
    require_memory(
        4 * (n * (d + 1)) ** 2,
        f"The exact estimator on {n:,} rows and {d} column(s)",
        "Use KernelLaplacian, whose memory does not grow with n.",
    )
    H = kernel.cross_hessian(points).transpose(0, 2, 1, 3).reshape(n * d, n * d)
    safe = 1e-12 * np.trace(H) / n
    if penalty < safe:
        raise ValueError(f"penalty={penalty:g} is lost to rounding. Use at least {safe:.1g}.")
    H.flat[:: n * d + 1] += n * penalty
    G = kernel.gradient(points).transpose(0, 2, 1).reshape(n * d, n)
    G -= G.mean(axis=1, keepdims=True)
    K = kernel(points)
    K -= K.mean(axis=0)
    K -= K.mean(axis=1, keepdims=True)
    factor = scipy.linalg.cholesky(H.T, lower=True, overwrite_a=True, check_finite=False)
    half = scipy.linalg.solve_triangular(factor, G, lower=True, check_finite=False)
    K = scipy.linalg.blas.dsyrk(-1.0, half, 1.0, K.T, trans=1, lower=1, overwrite_c=True)
    top = scipy.linalg.eigvalsh(K, subset_by_index=[n - 1, n - 1])[0]
    return float(max(top, 0.0) / (n * penalty))


def as_draws(X: ArrayLike) -> Array:
    """Points as rows; chains of shape (n_chains, n_draws, d) are laid end to end."""
    draws = as_real(X, "X")
    return as_points(np.concatenate(list(draws)) if draws.ndim == 3 and len(draws) else draws)
