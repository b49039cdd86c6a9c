"""Regression that is smooth where the unlabelled data are."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self, cast

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
lazy from sklearn.linear_model import RidgeCV

from lab._checks import Array, as_points, positive
from lab._memory import require_memory
from lab._threads import serial_blas
from lab.kernels import Gaussian, Kernel
from lab.laplacian._bases import CenterBasis
from lab.laplacian._galerkin import penalised_energy
from lab.laplacian._sample import Sample, as_centers, column_spreads
from lab.laplacian._selection import Choice, choose
from lab.laplacian.rotated import Oblique, Rotated
from lab.regression._base import KernelRegressor
from lab.regression._distinct import DistinctRows, merge_repeats, unit_of
from lab.regression._selection import probes, search_length_scale, swing_factor

# From so many distinct labels, another kernel wins if it cuts their risk to this share. On a few
# labels, leave-one-out can expose a fit that swings wildly, but cannot judge a close contest.
_SHARES = {30: 0.9, 5: 0.25}
# λ times the total variance. The norm then outweighs the energy of a wide kernel, not a narrow one.
_FIRM_PENALTY = 0.1


@dataclass(frozen=True)
class _Fit:
    choice: Choice
    smoothing: float
    coefficients: Array
    intercept: Array
    errors: Array  # by leave-one-out, for each smoothing

    @property
    def centers(self) -> Array:
        return cast(CenterBasis, self.choice.basis).centers


class LaplacianRegression(KernelRegressor):
    """Minimise mean (yᵢ − f(xᵢ) − b)² + γ(mean ‖∇f‖² + λ‖f‖²), using unlabelled rows too.

    The first mean is over the labelled rows and the second over all rows. So f may change
    freely where there are no data, and a label spreads through the cluster that holds it. For
    two classes, code them as ±1 and take the sign of the prediction; for more, give one column
    of indicators each and take the largest. The cost is that of :class:`KernelLaplacian`, and
    O(m) numbers for each labelled row.

    With the kernel, the smoothing and the penalty all left to it, the units of the columns do not
    matter: each is measured by its standard deviation, so that ‖∇f‖² = Σ_c (s_c ∂_c f)². Give any
    of the three, and the gradient is taken in your own coordinates, where its unit is known.

    Parameters
    ----------
    kernel : Kernel, optional
        By default a Gaussian, as in :class:`KernelLaplacian`. A round one takes its place if
        that lowers the leave-one-out error of 30 labels or more by a tenth, or that of 5 or more
        by three quarters. As in :class:`~lab.regression.KernelRidgeCV`, a fit that may swing in
        the tails counts as worse.
    smoothing : float, optional
        γ > 0, in the unit of X squared. A mode with eigenvalue ν is shrunk by 1/(1 + γν). By
        default the best by leave-one-out, up to the total variance of X.
    penalty : float, optional
        λ ≥ 0. By default as in :class:`KernelLaplacian`; but if the labels choose the round
        kernel and γ, it is 0.1 over the total variance of X, which holds f where rows are sparse.
    centers, random_state
        As in :class:`KernelLaplacian`.

    Attributes
    ----------
    kernel_ : Kernel
    scales_ : (d,) array
        The s_c: the standard deviations over their geometric mean, or else ones.
    smoothing_, penalty_ : float
        0 or infinite if the unit of X squared is beyond float64; the fit is not affected.
    centers_ : (m, d) array
    dual_coef_ : (m,) or (m, q) array
    intercept_ : float or (q,) array

    Examples
    --------
    The point 6 is nearer to the label −1, but lies on the same segment as the label +1.

    >>> unlabeled = np.r_[np.linspace(0, 4, 400), np.linspace(5.5, 12, 400)][:, None]
    >>> model = LaplacianRegression(random_state=0).fit([[4], [12]], [-1, 1], unlabeled)
    >>> model.predict([[0], [6]]).round(1)
    array([-1.,  1.])
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        smoothing: float | None = None,
        centers: int | ArrayLike = 300,
        penalty: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.smoothing = smoothing
        self.centers = centers
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, X_unlabeled: ArrayLike | None = None) -> Self:
        """Fit to labelled rows X (n, d) with y (n,) or (n, q), and other rows of the same law."""
        labelled, y, weights = self._training_data(X, y, None)
        unit = unit_of(y, weights)
        labels = merge_repeats(labelled, y / unit, weights)
        if len(labels.X) < 2:
            raise ValueError("X holds only 1 sample that is distinct. Label at least 2 points.")
        rows = labelled if X_unlabeled is None else np.vstack([labelled, self._extra(X_unlabeled)])
        if self.kernel is None and self.smoothing is None and self.penalty is None:
            best, centers = self._in_standard_units(rows, labels)
        else:
            best = self._search(rows, labels, self.centers)
            self.kernel_, self.scales_ = best.choice.kernel, np.ones(rows.shape[1])
            self.smoothing_, self.penalty_, centers = (
                best.smoothing,
                best.choice.penalty,
                best.centers,
            )
        self._store(centers, best.coefficients, best.intercept, y, unit)
        return self

    def _in_standard_units(self, rows: Array, labels: DistinctRows) -> tuple[_Fit, Array]:
        """The fit to columns of variance 1, and its centres; the choices are converted back."""
        spreads = column_spreads(rows)
        varies = np.isfinite(spreads)
        origin, centers = rows[0], self.centers
        if np.ndim(centers):
            centers = (as_centers(centers, rows.shape[1]) - origin) / spreads
        standard = replace(labels, X=(labels.X - origin) / spreads)
        # If the columns do share a unit, a thin one is mere noise, and may now hide a gap.
        logs = np.log(spreads[varies])
        hint = np.ones(len(spreads))
        hint[varies] = np.exp(np.minimum(logs.max(initial=-np.inf) - logs, 10.0))
        best = self._search((rows - origin) / spreads, standard, centers, hint)

        kernel: Any = best.choice.kernel
        if isinstance(kernel, Rotated):
            self.kernel_ = Oblique(kernel.kernel, kernel._matrix / spreads[:, None])
        else:
            self.kernel_ = Gaussian(kernel.length_scale * spreads)
        typical = math.exp(logs.mean())
        self.scales_ = np.where(varies, spreads / typical, 1.0)
        self.smoothing_ = best.smoothing * typical * typical
        self.penalty_ = float(best.choice.penalty) / typical / typical
        return best, origin + best.centers * np.where(varies, spreads, 0.0)

    def _search(
        self, rows: Array, labels: DistinctRows, centers: Any, hint: Array | None = None
    ) -> _Fit:
        sample = Sample(rows, centers, "centers", self.random_state)
        require_memory(
            4 * len(labels.X) * sample.size,
            f"Regression on {len(labels.X):,} labels with {sample.size:,} centres",
            "Use fewer of either.",
        )
        if self.smoothing is None:
            smoothings = sample.spread**2 * np.geomspace(1.0, 1e-8, 33)
        else:
            smoothings = np.array([positive(self.smoothing, "smoothing")])

        with serial_blas(sample.size):
            return self._best_fit(sample, labels, smoothings, hint)

    def _best_fit(
        self, sample: Sample, labels: DistinctRows, smoothings: Array, hint: Array | None
    ) -> _Fit:
        n_modes = int(np.clip(min(len(sample.distinct) // 20, sample.size // 4), 1, 5))
        choice = choose(sample, self.kernel, self.penalty, n_modes, hint=hint)
        best = _ridge(choice, labels, smoothings)
        shares = [share for fewest, share in _SHARES.items() if len(labels.X) >= fewest]
        if self.kernel is None and shares:
            other = self._led_by_labels(sample, labels, smoothings, n_modes)
            if _risk(other, labels) < max(shares) * _risk(best, labels):
                return other
        return best

    def _led_by_labels(
        self, sample: Sample, labels: DistinctRows, smoothings: Array, n_modes: int
    ) -> _Fit:
        """The best round kernel, by the rule of kernel ridge regression.

        The labels may vary where the slow modes do not, on a finer scale or a wider one. And the
        λ that suits those modes is tiny, so it leaves f free to swing in a sparse tail, where
        few rows feel its gradient. Here λ is large enough to hold f there.
        """
        penalty = self.penalty
        if penalty is None and self.smoothing is None:
            penalty = _FIRM_PENALTY / sample.spread**2

        @lru_cache(maxsize=4)
        def fit_at(scale: float) -> _Fit:
            return _ridge(choose(sample, Gaussian(scale), penalty, n_modes), labels, smoothings)

        def fit_of(kernel: Gaussian) -> _Fit:
            return fit_at(float(np.ravel(kernel.length_scale)[0]))

        kernel, _ = search_length_scale(
            lambda kernel: fit_of(kernel).errors,
            lambda kernel, smoothing: _noise_gain(fit_of(kernel).choice, labels, smoothing),
            np.full(labels.X.shape[1], sample.spread),
            labels.X[: sample.size],
            smoothings,
            len(labels.X),
            (0.5,),
        )
        return fit_of(kernel)

    def _extra(self, X_unlabeled: ArrayLike) -> Array:
        names = getattr(self, "feature_names_in_", None)
        columns = getattr(X_unlabeled, "columns", None)
        if names is not None and columns is not None and list(columns) != list(names):
            raise ValueError("X and X_unlabeled name different columns. Select them alike.")
        points = as_points(X_unlabeled, "X_unlabeled")
        if points.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X_unlabeled has {points.shape[1]} columns, but X has {self.n_features_in_}."
            )
        return points


def _features(choice: Choice, *point_sets: Array) -> tuple[Array, list[Array]]:
    """R with RᵀR = B + λK, and the basis at these points in coordinates where that is I."""
    basis = choice.basis
    factor = scipy.linalg.cholesky(penalised_energy(choice.data, basis.gram, choice.penalty))
    values = (basis.values(points) - basis.shift for points in point_sets)
    return factor, [scipy.linalg.solve_triangular(factor, v.T, trans="T").T for v in values]


def _ridge(choice: Choice, labels: DistinctRows, smoothings: Array) -> _Fit:
    """In coordinates where B + λK is the identity, the problem is ordinary ridge regression."""
    (factor, [features]), n = _features(choice, labels.X), len(labels.X)
    # Features have the unit of X; the solver's thresholds expect none.
    unit = smoothings[0]
    ridge = RidgeCV(n * smoothings / unit, gcv_mode="svd", store_cv_results=True)
    ridge.fit(features / np.sqrt(unit), labels.y, n * labels.weights)
    weights = ridge.coef_.reshape(labels.y.shape[1], -1).T / np.sqrt(unit)
    a = scipy.linalg.solve_triangular(factor, weights)
    errors = labels.scatter + ridge.cv_results_.reshape(-1, len(smoothings)).mean(axis=0)
    smoothing = float(ridge.alpha_ * unit / n)
    return _Fit(choice, smoothing, a, ridge.intercept_ - choice.basis.shift @ a, errors)


def _risk(fit: _Fit, labels: DistinctRows) -> float:
    """The error, raised as in :func:`search_length_scale` if the fit may swing far out."""
    n, error = len(labels.X), float(fit.errors.min())
    noise = error * _noise_gain(fit.choice, labels, fit.smoothing)
    return error * swing_factor(noise, n)


def _noise_gain(choice: Choice, labels: DistinctRows, smoothing: float) -> float:
    """The fit's mean variance at the probes over that of y, if yᵢ has noise of variance 1/(nwᵢ)."""
    w = labels.weights
    _, (features, far) = _features(choice, labels.X, probes(labels.X, w @ labels.X))
    mean = w @ features
    _, sizes, axes = np.linalg.svd(np.sqrt(w)[:, None] * (features - mean), full_matrices=False)
    shares = (far - mean) @ axes.T * (sizes / (sizes**2 + smoothing))
    variance = np.mean(w @ (labels.y - labels.mean) ** 2) + labels.scatter
    return float((1 + w @ np.sum(shares**2, axis=1)) / len(w) / (variance or 1.0))
