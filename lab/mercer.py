"""The spectrum of the integral operator (Tf)(x) = ∫ k(x, z) f(z) dρ(z)."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from lab._checks import Array, as_finite, as_penalties, as_weights, count
from lab._linalg import EPSILON, SPECTRUM_COPIES, leading_spectrum, spectrum
from lab._memory import require_memory
from lab._threads import blocks, parallel_map
from lab.kernels.base import Kernel, as_kernel

__all__ = ["Spectrum", "decompose", "effective_dimension"]

# Eigenvalues below this part of the largest are mostly rounding error.
_RESOLUTION = 100 * EPSILON


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues μⱼ and eigenfunctions eⱼ of T, as :func:`decompose` returns them.

    Attributes
    ----------
    eigenvalues : (r,) array
        Positive and descending.

    Examples
    --------
    >>> from lab.kernels import Brownian
    >>> s = decompose(Brownian(), [1.0, 2.0])
    >>> s.truncated_kernel([1.0], [2.0]).round(6)
    array([[1.]])
    """

    eigenvalues: Array
    _kernel: Kernel = field(repr=False)
    _nodes: Array = field(repr=False)
    _coefficients: Array = field(repr=False)
    _root: Array | None = field(repr=False)  # √w, unless all the eigenvalues were kept

    def eigenfunctions(self, X: ArrayLike) -> Array:
        """eⱼ(x) = Σᵢ wᵢ k(x, xᵢ) eⱼ(xᵢ)/μⱼ at any m points, of shape (m, r), in O(mn(d + r)).

        They are orthonormal in L²(weights). Dividing by μⱼ leaves eⱼ with a rounding error of
        about 10⁻¹⁶ μ₁/μⱼ.
        """
        return self._leading(X, len(self.eigenvalues))

    def truncated_kernel(
        self, X: ArrayLike, Y: ArrayLike | None = None, n_terms: int | None = None
    ) -> Array:
        """Mercer's sum Σ μⱼ eⱼ(x) eⱼ(y) over the first ``n_terms``, or all, of shape (n, m)."""
        r = len(self.eigenvalues) if n_terms is None else count(n_terms, "n_terms", minimum=0)
        left = self._leading(X, r)
        right = left if Y is None else self._leading(Y, r)
        require_memory(len(left) * len(right), "This kernel matrix", "Use fewer points.")
        return (left * self.eigenvalues[:r]) @ right.T

    def effective_dimension(self, penalty: ArrayLike) -> Array:
        """:func:`effective_dimension` of the whole spectrum, whatever ``n_components`` was.

        If ``n_components`` cut it short, the first call computes the rest, in O(n³).
        """
        return effective_dimension(self._all_eigenvalues, penalty)

    @cached_property
    def _all_eigenvalues(self) -> Array:
        if self._root is None:
            return self.eigenvalues
        return _resolved(spectrum(weighted_gram(self._kernel, self._nodes, self._root))[0])

    def _leading(self, X: ArrayLike, r: int) -> Array:
        return self._kernel.apply(X, self._nodes, self._coefficients[:, :r])


def decompose(
    kernel: Kernel,
    nodes: ArrayLike,
    weights: ArrayLike | None = None,
    n_components: int | None = None,
) -> Spectrum:
    """Diagonalise T for the measure ρ = Σᵢ wᵢ δ(xᵢ): a sample, or a quadrature rule.

    The μⱼ are the eigenvalues of the matrix √wᵢ k(xᵢ, xⱼ) √wⱼ. The cost is O(n²) memory and
    O(n³) time, or much less time when few eigenvalues are wanted or are above rounding error.

    Parameters
    ----------
    kernel : Kernel
    nodes : (n, d) array
    weights : (n,) array, optional
        The masses wᵢ ≥ 0, used as given; 1/n by default.
    n_components : int, optional
        How many pairs to keep at most. Eigenvalues below 2·10⁻¹⁴ μ₁ are rounding error, and
        are never kept. Each eⱼ is signed to be positive at the first node where √w eⱼ reaches
        a tenth of its largest size.

    Examples
    --------
    The Brownian kernel on [0, 1] has μⱼ = 1/((j − ½)π)².

    >>> from lab.kernels import Brownian
    >>> s = decompose(Brownian(), (np.arange(200) + 0.5) / 200, n_components=3)
    >>> (1 / (np.pi * np.sqrt(s.eigenvalues))).round(3)
    array([0.5, 1.5, 2.5])
    """
    points = as_kernel(kernel)._points(nodes, "nodes")
    n = len(points)
    if n == 0:
        raise ValueError("nodes is empty. Give at least one point.")
    root = np.sqrt(as_weights(weights, n, "weights", default=1 / n))
    most = n if n_components is None else count(n_components, "n_components")
    require_memory(SPECTRUM_COPIES * n**2, f"Decomposing on {n:,} nodes", "Use fewer nodes.")
    values, vectors = leading_spectrum(weighted_gram(kernel, points, root), most)
    leading = _resolved(values)[:most]
    vectors = vectors[:, : len(leading)]
    first = np.argmax(np.abs(vectors) >= 0.1 * np.abs(vectors).max(axis=0), axis=0)
    signs = np.sign(vectors[first, np.arange(len(leading))])
    coefficients = vectors * (signs / leading)
    coefficients *= root[:, None]
    cut_short = len(leading) == most < n
    return Spectrum(
        leading, clone(kernel), points.copy(), coefficients, root if cut_short else None
    )


def weighted_gram(kernel: Kernel, points: Array, root: Array) -> Array:
    """diag(root) K diag(root)."""
    matrix = kernel(points)

    def weigh(rows: slice) -> None:
        matrix[rows] *= root
        matrix[rows] *= root[rows, None]

    parallel_map(weigh, blocks(len(root), 1 + 2**17 // len(root)))
    return matrix


def _resolved(values: Array) -> Array:
    return values[values > _RESOLUTION * values.max(initial=0.0)]


def effective_dimension(eigenvalues: ArrayLike, penalty: ArrayLike) -> Array:
    """𝒩(λ) = Σⱼ μⱼ/(μⱼ + λ), in the shape of ``penalty``: how many μⱼ exceed λ, softly.

    It costs O(r) for each penalty.

    Parameters
    ----------
    eigenvalues : (r,) array
        The μⱼ ≥ 0. Negative ones of the size of rounding error count as zero.
    penalty : float or array
        λ > 0.

    Examples
    --------
    >>> effective_dimension([3.0, 1.0], [1.0, 3.0])
    array([1.25, 0.75])
    """
    mu, penalties = as_finite(eigenvalues, "eigenvalues"), as_penalties(penalty, "penalty")
    if mu.ndim != 1 or (mu < -1e-10 * mu.max(initial=0.0)).any():
        raise ValueError("eigenvalues must be a 1-D array of numbers ≥ 0.")
    mu = np.maximum(mu, 0.0)
    sums = [np.sum(mu / (mu + value)) for value in penalties.flat]
    return np.reshape(sums, penalties.shape)[()]
