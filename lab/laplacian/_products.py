"""Apply a symmetric matrix, or its inverse, to a few vectors in one pass over its numbers.

BLAS and SuperLU take more than twice as long on so few.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sparse
from numba import njit
from scipy.sparse.linalg import SuperLU, splu

from lab._checks import Array
from lab._threads import parallel_map, thread_count

# A thread is worth starting for this many entries of a matrix.
_LEAST_SHARE = 2**20


def symmetric_product(matrix: Array, rows: Array) -> Array:
    """``rows @ matrix``, from the upper triangle alone, which the threads share equally."""
    n = len(matrix)
    n_parts = min(thread_count(), 1 + n * n // (2 * _LEAST_SHARE))
    cuts = [round(n * (1 - (1 - part / n_parts) ** 0.5)) for part in range(n_parts + 1)]
    parts = parallel_map(lambda ends: _strip_product(matrix, rows, *ends), list(pairwise(cuts)))
    return sum(parts[1:], parts[0])


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _strip_product(W: Array, X: Array, first: int, end: int) -> Array:
    """What the upper triangle's rows from ``first`` to ``end``, and their mirror images, add."""
    Y = np.zeros(X.shape)
    for i in range(first, end, 4):
        stop = min(i + 4, end)
        # Four rows at a time share the loads and stores, to the right of their diagonal block.
        edge = stop if stop == i + 4 else len(W)
        for c in range(len(X)):
            for row in range(i, stop):
                Y[c, row] += W[row, row] * X[c, row]
                for j in range(row + 1, edge):
                    Y[c, row] += W[row, j] * X[c, j]
                    Y[c, j] += W[row, j] * X[c, row]
            if edge == len(W):
                continue
            w0, w1, w2, w3 = W[i, edge:], W[i + 1, edge:], W[i + 2, edge:], W[i + 3, edge:]
            x0, x1, x2, x3 = X[c, i], X[c, i + 1], X[c, i + 2], X[c, i + 3]
            x, y = X[c, edge:], Y[c, edge:]
            y0 = y1 = y2 = y3 = 0.0
            for j in range(len(x)):
                y0, y1 = y0 + w0[j] * x[j], y1 + w1[j] * x[j]
                y2, y3 = y2 + w2[j] * x[j], y3 + w3[j] * x[j]
                y[j] += w0[j] * x0 + w1[j] * x1 + w2[j] * x2 + w3[j] * x3
            for row, total in enumerate((y0, y1, y2, y3)):
                Y[c, i + row] += total
    return Y


def factorise(matrix: sparse.sparray, pivot_threshold: float) -> SuperLU:
    """The LU factors of a matrix with a symmetric pattern, such as a grid's."""
    # This ordering fills half as much as the default, and its few dense columns suit thin panels.
    return splu(
        matrix.tocsc(), "MMD_AT_PLUS_A", pivot_threshold, relax=2, panel_size=4,
        options={"SymmetricMode": True},
    )  # fmt: skip


def inverse(matrix: sparse.sparray) -> Callable[[Array], Array]:
    """The inverse of a positive definite matrix, as a function of four rows."""
    factors = factorise(matrix, 0.0)  # with no pivots U = DLᵀ, so L alone need be read
    L, pivots = factors.L, factors.U.diagonal()
    L.setdiag(0.0)
    # Unsigned indices spare the compiled code its test for a negative one.
    places, starts, below = (a.astype(np.uint32) for a in (factors.perm_c, L.indptr, L.indices))
    return partial(_substitute, places, starts, below, L.data, pivots)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _substitute(places: Any, starts: Any, below: Any, L: Array, D: Array, rows: Array) -> Array:
    """Solve (I + L)D(I + L)ᵀx = v for four rows v, whose entry i belongs at ``places[i]``."""
    n = len(D)
    X, result = np.empty((n, 4)), np.empty((4, n))
    for i in range(n):
        for c in range(4):
            X[places[i], c] = rows[c, i]
    for j in range(n):
        known = X[j, 0], X[j, 1], X[j, 2], X[j, 3]
        for p in range(starts[j], starts[j + 1]):
            i, entry = below[p], L[p]
            for c in range(4):
                X[i, c] -= entry * known[c]
    for j in range(n - 1, -1, -1):
        x0, x1, x2, x3 = X[j, 0] / D[j], X[j, 1] / D[j], X[j, 2] / D[j], X[j, 3] / D[j]
        for p in range(starts[j], starts[j + 1]):
            i, entry = below[p], L[p]
            x0, x1 = x0 - entry * X[i, 0], x1 - entry * X[i, 1]
            x2, x3 = x2 - entry * X[i, 2], x3 - entry * X[i, 3]
        X[j, 0], X[j, 1], X[j, 2], X[j, 3] = x0, x1, x2, x3
    for i in range(n):
        for c in range(4):
            result[c, i] = X[places[i], c]
    return result
