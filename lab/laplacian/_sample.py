"""What is drawn at random for a fit: a pilot sample, the folds, and the basis for each kernel.

None of it depends on the unit or the origin of the data.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
lazy from sklearn.cluster import k_means

from lab._checks import Array, as_points, count
from lab._memory import require_memory
from lab._threads import parallel_map
from lab.kernels import Kernel, Radial
from lab.laplacian._bases import Basis, CenterBasis, FourierBasis, unwrap
from lab.laplacian._galerkin import MATRIX_COPIES, Moments, moments
from lab.laplacian.lifted import Lifted
from lab.laplacian.normalised import Normalised
from lab.regression._base import default_length_scale

N_FOLDS = 4
_PILOT_ROWS = 10_000
# A centre moves by up to this share of a length scale, or of the way to another point.
_MOVE = 0.5
_WIDEST = 1e130


def as_centers(centers: Any, d: int) -> Array:
    """Centres that the user gave, of shape (m, d)."""
    points = as_points(centers, "centers")
    if len(points) == 0 or points.shape[1] != d:
        raise ValueError(
            f"centers has shape {points.shape}. Give a count, or one centre per row with "
            f"the {d} columns of X."
        )
    return points


def column_spreads(X: Array) -> Array:
    """Standard deviations in any unit; infinite for a column that is constant up to rounding."""
    scales = default_length_scale(X, np.full(len(X), 1 / len(X)))
    return scales / np.sqrt(max(1, np.isfinite(scales).sum()))


def require_range(X: Array) -> None:
    """Refuse rows whose energies, of the order of their extent⁻², would leave float64."""
    extent = np.abs(X - X[0]).max()
    if extent > _WIDEST or 0 < extent < 1 / _WIDEST:
        raise ValueError(
            f"The rows of X differ by about {extent:.0e}, and eigenvalues have the unit of 1/X², "
            "so they are too near the limits of float64. Change the unit of X."
        )


class Sample:
    """The rows X, with the random choices that all candidate kernels share."""

    def __init__(self, X: Array, centers: Any, basis: str, random_state: Any) -> None:
        if basis not in ("centers", "fourier"):
            raise ValueError(f"basis must be 'centers' or 'fourier', not {basis!r}.")
        self.X, self.fourier = X, basis == "fourier"
        if self.fourier and np.ndim(centers):
            raise ValueError("With basis='fourier', centers is the number of features.")
        self.given = as_centers(centers, X.shape[1]) if np.ndim(centers) else None
        self.size = count(centers, "centers") if self.given is None else len(self.given)
        rng = np.random.default_rng(random_state)
        self._seeds = rng.integers(2**31, size=3)

        n_pilot = max(_PILOT_ROWS, self.size)
        pilot = X if len(X) <= n_pilot else X[rng.choice(len(X), n_pilot, replace=False)]
        require_range(pilot)
        self.origin = pilot[0] + np.mean(pilot - pilot[0], axis=0)
        self.spreads = np.std(pilot - pilot[0], axis=0)
        self.spread = float(np.linalg.norm(self.spreads))

        # Rows are told apart by one projection. Sorting by it forgets the order they came in.
        self._direction = rng.standard_normal(X.shape[1])
        keys = self._keys(pilot)
        self._levels, first = np.unique(keys, return_index=True)
        self.pilot = pilot[np.argsort(keys)]
        self.distinct = pilot[rng.permutation(first)]

        if self.given is None and not self.fourier:
            self.size = min(self.size, len(self.distinct))
        require_memory(
            MATRIX_COPIES * self.size**2,
            f"The Galerkin method with {self.size:,} functions",
            "Use fewer centers; a few hundred are usually enough.",
        )

    def basis(self, kernel: Kernel) -> Basis:
        """The functions of this kernel on which the problem is solved."""
        if self.fourier:
            features = kernel.random_features(self.size, self.X.shape[1], int(self._seeds[0]))
            return FourierBasis(features, self.origin)
        if self.given is not None:
            return CenterBasis(kernel, self.given)
        identity = np.eye(self.X.shape[1])
        inner, axes, _, _ = unwrap(kernel, identity, identity)
        if isinstance(inner, Normalised):
            return CenterBasis(kernel, inner._centers @ axes.T)
        if isinstance(kernel, Lifted) and isinstance(kernel.kernel, Radial):
            # The few rows on a barrier are far apart once lifted, and so get their share.
            seen = kernel._lift(self.distinct)
            seen = (seen - seen[0]) * kernel.kernel._inverse_scale(seen.shape[1])
            return CenterBasis(kernel, self.spread_out(self.distinct, seen, self.size))
        return CenterBasis(kernel, self._moved(kernel))

    def fold_moments(self, basis: Basis, rows: Array) -> list[Moments]:
        """The moments of each fold of ``rows``. Equal rows share a fold."""

        def of_fold(fold: int) -> Moments:
            return moments(basis, rows, lambda points: self._folds(points) == fold)

        if len(rows) <= _PILOT_ROWS and len(rows) * len(basis.gram) > 2**17:
            return parallel_map(of_fold, range(N_FOLDS))
        return [of_fold(fold) for fold in range(N_FOLDS)]  # many rows share the threads out

    @cached_property
    def anchors(self) -> Array:
        """Rows spread over the data, by the seeding rule of k-means++."""
        if self.given is not None:
            return self.given
        if len(self.distinct) <= self.size:
            return self.distinct
        rows = self.distinct[: 6 * self.size]
        return self.spread_out(rows, (rows - self.origin) / self.spread, self.size)

    def spread_out(self, rows: Array, seen: Array, size: int) -> Array:
        """At most ``size`` of these distinct rows, far apart in the coordinates ``seen``."""
        draws = np.random.default_rng(self._seeds[0]).random(min(size, len(rows)) - 1)
        return rows[_seeding(np.ascontiguousarray(seen.T), draws)]

    def cores(self, n_cores: int, scales: Array) -> Array:
        """Centres of k-means in these units. They leave a barrier for the mass on either side."""
        rows = (self.distinct[: 40 * n_cores] - self.origin) / scales
        start = (self.anchors[:n_cores] - self.origin) / scales
        means = k_means(rows, n_cores, init=start, n_init=1, max_iter=10, tol=0, random_state=0)[0]
        return self.origin + means * np.where(np.isfinite(scales), scales, 0.0)

    def groups(self, rows: Array) -> NDArray[np.intp]:
        """A number from 0 for each row, which equal rows share."""
        return np.unique(self._keys(rows), return_inverse=True)[1]

    def _moved(self, kernel: Kernel) -> Array:
        """The anchors, each moved a little towards another row.

        Centres that lie exactly on a curved surface cannot cancel the gradient normal to it.
        A move along a chord leaves such a surface, but stays in any flat one or convex domain.
        """
        rng = np.random.default_rng(self._seeds[1])
        targets = self.distinct[rng.integers(len(self.distinct), size=self.size)]
        shares = _MOVE * rng.random(self.size)
        inner, start, end, _ = unwrap(kernel, self.anchors, targets)
        if isinstance(inner, Radial):
            lengths = np.linalg.norm((end - start) * inner._inverse_scale(start.shape[1]), axis=1)
            shares /= np.maximum(lengths, 1.0)
        return self.anchors + shares[:, None] * (targets - self.anchors)

    def _keys(self, points: Array) -> Array:
        # Not a matrix product, whose rounding can depend on where a row stands.
        return np.sum((points - self.origin) * self._direction, axis=1)

    @cached_property
    def _cells(self) -> tuple[Array, NDArray[np.intp]]:
        """Edges between the pilot's keys, and a fold for each interval that they cut."""
        labels = np.random.default_rng(self._seeds[2]).permutation(len(self._levels)) % N_FOLDS
        return (self._levels[1:] + self._levels[:-1]) / 2, labels

    def _folds(self, points: Array) -> NDArray[np.intp]:
        edges, labels = self._cells
        return labels[np.searchsorted(edges, self._keys(points))]


@njit(cache=True, nogil=True)
def _seeding(columns: Array, draws: Array) -> NDArray[np.intp]:
    """Row 0, then one row for each uniform draw, by its squared distance from those before.

    This is many times faster than scikit-learn's, which would take most of a small fit.
    """
    n = columns.shape[1]
    chosen, gaps, squares = np.zeros(len(draws) + 1, np.intp), np.full(n, np.inf), np.empty(n)
    for j, draw in enumerate(draws):
        squares[:] = 0.0
        for c in range(len(columns)):
            column, last = columns[c], columns[c, chosen[j]]
            for i in range(n):
                squares[i] += (column[i] - last) ** 2
        total = 0.0
        for i in range(n):
            gaps[i] = min(gaps[i], squares[i])
            total += gaps[i]
            squares[i] = total
        chosen[j + 1] = np.searchsorted(squares, draw * total)
    return chosen
