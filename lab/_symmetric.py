"""Apply a symmetric matrix to a few vectors in one pass over half its numbers.

BLAS takes more than twice as long on so few.
"""

from itertools import pairwise

import numpy as np
from numba import njit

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
