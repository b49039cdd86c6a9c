"""Diffusion maps: the spectrum of the generator from a random walk on the sample."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dger
from scipy.special import softmax
lazy from sklearn.neighbors import NearestNeighbors

from lab._checks import Array, count, positive
from lab._lanczos import largest_pairs
from lab._linalg import top_pairs
from lab._memory import require_memory
from lab._symmetric import symmetric_product
from lab._threads import blocks, serial_blas
from lab.kernels import Gaussian
from lab.laplacian._barriers import cut_off, warn_unresolved
from lab.laplacian._sample import require_range
from lab.laplacian.estimator import SpectralTransformer, orientation, require_rows

# An eigenvalue of the walk that is this close to 0 or to 1 is lost to rounding.
_ROUNDING = 1e-13
# Chance strands up to this many rows in a tail, and one of these multiples of h frees them.
_FEW = 20
_WIDENINGS = 1.0, 1.3, 1.7, 2.2, 3.0


class GraphLaplacian(SpectralTransformer):
    """The eigenpairs of −L by diffusion maps, the baseline for :class:`KernelLaplacian`.

    With wᵢⱼ = exp(−‖xᵢ − xⱼ‖²/(2h²)) and qᵢ = Σⱼ wᵢⱼ, a walk steps from i to j with probability
    ∝ wᵢⱼ/√qⱼ. As h → 0 and n → ∞ one step is the Langevin diffusion over the time h²/2, so an
    eigenvalue θ of the walk gives ν = −(2/h²) log θ. A fit takes O(n²) memory and O(n²d) time,
    and up to O(n³) if h is so small that the walk barely moves.

    Parameters
    ----------
    n_components : int
    bandwidth : float, optional
        h. By default σn^(−1/(d+4)), with σ² the mean variance of the columns, or else just
        enough for every row to reach three others. It is then widened, up to threefold, while
        the slowest mode only sets a few rows in a tail against the rest.

    Attributes
    ----------
    eigenvalues_ : (n_components,) array
        Ascending, without the constant mode.
    bandwidth_ : float

    Warns
    -----
    UnresolvedGapWarning
        If almost no rows lie between two parts of the sample.

    Examples
    --------
    >>> angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    >>> circle = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> GraphLaplacian(n_components=4, bandwidth=0.1).fit(circle).eigenvalues_.round(1)
    array([1., 1., 4., 4.])
    """

    def __init__(self, n_components: int = 5, bandwidth: float | None = None) -> None:
        self.n_components = n_components
        self.bandwidth = bandwidth

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to draws X (n, d)."""
        points, k = self._training_points(X), count(self.n_components, "n_components")
        n, distinct = len(points), np.unique(points, axis=0)
        require_rows(len(distinct), k)
        require_range(distinct)
        require_memory(1.5 * n**2, f"A graph on {n:,} rows", "Use KernelLaplacian, or fewer rows.")
        if self.bandwidth is None:
            h, theta, values, bias = _default_walk(points, distinct, k)
        else:
            h, theta, values, bias = _walk(points, positive(self.bandwidth, "bandwidth"), k)
        if theta[-1] < _ROUNDING:
            raise ValueError(
                f"With bandwidth={h:g} the walk forgets its start in one step, and only "
                f"{np.sum(theta >= _ROUNDING)} mode(s) survive. Lower it, or n_components."
            )
        scales = orientation(values - values.mean(axis=0)) / values.std(axis=0)
        self._points, self._log_bias, self.bandwidth_ = points.copy(), np.log(bias), h
        self._coefficients, self._means = values * scales / theta, values.mean(axis=0) * scales
        self.eigenvalues_ = -2 / h**2 * np.log(np.minimum(theta, 1 - _ROUNDING))
        if cut_off(values[:, 0], len(distinct)):
            warn_unresolved(self.eigenvalues_[0])
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The eigenfunctions, by one step of the walk from each row; shape (n, n_components).

        On the training rows they have mean 0 and variance 1. Each new row costs O(d) for every
        training row.
        """
        points, kernel = self._new_points(X), Gaussian(self.bandwidth_)
        columns = np.column_stack([self._coefficients, np.ones(len(self._points))])
        columns *= np.exp(self._log_bias)[:, None]
        sums = kernel.apply(points, self._points, columns)
        # Far from the sample every weight underflows, unless it is taken relative to the largest.
        far = np.flatnonzero(sums[:, -1] < 1e-200)
        for part in blocks(len(far), 1 + 2**19 // len(self._points)):
            logits = -kernel.squared_distances(points[far[part]], self._points) / 2
            sums[far[part]] = softmax(logits, axis=1) @ columns
        return sums[:, :-1] / sums[:, -1:] - self._means


class _Walk(NamedTuple):
    bandwidth: float
    eigenvalues: Array
    modes: Array
    bias: Array  # 1/√q


def _default_walk(points: Array, distinct: Array, k: int) -> _Walk:
    """The walk with the first bandwidth at which no few rows in a tail trap it.

    Such rows step mostly to themselves, which makes a slow mode that the law does not have.
    """
    (n, d), centred = distinct.shape, distinct - distinct[0]
    reach = NearestNeighbors(n_neighbors=min(3, n - 1)).fit(centred).kneighbors()[0].max()
    h = float(max(np.sqrt(centred.var(axis=0).mean()) * n ** (-1 / (d + 4)), reach / 2))
    walks = []
    for multiple in _WIDENINGS:
        walks.append(_walk(points, multiple * h, k))
        if not 0 < n * cut_off(walks[-1].modes[:, 0], n) <= min(_FEW, n / 5):
            return walks[-1]
    return walks[0]  # those rows are really apart


def _walk(points: Array, h: float, k: int) -> _Walk:
    W = Gaussian(h)(points)
    bias = symmetric_product(W, np.ones((1, len(W))))[0] ** -0.5
    degrees = bias * symmetric_product(W, bias[None])[0]
    # The walk is reversible for weights ∝ degrees, so it has a symmetric form.
    constant = np.sqrt(degrees / degrees.sum())
    with serial_blas(len(W)):
        theta, vectors = _largest(W, bias / np.sqrt(degrees), constant, k)
    return _Walk(h, theta, vectors / constant[:, None], bias)


def _largest(W: Array, s: Array, c: Array, k: int) -> tuple[Array, Array]:
    """The top k eigenpairs of diag(s)·W·diag(s) − ccᵀ, descending. Overwrites W."""
    n = len(W)

    def multiply(rows: Array) -> Array:
        return s * symmetric_product(W, s * rows) - np.outer(rows @ c, c)

    # If the eigenvalues crowd at 1 it gives up, since a direct method is then faster.
    if found := largest_pairs(multiply, n, k, budget=n // 2):
        return found
    W *= s
    W *= s[:, None]
    return top_pairs(dger(-1.0, c, c, a=W.T, overwrite_a=True), k)
