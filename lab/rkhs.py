"""Functions in a reproducing kernel Hilbert space, and minimum-norm interpolation."""

from contextlib import nullcontext
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs
from sklearn.base import clone

from lab._checks import Array, as_finite, positive
from lab._lapack import solve_rows
from lab._linalg import EPSILON, ROUNDING, pivoted_cholesky
from lab._memory import require_memory
from lab._threads import blocks, parallel_map, serial_blas
from lab.kernels.base import Kernel, as_kernel

__all__ = ["Function", "Interpolant", "interpolate", "power_function"]

_MISFIT = 1e-6  # of the largest value
# BLAS factorises a smaller matrix on one thread of its own accord.
_FEWEST_THREADED = 64


class Function:
    """The function f = Σᵢ aᵢ k(xᵢ, ·) in the RKHS of k.

    Functions of one kernel can be added, subtracted and multiplied by numbers.

    Parameters
    ----------
    kernel : Kernel
    centers : (n, d) array
        The points xᵢ.
    coefficients : (n,) array
        The numbers aᵢ.

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> f = Function(Brownian(), [1.0, 4.0], [2.0, -1.0])
    >>> f([3.0])
    array([-1.])
    >>> f.inner(Function(Brownian(), [3.0], [1.0]))  # the reproducing property
    -1.0
    """

    __array_ufunc__ = None

    def __init__(self, kernel: Kernel, centers: ArrayLike, coefficients: ArrayLike) -> None:
        self.kernel: Kernel = clone(as_kernel(kernel))
        self.centers = kernel._points(centers, "centers").copy()
        self.coefficients = _one_per_point(coefficients, self.centers, "coefficients").copy()

    def __call__(self, X: ArrayLike) -> Array:
        """f at m points, of shape (m,), in O(nmd)."""
        return self.kernel.apply(X, self.centers, self.coefficients)

    def gradient(self, X: ArrayLike) -> Array:
        """∇f at m points, of shape (m, d)."""
        points = self.kernel._points(X)
        result = np.empty(points.shape)
        for rows in blocks(len(points), 1 + 2**20 // (1 + self.centers.size)):
            result[rows] = self.coefficients @ self.kernel.gradient(points[rows], self.centers)
        return result

    def inner(self, other: Function) -> float:
        """⟨f, g⟩ = Σᵢⱼ aᵢbⱼ k(xᵢ, yⱼ) = Σᵢ aᵢ g(xᵢ)."""
        self._require_same_space(other)
        return float(self.coefficients @ other(self.centers))

    def norm(self) -> float:
        """‖f‖ = √(aᵀKa)."""
        return max(self.inner(self), 0.0) ** 0.5

    def __add__(self, other: Function) -> Function:
        if not isinstance(other, Function):
            return NotImplemented
        self._require_same_space(other)
        # Shared centres are merged, so that f − f is exactly zero and sums stay short.
        stacked = np.vstack([self.centers, other.centers])
        centers, group = np.unique(stacked, axis=0, return_inverse=True)
        coefficients = np.concatenate([self.coefficients, other.coefficients])
        return Function(self.kernel, centers, np.bincount(group, coefficients, len(centers)))

    def __mul__(self, factor: float) -> Function:
        if not isinstance(factor, Real):
            return NotImplemented
        return Function(self.kernel, self.centers, factor * self.coefficients)

    __rmul__ = __mul__

    def __neg__(self) -> Function:
        return -1.0 * self

    def __sub__(self, other: Function) -> Function:
        return self + -other

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.kernel!r} with {len(self.centers)} centres>"

    def _require_same_space(self, other: Function) -> None:
        if not _same(self.kernel, other.kernel) or self.centers.shape[1] != other.centers.shape[1]:
            raise ValueError(
                f"{self!r} and {other!r} lie in different spaces. "
                "Build both from one kernel, on points of one dimension."
            )


class Interpolant(Function):
    """The function of least norm through given values, as :func:`interpolate` returns it.

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> s = interpolate(Brownian(), [1.0], [3.0])
    >>> s.error_bound([1.0, 2.0], norm=5.0).round(6)
    array([0., 4.])
    """

    def error_bound(self, X: ArrayLike, norm: float) -> Array:
        """P(x) √(norm² − ‖s‖²) at m points, where P is the :func:`power_function`.

        This is the largest error at x among functions f that take the same values as s
        at the centres and have ‖f‖ ≤ ``norm``.
        """
        norm, least = positive(norm, "norm", zero=True), self.norm()
        if norm < least * (1 - 1e-6):
            raise ValueError(
                f"No function of norm {norm:g} takes these values. Give at least {least:g}."
            )
        room = max(norm**2 - least**2, 0.0)
        return power_function(self.kernel, self.centers, X) * room**0.5


