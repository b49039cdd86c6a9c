"""What every kernel can do, and the rules that make new kernels from old."""

from abc import ABC, abstractmethod
from copy import deepcopy
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from lab._checks import Array, Seed, as_points, as_values, count, positive
from lab._memory import require_memory
from lab.kernels import _tiles
from lab.kernels.features import RandomFeatures


class Kernel(BaseEstimator, ABC):
    """A positive definite kernel k(x, x′). Kernels combine with ``+`` and ``*``.

    Points are rows, and a 1-D array is n points on the line. Parameters can be read and set
    as in scikit-learn, so ``kernel__length_scale`` can be searched. For X (n, d) and Y (m, d),
    ``k(X, Y)`` has shape (n, m) and costs O(nmd).

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> Brownian()([1.0, 3.0], [2.0])
    array([[1.],
           [2.]])
    """

    # Makes np.float64(2) * k a kernel, not an array of kernels.
    __array_ufunc__ = None

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """The matrix k(xᵢ, yⱼ), of shape (n, m), in O(nmd). ``Y`` defaults to ``X``."""
        X, Y = self._pair(X, Y)
        require_memory(
            len(X) * len(Y),
            f"A {len(X):,} × {len(Y):,} kernel matrix",
            "Use fewer points, or kernel.apply(X, Y, a) for its product with a vector.",
        )
        return self._assemble(X, Y)

    def diag(self, X: ArrayLike) -> Array:
        """k(xᵢ, xᵢ), of shape (n,)."""
        return self._diag(self._points(X))

    def apply(self, X: ArrayLike, Y: ArrayLike, coefficients: ArrayLike) -> Array:
        """``k(X, Y) @ coefficients``, for shape (m,) or (m, q), without storing the matrix."""
        X, Y = self._pair(X, Y)
        a = as_values(coefficients, len(Y), "coefficients")
        require_memory(len(X) * a[:1].size, "This product", "Pass the rows of X a block at a time.")
        return _tiles.apply(self._block, X, Y, a)

    def gradient(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """∂k(xᵢ, yⱼ)/∂x_c, of shape (n, m, d). A kernel that has none raises ``ValueError``."""
        return self._gradient(*self._pair_for_derivative(X, Y, order=1))

    def cross_hessian(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """∂²k(xᵢ, yⱼ)/∂x_c∂y_e, of shape (n, m, d, d), or ``ValueError`` if there is none."""
        return self._cross_hessian(*self._pair_for_derivative(X, Y, order=2))

    def random_features(self, n_features: int, n_dims: int = 1, rng: Seed = None) -> RandomFeatures:
        """Draw random Fourier features φ on ℝᵈ, d = ``n_dims``, with E φ(x)·φ(x′) = k(x, x′).

        They exist for Gaussian and Matérn kernels and their sums, products and multiples.
        """
        m, d = count(n_features, "n_features"), count(n_dims, "n_dims")
        require_memory(2 * m * d, f"Drawing {m:,} frequencies", "Use fewer features.")
        variance = float(self.diag(np.zeros((1, d)))[0])
        rng = np.random.default_rng(rng)
        return RandomFeatures(self._frequencies(m, d, rng), rng.uniform(0, 2 * np.pi, m), variance)

    def __sklearn_clone__(self) -> Self:
        # A kernel holds nothing but its parameters, so its signature need not be inspected.
        twin = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(twin, name, clone(value) if isinstance(value, Kernel) else deepcopy(value))
        return twin

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(self, other) if isinstance(other, Real) else NotImplemented

    def __rmul__(self, other: float) -> Kernel:
        return self.__mul__(other)

    # A kernel defines the methods below. They receive points that are already checked.

    @abstractmethod
    def _block(self, X: Array, Y: Array) -> Array:
        """k(X, Y) as a new array, for one tile."""

    @abstractmethod
    def _diag(self, X: Array) -> Array: ...

    def _assemble(self, X: Array, Y: Array) -> Array:
        return _tiles.gram(self._block, X) if Y is X else _tiles.cross(self._block, X, Y)

    def _check(self, X: Array | None = None) -> None:
        """Raise ``ValueError`` for a bad parameter, or for points outside the domain."""

    def _gradient(self, X: Array, Y: Array) -> Array:
        raise self._too_rough("gradient")

    def _cross_hessian(self, X: Array, Y: Array) -> Array:
        raise self._too_rough("cross Hessian")

    def _frequencies(self, m: int, d: int, rng: np.random.Generator) -> Array:
        """m draws from the spectral measure, normalised to a probability."""
        raise ValueError(
            f"{self!r} has no random Fourier features. Use a Gaussian or Matern kernel."
        )

    def _too_rough(self, derivative: str, remedy: str = "Gaussian or Matern(nu=2.5)") -> ValueError:
        return ValueError(
            f"{self!r} is not smooth enough to have a {derivative} where x = x′. Use {remedy}."
        )

    def _points(self, X: ArrayLike, name: str = "X") -> Array:
        points = as_points(X, name)
        self._check(points)
        return points

    def _pair(self, X: ArrayLike, Y: ArrayLike | None) -> tuple[Array, Array]:
        first = self._points(X)
        if Y is None or Y is X:
            return first, first
        second = self._points(Y, "Y")
        if first.shape[1] != second.shape[1]:
            raise ValueError(
                f"The two sets of points have {first.shape[1]} and {second.shape[1]} columns. "
                "Give both the same number; a single point in d dimensions has shape (1, d)."
            )
        if hasattr(X, "columns") and hasattr(Y, "columns") and list(X.columns) != list(Y.columns):
            raise ValueError("X and Y name different columns. Select them alike: Y[X.columns].")
        return first, second

    def _pair_for_derivative(
        self, X: ArrayLike, Y: ArrayLike | None, order: int
    ) -> tuple[Array, Array]:
        X, Y = self._pair(X, Y)
        require_memory(
            len(X) * len(Y) * 3 * (X.shape[1] ** order + 1),
            f"Differentiating a kernel at {len(X):,} × {len(Y):,} pairs of points",
            "Pass the rows of X a block at a time.",
        )
        return X, Y


def as_kernel(kernel: object) -> Kernel:
    """The kernel itself, or an error for anything else."""
    if not isinstance(kernel, Kernel):
        raise ValueError(
            f"kernel must come from lab.kernels, such as Gaussian(1.0); got {kernel!r}."
        )
    return kernel


def require_line(kernel: Kernel, X: Array, low: float, high: float) -> None:
    """Check that the points lie in an interval of the line."""
    if X.shape[1] != 1:
        raise ValueError(f"{kernel!r} is a kernel on the line. Give 1 column, not {X.shape[1]}.")
    outside = (low > X) | (high < X)
    if outside.any():
        raise ValueError(
            f"{kernel!r} is defined for {low:g} ≤ x ≤ {high:g}, but got {X[outside][0]}. "
            "Shift or rescale the points into that range."
        )


class _Pair(Kernel):
    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right
        self._check()

    def _check(self, X: Array | None = None) -> None:
        as_kernel(self.left)._check(X)
        as_kernel(self.right)._check(X)


class Sum(_Pair):
    """The kernel k₁(x, x′) + k₂(x, x′), written ``left + right``, at the cost of both.

    Examples
    --------
    >>> from lab.kernels import Brownian, Gaussian
    >>> (Brownian() + Gaussian()).diag([2.0])
    array([3.])
    """

    def _block(self, X: Array, Y: Array) -> Array:
        return self.left._block(X, Y) + self.right._block(X, Y)

    def _diag(self, X: Array) -> Array:
        return self.left._diag(X) + self.right._diag(X)

    def _gradient(self, X: Array, Y: Array) -> Array:
        return self.left._gradient(X, Y) + self.right._gradient(X, Y)

    def _cross_hessian(self, X: Array, Y: Array) -> Array:
        return self.left._cross_hessian(X, Y) + self.right._cross_hessian(X, Y)

    def _frequencies(self, m: int, d: int, rng: np.random.Generator) -> Array:
        # Spectral measures add, and each has mass k(0, 0).
        origin = np.zeros((1, d))
        left, right = self.left._frequencies(m, d, rng), self.right._frequencies(m, d, rng)
        return np.where(
            rng.random((m, 1)) * self._diag(origin) < self.left._diag(origin), left, right
        )


class Product(_Pair):
    """The kernel k₁(x, x′) k₂(x, x′), written ``left * right``, at the cost of both.

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> (Brownian() * Brownian()).diag([3.0])
    array([9.])
    """

    def _block(self, X: Array, Y: Array) -> Array:
        return self.left._block(X, Y) * self.right._block(X, Y)

    def _diag(self, X: Array) -> Array:
        return self.left._diag(X) * self.right._diag(X)

    def _gradient(self, X: Array, Y: Array) -> Array:
        result = self.left._gradient(X, Y) * self.right(X, Y)[..., None]
        result += self.right._gradient(X, Y) * self.left(X, Y)[..., None]
        return result

    def _cross_hessian(self, X: Array, Y: Array) -> Array:
        result = np.zeros((len(X), len(Y), X.shape[1], X.shape[1]))
        for one, other in (self.left, self.right), (self.right, self.left):
            result += one._cross_hessian(X, Y) * other(X, Y)[..., None, None]
            result += np.einsum("ijc,jie->ijce", one._gradient(X, Y), other._gradient(Y, X))
        return result

    def _frequencies(self, m: int, d: int, rng: np.random.Generator) -> Array:
        # Spectral measures convolve.
        return self.left._frequencies(m, d, rng) + self.right._frequencies(m, d, rng)


class Scaled(Kernel):
    """The kernel c k(x, x′) with c > 0, written ``factor * kernel``, at the cost of k.

    Examples
    --------
    >>> from lab.kernels import Gaussian
    >>> (4.0 * Gaussian()).diag([0.0])
    array([4.])
    """

    def __init__(self, kernel: Kernel, factor: float) -> None:
        self.kernel = kernel
        self.factor = factor
        self._check()

    def _check(self, X: Array | None = None) -> None:
        positive(self.factor, "The factor of a kernel")
        as_kernel(self.kernel)._check(X)

    def _block(self, X: Array, Y: Array) -> Array:
        return self.factor * self.kernel._block(X, Y)

    def _diag(self, X: Array) -> Array:
        return self.factor * self.kernel._diag(X)

    def _gradient(self, X: Array, Y: Array) -> Array:
        return self.factor * self.kernel._gradient(X, Y)

    def _cross_hessian(self, X: Array, Y: Array) -> Array:
        return self.factor * self.kernel._cross_hessian(X, Y)

    def _frequencies(self, m: int, d: int, rng: np.random.Generator) -> Array:
        return self.kernel._frequencies(m, d, rng)
