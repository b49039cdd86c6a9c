"""The first eigenvectors of a positive semi-definite tridiagonal matrix."""

import numpy as np
from numba import njit
from scipy.linalg.lapack import dstein

from lab._checks import Array
from lab._linalg import EPSILON


def lowest_vectors(diagonal: Array, couplings: Array, k: int) -> Array:
    """The first k, as columns, for couplings of size at most about 1."""
    n = len(diagonal)
    values = _bisect(diagonal, np.r_[0.0, couplings] ** 2 + 1e-300, k)
    vectors, failed = dstein(diagonal, couplings, values, np.ones(n, "i"), np.full(n, n, "i"))
    if failed:
        raise FloatingPointError("The eigenfunctions did not converge. Narrow the bounds.")
    return np.asarray(vectors)


@njit(cache=True, nogil=True, error_model="numpy")
def _bisect(diagonal: Array, squares: Array, k: int) -> Array:
    """The first k eigenvalues. As many lie below x as the matrix less x has negative pivots.

    Each pivot waits for the division before it. LAPACK seeks one eigenvalue at a time, and so
    takes as long for each as this does for a dozen.
    """
    step = (diagonal.max() + 2 * np.sqrt(squares.max())) / 2
    x, pivots, counts = np.full(k, step), np.empty(k), np.empty(k)
    while step > EPSILON:
        for j in range(k):
            pivots[j], counts[j] = 1.0, 0.0
        for i in range(len(diagonal)):
            entry, square = diagonal[i], squares[i]
            for j in range(k):
                pivots[j] = pivot = entry - x[j] - square / pivots[j]
                counts[j] += pivot < 0
        step /= 2
        for j in range(k):
            x[j] += -step if counts[j] > j else step
    return np.sort(x)
