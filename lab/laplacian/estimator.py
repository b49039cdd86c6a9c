"""The spectrum of the Langevin generator, from samples alone."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lab._checks import Array, count
from lab._estimators import validated
from lab._memory import require_memory
from lab._threads import serial_blas
from lab.kernels import Kernel
from lab.laplacian._barriers import (
    cut_off,
    few_steep_rows,
    follows_split_column,
    warn_few_rows,
    warn_unresolved,
)
from lab.laplacian._galerkin import moments, slowest_modes
from lab.laplacian._rounding import rounding_steps, unrounded
from lab.laplacian._sample import Sample
from lab.laplacian._selection import choose


class SpectralTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An estimator that maps points to the values of eigenfunctions."""

    eigenvalues_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _training_points(self, X: ArrayLike) -> Array:
        # A fit that fails must not leave the last one's results beside new attributes.
        self.__dict__.pop("eigenvalues_", None)
        return validated(self, X, dtype=np.float64)

    def _new_points(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "eigenvalues_")
        return validated(self, X, reset=False, dtype=np.float64, order="C")


class KernelLaplacian(SpectralTransformer):
    """The slowest eigenvalues and eigenfunctions of −L = −Δ + ∇V·∇, from draws of π ∝ exp(−V).

    They are the critical values and points of (mean ‖∇f‖² + λ‖f‖²)/Var f, for f in the span of
    m functions of the kernel (Galerkin's method). V is never needed. For data on a curve or a
    surface, L is the generator of the diffusion along it.

    With a radial or polynomial kernel, or Fourier features, a fit takes O(nm² + nmd + m³) time;
    sums and products of kernels take O(nm²d). Beyond X it holds O(m²) numbers and 10,000 rows.
    Choosing the kernel takes some five to twenty more fits, on at most those 10,000 rows, a
    few more where it finds a barrier, and four on all rows if a normalised kernel wins.

    The span limits what can be found. A barrier that is too long or too intricate for the
    centres to outline makes the Poincaré constant too low, with no warning.

    If rounding has made many rows equal, the default kernel is chosen on a copy of X in which each
    value is spread over its cell. The fit itself is to the rows as given.

    Parameters
    ----------
    kernel : Kernel, optional
        Used as given; it must have a cross Hessian. By default a Gaussian whose length scales,
        and their directions, give the best Rayleigh quotients on held-out rows. With a count of
        centres and two or more columns, a :class:`~lab.laplacian.Normalised` or
        :class:`~lab.laplacian.Lifted` Gaussian takes its place if it does clearly better, as
        between concentric rings.
    n_components : int
        How many eigenpairs to find. The constant function is left out.
    centers : int or (m, d) array
        A count, clipped to the number of distinct rows, or the centres themselves. Counted
        centres are spread over the data and moved slightly off it.
    penalty : float, optional
        λ ≥ 0. By default the best by the same held-out quotients.
    random_state : int or Generator, optional
    basis : {"centers", "fourier"}
        With ``"fourier"``, the span is that of ``centers`` random Fourier features.

    Attributes
    ----------
    eigenvalues_ : (n_components,) array
        Ascending. The first is the spectral gap, and its reciprocal the Poincaré constant.
    kernel_ : Kernel
    penalty_ : float
    centers_ : (m, d) array
        Those in use: a centre that adds nothing to the span is dropped. Not set for features.
    dual_coef_ : (m, n_components) array
    intercept_ : (n_components,) array
        The eigenfunctions are ``kernel_(X, centers_) @ dual_coef_ + intercept_``.

    Warns
    -----
    UnresolvedGapWarning
        If almost no rows lie between two parts of the sample. Unless both the kernel and the
        penalty are given, also if the gap rests on fewer than 75 rows, on a barrier or in a tail.

    Examples
    --------
    The eigenvalues for the uniform law on [0, π] are 1, 4, 9, …

    >>> X = np.random.default_rng(0).uniform(0, np.pi, (20_000, 1))
    >>> model = KernelLaplacian(n_components=3, random_state=0).fit(X)
    >>> model.eigenvalues_.round()
    array([1., 4., 9.])
    >>> model.transform([[0.5], [1.0]]).shape
    (2, 3)
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        n_components: int = 5,
        centers: int | ArrayLike = 300,
        penalty: float | None = None,
        random_state: Any = None,
        basis: str = "centers",
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.centers = centers
        self.penalty = penalty
        self.random_state = random_state
        self.basis = basis

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to draws X (n, d), in any order. A repeated row counts as often as it appears."""
        points, n_modes = self._training_points(X), count(self.n_components, "n_components")
        sample = Sample(points, self.centers, self.basis, self.random_state)
        require_rows(len(sample.distinct), n_modes)
        # Validation takes equal rows for copies. If rounding made them, it would smooth too much.
        tied = self.kernel is None and len(sample.distinct) < 0.9 * len(sample.pilot)
        if tied and (steps := rounding_steps(points)).any():
            rng = np.random.default_rng(self.random_state)
            sample = Sample(unrounded(points, steps, rng), self.centers, self.basis, rng)
        with serial_blas(sample.size):
            slowest = self._solve(sample, points, n_modes)
        # The rows left out of the pilot may yet bridge a step.
        first, gap, n = self.dual_coef_[:, :1], self.eigenvalues_[0], len(sample.distinct)
        if follows_split_column(sample, slowest) or (
            cut_off(slowest, n) and cut_off(self._basis.apply(points, first)[:, 0], n)
        ):
            warn_unresolved(gap)
        elif self.kernel is None or self.penalty is None:
            with serial_blas():
                n_rows = few_steep_rows(sample, self._basis, first, gap)
            if n_rows:
                warn_few_rows(gap, n_rows)
        return self

    def _solve(self, sample: Sample, points: Array, n_modes: int) -> Array:
        """Set the fitted attributes, and return the slowest mode on the pilot."""
        choice = choose(sample, self.kernel, self.penalty, n_modes, plateaus=True)
        basis = choice.basis
        data = choice.data if sample.X is points else moments(basis, points)
        eigenvalues, a = slowest_modes(data, basis.gram, choice.penalty, n_modes)
        if len(eigenvalues) < n_modes:
            raise ValueError(
                f"The {len(basis.gram)} functions of {choice.kernel!r} vary on these rows in only "
                f"{len(eigenvalues)} independent ways, but n_components={n_modes}. Lower it, or "
                "use more centers, or a kernel whose length scale suits the data."
            )
        intercept = -(basis.shift + data.total / data.n) @ a
        values = basis.apply(sample.pilot, a) + intercept
        signs = orientation(values)

        self._basis, self.kernel_, self.penalty_ = basis, choice.kernel, choice.penalty
        self.dual_coef_, self.intercept_ = a * signs, intercept * signs
        self.__dict__.pop("centers_", None)
        if hasattr(basis, "centers"):
            self.centers_ = basis.centers
        self.eigenvalues_ = eigenvalues
        return values[:, 0]

    def transform(self, X: ArrayLike) -> Array:
        """The eigenfunctions at any points, of shape (n, n_components), in O(nmd).

        On the training rows they have mean 0 and variance 1, and are uncorrelated. Far from
        those rows the sample says nothing about them.
        """
        points = self._in_domain(X, copies=1)
        return self._basis.apply(points, self.dual_coef_) + self.intercept_

    def gradient(self, X: ArrayLike) -> Array:
        """The gradients of the eigenfunctions, of shape (n, n_components, d), in O(nmd) each."""
        points = self._in_domain(X, copies=getattr(self, "n_features_in_", 1))
        return self._basis.apply_gradient(points, self.dual_coef_)

    def _in_domain(self, X: ArrayLike, copies: int) -> Array:
        points = self._new_points(X)
        self.kernel_._check(points)
        require_memory(
            len(points) * len(self.eigenvalues_) * copies,
            f"Evaluating at {len(points):,} points",
            "Pass the rows of X a block at a time.",
        )
        return points


def require_rows(n_distinct: int, n_components: int) -> None:
    """Refuse a sample on which so many functions cannot vary independently."""
    if n_distinct <= n_components:
        raise ValueError(
            f"Finding {n_components} eigenfunction(s) needs more distinct rows than that, but X "
            f"has only {n_distinct} sample(s) that differ. Add rows, or lower n_components."
        )


def orientation(values: Array) -> Array:
    """The signs that make each column's entry of largest size positive."""
    return np.where(values.max(axis=0) >= -values.min(axis=0) * (1 - 1e-6), 1.0, -1.0)