def interpolate(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> Interpolant:
    """The function s of least RKHS norm with s(xᵢ) = yᵢ: its coefficients solve Ka = y.

    A point whose value the others determine to rounding error, such as a repeated one, is not
    kept as a centre. The cost is O(n³) time and O(n²) memory.

    Parameters
    ----------
    kernel : Kernel
    X : (n, d) array
    y : (n,) array

    Raises
    ------
    ValueError
        If no computable function comes close to all the values: within 10⁻⁶ of their size.

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> interpolate(Brownian(), [1.0, 3.0], [2.0, 0.0])([0.5, 2.0]).round(6)
    array([1., 1.])
    """
    points = as_kernel(kernel)._points(X)
    values = _one_per_point(y, points, "y")
    L, kept, largest = _factor(kernel, points)
    coefficients = dpotrs(L, values[kept], lower=1)[0] if len(kept) else values[kept]
    s = Interpolant.__new__(Interpolant)  # its parts are new, and have been checked
    s.kernel, s.centers, s.coefficients = clone(kernel), points.take(kept, axis=0), coefficients
    allowed = _MISFIT * np.abs(values).max()
    # Cholesky's method solves exactly a system within (3n + 1)ε max k(x, x) of K, entry by entry.
    rounding = 4 * len(points) * EPSILON * largest * np.abs(coefficients).sum()
    if len(kept) == len(points) and rounding <= allowed:
        return s
    misfit = np.abs(s(points) - values)
    if misfit.max() > allowed:
        raise ValueError(
            f"{kernel!r} cannot interpolate these values: row {misfit.argmax()} is missed by "
            f"{misfit.max():.2g}, because the Gram matrix is singular to rounding error. "
            "Use KernelRidge for noisy values, or a rougher or narrower kernel."
        )
    return s


def power_function(kernel: Kernel, nodes: ArrayLike, X: ArrayLike) -> Array:
    """P(x) = √(k(x, x) − k(x, nodes) K⁻¹ k(nodes, x)), of shape (m,), in O(n³ + mn²).

    P(x) is the distance from k(x, ·) to the span of the k(xᵢ, ·), and the largest error at x
    in interpolating a function of norm 1. Rounding blurs values below about 10⁻⁷ √k(x, x).

    Parameters
    ----------
    kernel : Kernel
    nodes : (n, d) array
    X : (m, d) array

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> power_function(Brownian(), [1.0], [0.5])
    array([0.5])
    """
    nodes, X = as_kernel(kernel)._pair(nodes, X)
    L, kept, _ = _factor(kernel, nodes)
    squared = kernel.diag(X)
    centers = nodes[kept]

    def project(rows: slice) -> None:
        coordinates = kernel._assemble(X[rows], centers)
        solve_rows(L, coordinates)
        squared[rows] -= np.einsum("ij,ij->i", coordinates, coordinates)

    parallel_map(project, blocks(len(X), 512))
    return np.sqrt(np.maximum(squared, 0.0))


def _factor(kernel: Kernel, points: Array) -> tuple[Array, NDArray[np.intp], float]:
    """The Cholesky factor of K on numerically independent points, their rows, and max k(x, x)."""
    n = len(points)
    if n == 0:
        raise ValueError("There are no points to interpolate at. Give at least one.")
    require_memory(3 * n**2, f"Interpolating at {n:,} points", "Use fewer points.")
    with serial_blas(n) if n >= _FEWEST_THREADED else nullcontext():
        K = kernel._assemble(points, points)
        diagonal = K.diagonal().copy()
        largest = float(diagonal.max())
        # Pivoting is twice as slow, and drops no point while the least eigenvalue is well above
        # rounding error. LAPACK estimates a lower bound on that.
        L, failed = dpotrf(K.T, lower=1, clean=0, overwrite_a=1)
        if not failed and dpocon(L, largest, uplo="L")[0] > 100 * ROUNDING:
            return L, np.arange(n), largest
        # K is still there below its diagonal. A unit one judges each point on its own scale.
        np.fill_diagonal(K, diagonal)
        scale = np.where(diagonal > 0, np.sqrt(diagonal), 1.0)
        with np.errstate(over="ignore"):  # in the other half, which is not read
            K /= scale
            K /= scale[:, None]
        L, order = pivoted_cholesky(K.T, ROUNDING)
    kept = order[: L.shape[1]]
    return np.multiply(L[: len(kept)], scale[kept, None], order="F"), kept, largest


def _one_per_point(values: ArrayLike, points: Array, name: str) -> Array:
    array = np.atleast_1d(as_finite(values, name))
    if array.shape != (len(points),):
        raise ValueError(
            f"{name} has shape {array.shape}. Give one number per point: shape ({len(points)},)."
        )
    return array


def _same(a: object, b: object) -> bool:
    """Whether two kernels, or two of their parameters, are equal."""
    if isinstance(a, Kernel) and isinstance(b, Kernel):
        theirs = b.get_params(deep=False)
        return type(a) is type(b) and all(
            _same(value, theirs[name]) for name, value in a.get_params(deep=False).items()
        )
    first, second = np.asarray(a), np.asarray(b)
    return (first.shape == second.shape or 0 in (first.ndim, second.ndim)) and bool(
        np.all(first == second)
    )
