"""Squared distances Σ_c ((x_c − y_c)/ℓ_c)², accurate however far the points are from 0."""

import numpy as np
from numba import njit

from lab._checks import Array

# Above this dimension a matrix product beats subtracting coordinates.
_MOST_DIRECT = 16
# This many points of Y stay in the fastest cache.
_STRIP = 256
# ‖a‖² + ‖b‖² − 2a·b has lost three digits when it is this small a part of ‖a‖² + ‖b‖².
_CANCELLED = 1e-3


def squared_distances(X: Array, Y: Array, inverse_scale: Array) -> Array:
    """The (n, m) matrix for one tile; exactly zero between equal points."""
    if X.shape[1] <= _MOST_DIRECT:
        result = np.empty((len(X), len(Y)))
        _by_differences(X, Y, inverse_scale, np.empty((X.shape[1], min(len(Y), _STRIP))), result)
        return result
    # One large block, since the allocator would hand two back to the system after every tile.
    room = np.empty((len(X) + (Y is not X) * len(Y), X.shape[1]))
    A, B = room[: len(X)], room[len(room) - len(Y) :]
    a_norms = _centre(X, X[0], inverse_scale, A)
    b_norms = a_norms if Y is X else _centre(Y, X[0], inverse_scale, B)
    with np.errstate(over="ignore", invalid="ignore"):  # such entries are recomputed
        products = A @ B.T
    return _from_products(products, a_norms, b_norms, X, Y, inverse_scale)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _by_differences(
    X: Array, Y: Array, inverse_scale: Array, columns: Array, result: Array
) -> None:
    """The caller allocates, since that would double the time to compile this."""
    n, d = X.shape
    for start in range(0, len(Y), _STRIP):
        for j in range(start, min(start + _STRIP, len(Y))):
            for c in range(d):
                columns[c, j - start] = Y[j, c]
        for i in range(n):
            row = result[i, start : start + _STRIP]
            # Two coordinates a pass halve the loads and stores; an odd one goes first.
            x, y, s = X[i, 0], columns[0], inverse_scale[0] * (d % 2)
            for j in range(len(row)):
                row[j] = ((x - y[j]) * s) ** 2
            for c in range(d % 2, d, 2):
                x, y, s = X[i, c], columns[c], inverse_scale[c]
                u, v, t = X[i, c + 1], columns[c + 1], inverse_scale[c + 1]
                for j in range(len(row)):
                    row[j] = row[j] + ((x - y[j]) * s) ** 2 + ((u - v[j]) * t) ** 2


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _sum_of_squares(x: Array) -> float:
    total = 0.0
    for c in range(len(x)):
        total += x[c] * x[c]
    return total


@njit(cache=True, nogil=True)
def _scaled_distance(x: Array, y: Array, inverse_scale: Array, difference: Array) -> float:
    for c in range(len(x)):
        difference[c] = (x[c] - y[c]) * inverse_scale[c]
    return _sum_of_squares(difference)


@njit(cache=True, nogil=True)
def _centre(X: Array, origin: Array, inverse_scale: Array, points: Array) -> Array:
    """Write the shifted and scaled rows to ``points``, and return their squared norms."""
    norms = np.empty(len(X))
    for i in range(len(X)):
        norms[i] = _scaled_distance(X[i], origin, inverse_scale, points[i])
    return norms


@njit(cache=True, nogil=True)
def _from_products(
    products: Array, a_norms: Array, b_norms: Array, X: Array, Y: Array, inverse_scale: Array
) -> Array:
    difference = np.empty(X.shape[1])
    for i in range(len(X)):
        row, a_norm, n_accurate = products[i], a_norms[i], 0
        for j in range(len(Y)):
            row[j] = (a_norm + b_norms[j]) - 2 * row[j]
            n_accurate += row[j] > _CANCELLED * (a_norm + b_norms[j])
        if n_accurate < len(Y):
            for j in range(len(Y)):
                if not row[j] > _CANCELLED * (a_norm + b_norms[j]):
                    row[j] = _scaled_distance(X[i], Y[j], inverse_scale, difference)
    return products
