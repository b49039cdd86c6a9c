"""The direction along which a law is hardest to sample."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import minimize

from lab._checks import Array, Seed, as_points
from lab._threads import serial_blas
from lab.kernels import Gaussian
from lab.laplacian._bases import CenterBasis
from lab.laplacian._galerkin import Moments, slowest_modes
from lab.laplacian._sample import column_spreads
from lab.laplacian.poincare import as_draws, poincare_constant

# Every projection has variance 1, so one kernel and one set of centres serve for all.
_CENTERS = np.linspace(-4, 4, 25)[:, None]
_NODES = np.linspace(-7, 7, 701)
_WIDTH = _NODES[1] - _NODES[0]
_SEARCH_ROWS = 10_000
_ASCENTS = 4
# Two starts are one if they are within about a hundredth of a radian, up to sign.
_SAME_COSINE = 1 - 5e-5


@dataclass(frozen=True, eq=False)
class ReactionCoordinate:
    """The function x ↦ (x − mean)·weights that :func:`reaction_coordinate` finds.

    Attributes
    ----------
    mean, weights : (d,) array
        In the coordinates of the data, on which the function has mean 0 and variance 1.
    poincare_constant : float
        That of the function's values. It is 1 for a normal law and no less for any other.

    Examples
    --------
    >>> coordinate = ReactionCoordinate(np.zeros(2), np.array([3.0, 4.0]), 1.0)
    >>> coordinate([[1.0, 1.0]]), coordinate.direction
    (array([7.]), array([0.6, 0.8]))
    """

    mean: Array
    weights: Array
    poincare_constant: float

    @property
    def direction(self) -> Array:
        """The weights, scaled to length 1."""
        return self.weights / np.hypot.reduce(np.abs(self.weights))

    def __call__(self, X: ArrayLike) -> Array:
        """The coordinate of each row of X, of shape (n,)."""
        points = as_points(X)
        if points.shape[1] != len(self.mean):
            raise ValueError(f"X must have {len(self.mean)} columns, not {points.shape[1]}.")
        return (points - self.mean) @ self.weights


def reaction_coordinate(X: ArrayLike, rng: Seed = None) -> ReactionCoordinate:
    """The linear projection of the whitened data that has the largest Poincaré constant.

    Whitening gives every projection variance 1, so a large constant means a barrier or a heavy
    tail and not merely a wide spread. The maximum is sought by gradient ascent on the sphere,
    from the best of the directions that the third and fourth moments single out and some random
    ones. The problem is not concave, so in high dimension a narrow peak can be missed. Whitening
    takes O(nd²); the search uses at most 10,000 rows.

    Parameters
    ----------
    X : (n, d) or (n_chains, n_draws, d) array
    rng : int or Generator, optional

    Examples
    --------
    The first column is the wider, but the second has two modes.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal([[0.0, -1.0], [0.0, 1.0]] * 1000, [5.0, 0.5])
    >>> np.abs(reaction_coordinate(X, rng=0).direction).round(1)
    array([0., 1.])
    """
    points, rng = as_draws(X), np.random.default_rng(rng)
    n, d = points.shape
    if n < 8 * d:
        raise ValueError(
            f"X has {n} rows in {d} column(s). With fewer than 8 rows a column, some projection "
            "shows a barrier by chance. Add rows, or keep fewer columns."
        )
    spreads = column_spreads(points)
    mean, whitening = _whitening(points, spreads)
    rows = points if n <= _SEARCH_ROWS else points[rng.choice(n, _SEARCH_ROWS, replace=False)]
    with serial_blas():
        u = _ascend((rows - mean) @ whitening, rng)
    weights = whitening @ u / np.linalg.norm(u)
    weights *= np.sign(weights[np.argmax(np.abs(weights) * np.nan_to_num(spreads))])
    return ReactionCoordinate(mean, weights, poincare_constant((points - mean) @ weights, rng))


def _ascend(Z: Array, rng: np.random.Generator) -> Array:
    """The best direction that the ascents reach."""
    projections, U = _Projections(Z), _starts(Z, rng)
    # The power iterations take many starts to the same place. It is tried, and climbed, once.
    twins = np.argmax(np.abs(U @ U.T) > _SAME_COSINE, axis=1)
    gaps = {i: projections.slowest(U[i])[0] for i in np.unique(twins)}
    best = np.unique(sorted(twins, key=gaps.__getitem__)[:_ASCENTS])
    ascents = [
        minimize(projections.log_gap, u, method="L-BFGS-B", jac=True, tol=1e-7) for u in U[best]
    ]
    return min(ascents, key=lambda ascent: ascent.fun).x


def _whitening(X: Array, scales: Array) -> tuple[Array, Array]:
    """The mean, and W of shape (d, rank) such that (X − mean)W has covariance I."""
    offsets = X - X[0]
    if np.isinf(scales).all():
        raise ValueError("All rows of X are equal, so no direction differs from another.")
    standard = (offsets - offsets.mean(axis=0)) / scales
    variances, axes = np.linalg.eigh(standard.T @ standard / len(X))
    kept = variances > 1e-12 * variances[-1]
    return X[0] + offsets.mean(axis=0), axes[:, kept] / np.sqrt(variances[kept]) / scales[:, None]


def _starts(Z: Array, rng: np.random.Generator) -> Array:
    """Unit vectors as rows: those in which Z looks least normal, and random ones."""
    (n, d), squares = Z.shape, np.sum(Z**2, axis=1, keepdims=True)
    fourth = np.linalg.eigh((squares * Z).T @ Z)[1].T
    U = np.vstack([fourth, np.sum(squares * Z, axis=0), rng.standard_normal((8 + 2 * d, d))])
    U = U[np.linalg.norm(U, axis=1) > 0]
    starts = [U / np.linalg.norm(U, axis=1, keepdims=True)]
    # Power iterations on the third and fourth cumulants, which vanish in normal directions.
    for power in 2, 3:
        U = starts[0][: d + 4]
        for _ in range(15):
            Y = U @ Z.T
            step = (Y * Y) @ Z / n if power == 2 else (Y * Y * Y) @ Z / n - 3 * U
            lengths = np.linalg.norm(step, axis=1, keepdims=True)
            U = np.divide(step, lengths, out=U.copy(), where=lengths > 0)
        starts.append(U)
    return np.vstack(starts)


class _Projections:
    """The spectral gap of projections of Z, with the basis interpolated from a table."""

    def __init__(self, Z: Array) -> None:
        basis = CenterBasis(Gaussian(0.5), _CENTERS)
        self.Z, self.gram, self.values = Z, basis.gram, basis.values(_NODES[:, None])
        self.slopes = basis.apply_gradient(_NODES[:, None], np.eye(len(self.gram)))[..., 0]

    def slowest(self, u: Array) -> tuple[float, Array, NDArray[np.intp]]:
        """ν for the projection on a unit vector, a weight for each node, and each row's cell.

        A row at a node adds its weight, over n, to log ν. The eigenfunction f is optimal, so it
        is held fixed while the quotient is differentiated.
        """
        n, (cells, counts) = len(self.Z), _share_out(self.Z @ u)
        F, D = self.values, self.slopes
        data = Moments(n, counts @ F, (counts * F.T) @ F, (counts * D.T) @ D)
        # A penalty of order 1/n keeps one outlier from passing for a mode.
        (gap,), a = slowest_modes(data, self.gram, 3 / n, 1)
        return gap, (D @ a[:, 0]) ** 2 / gap - (F @ a[:, 0] - data.total @ a[:, 0] / n) ** 2, cells

    def log_gap(self, v: Array) -> tuple[float, Array]:
        """log ν for the projection on v/‖v‖, and its gradient in v."""
        length = np.linalg.norm(v)
        u = v / length
        gap, influence, cells = self.slowest(u)
        gradient = np.diff(influence)[cells] @ self.Z / (len(self.Z) * _WIDTH)
        return float(np.log(gap)), (gradient - (gradient @ u) * u) / length


@njit(cache=True, nogil=True)
def _share_out(values: Array) -> tuple[NDArray[np.intp], Array]:
    """The node below each value, and the counts when it is shared with the node above."""
    cells, counts = np.empty(len(values), np.intp), np.zeros(len(_NODES))
    for i, value in enumerate(values):
        place = min(max((value - _NODES[0]) / _WIDTH, 0.0), len(_NODES) - 1.5)
        cells[i] = cell = int(place)
        counts[cell] += cell + 1 - place
        counts[cell + 1] += place - cell
    return cells, counts
