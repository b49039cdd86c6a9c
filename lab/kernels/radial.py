"""Kernels that depend on distance alone, and the first of them, the Gaussian."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from lab._checks import Array, as_real, count
from lab._threads import blocks, parallel_map
from lab.kernels._distances import squared_distances
from lab.kernels._exponentials import decay
from lab.kernels.base import Kernel

_SHORTEST = 1e-300  # a length scale whose inverse is still finite


class Radial(Kernel):
    """A kernel k(x, x′) = g(s) of the squared distance s = Σ_c (x_c − x′_c)²/ℓ_c², g(0) = 1.

    Distances keep their relative accuracy, so points far from the origin or in distant
    clusters need no centring. A column whose length scale is infinite is ignored.

    Examples
    --------
    >>> k = Gaussian(length_scale=[3.0, 2.0])
    >>> k.squared_distances([[0.0, 0.0]], [[3.0, 4.0]])
    array([[5.]])
    >>> k.profile(0.0, derivative=1)
    array(-0.5)
    """

    length_scale: ArrayLike

    def squared_distances(self, X: ArrayLike, Y: ArrayLike) -> Array:
        """s for each pair of points, of shape (n, m)."""
        return _SquaredDistance(self.length_scale)(X, Y)

    def profile(self, s: ArrayLike, derivative: int = 0) -> Array:
        """g(s), g′(s) or g″(s), in the shape of ``s``.

        A derivative that is infinite at s = 0 is given as 0 there: in the derivatives of k it
        multiplies a difference that vanishes faster.
        """
        self._check()
        values = as_real(s, "s").copy()
        if count(derivative, "derivative", minimum=0) > 2:
            raise ValueError(f"derivative must be 0, 1 or 2, not {derivative}.")
        if not (values >= 0).all():
            raise ValueError("s is a squared distance, so it must be ≥ 0 and not NaN.")
        return self._profile(values, derivative)

    @abstractmethod
    def _profile(self, s: Array, derivative: int) -> Array:
        """As :meth:`profile`; free to overwrite ``s``, which is contiguous."""

    def _inverse_scale(self, d: int) -> Array:
        return np.reciprocal(np.asarray(self.length_scale, dtype=np.float64), out=np.empty(d))

    def _check(self, X: Array | None = None) -> None:
        if isinstance(self.length_scale, float) and self.length_scale > _SHORTEST:
            return
        scale = as_real(self.length_scale, "length_scale")
        if scale.ndim > 1 or scale.size == 0 or not scale.min() > _SHORTEST:
            raise ValueError(
                f"length_scale must be a number > 0, or one per column, not {self.length_scale!r}."
            )
        if X is not None and scale.ndim == 1 and len(scale) != X.shape[1]:
            raise ValueError(
                f"length_scale has {len(scale)} entries, but the points have {X.shape[1]} "
                "columns. Give one number, or one per column."
            )

    def _block(self, X: Array, Y: Array) -> Array:
        return self._profile(squared_distances(X, Y, self._inverse_scale(X.shape[1])), 0)

    def _diag(self, X: Array) -> Array:
        return np.ones(len(X))

    def _gradient(self, X: Array, Y: Array) -> Array:
        return self._derivatives(X, Y, 1, _fill_gradient)

    def _cross_hessian(self, X: Array, Y: Array) -> Array:
        return self._derivatives(X, Y, 2, _fill_cross_hessian)

    def _directions(self, X: Array, Y: Array) -> Array:
        """(x − y)/ℓ², of shape (n, m, d)."""
        return (X[:, None, :] - Y[None, :, :]) * self._inverse_scale(X.shape[1]) ** 2

    def _derivatives(self, X: Array, Y: Array, order: int, fill: Callable[..., None]) -> Array:
        d = X.shape[1]
        scale, result = self._inverse_scale(d), np.empty((len(X), len(Y), *[d] * order))

        def strip(rows: slice) -> None:
            s = squared_distances(X[rows], Y, scale)
            profiles = (self._profile(s.copy(), j) for j in range(1, order + 1))
            fill(X[rows], Y, scale**2, *profiles, result[rows])

        parallel_map(strip, blocks(len(X), 1 + 2**19 // max(result[:1].size, 1)))
        return result


@njit(cache=True, nogil=True)
def _fill_gradient(X: Array, Y: Array, inverse_square: Array, slope: Array, result: Array) -> None:
    """2g′(s) u, with u = (x − y)/ℓ²."""
    for i in range(len(X)):
        for j in range(len(Y)):
            factor = 2 * slope[i, j]
            for c in range(X.shape[1]):
                result[i, j, c] = (X[i, c] - Y[j, c]) * inverse_square[c] * factor


@njit(cache=True, nogil=True)
def _fill_cross_hessian(
    X: Array, Y: Array, inverse_square: Array, slope: Array, curvature: Array, result: Array
) -> None:
    """−4g″(s) uuᵀ − 2g′(s) diag(1/ℓ²)."""
    u = np.empty(X.shape[1])
    for i in range(len(X)):
        for j in range(len(Y)):
            for c in range(len(u)):
                u[c] = (X[i, c] - Y[j, c]) * inverse_square[c]
            for c in range(len(u)):
                factor = -4 * curvature[i, j] * u[c]
                for e in range(len(u)):
                    result[i, j, c, e] = factor * u[e]
                result[i, j, c, c] -= 2 * slope[i, j] * inverse_square[c]


class _SquaredDistance(Radial):
    """No kernel, but checked and tiled like one."""

    def __init__(self, length_scale: ArrayLike) -> None:
        self.length_scale = length_scale

    def _profile(self, s: Array, derivative: int) -> Array:
        return s


class Gaussian(Radial):
    """The Gaussian kernel exp(−‖x − x′‖²/(2ℓ²)). An (n, m) matrix of it costs O(nmd).

    Parameters
    ----------
    length_scale : float or (d,) array
        ℓ, for all columns or for each. scikit-learn's ``gamma`` is 1/(2ℓ²).

    Examples
    --------
    >>> Gaussian(length_scale=1.0)([1e8], [1e8 + 1]).round(6)
    array([[0.606531]])
    """

    def __init__(self, length_scale: ArrayLike = 1.0) -> None:
        self.length_scale = length_scale
        self._check()

    def _profile(self, s: Array, derivative: int) -> Array:
        decay(s.reshape(-1), 0.5, (-0.5) ** derivative)
        return s

    def _frequencies(self, m: int, d: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((m, d)) * self._inverse_scale(d)
