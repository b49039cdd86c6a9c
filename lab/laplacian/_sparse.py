"""Factorise a grid's sparse matrix, and solve with four vectors in one pass over the factor.

SuperLU's own solver takes more than twice as long on so few.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sparse
from numba import njit
from scipy.sparse.linalg import SuperLU, splu

from lab._checks import Array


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
