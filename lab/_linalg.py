"""Factorisations of positive semi-definite matrices that may be singular."""

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.linalg.blas import dsymv
from scipy.linalg.lapack import dsyevx
lazy from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from lab._checks import Array
from lab._threads import serial_blas

EPSILON = float(np.finfo(np.float64).eps)
# What is left of a diagonal entry below this part of the largest is rounding error.
ROUNDING = 16 * EPSILON

# Numbers held at the peak of `spectrum`, per entry of its matrix.
SPECTRUM_COPIES = 3
# Lanczos's method pays from this many rows, plus so many for each eigenvalue wanted.
_FEWEST_LANCZOS, _ROWS_PER_PAIR = 250, 10


def pivoted_cholesky(matrix: Array, tolerance: float) -> tuple[Array, NDArray[np.intp]]:
    """L of shape (n, rank) and an order of the rows, with ``matrix[order][:, order]`` ≈ LLᵀ.

    It stops once what is left of the diagonal is below ``tolerance`` times its largest entry.
    """
    stop = tolerance * matrix.diagonal().max()
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(matrix.T, tol=stop, lower=1)
    return np.tril(factor[:, :rank]), order.astype(np.intp) - 1


def spectrum(matrix: Array) -> tuple[Array, Array]:
    """Eigenvalues, descending, and eigenvectors as columns. Overwrites ``matrix``.

    Smooth kernels have low numerical rank r. Then only r pairs are returned, in O(nr²), and
    the other eigenvalues are zero to rounding error.
    """
    # A quarter of the matrix tells cheaply whether the rank is below n/2.
    probe = matrix[::2, ::2]
    if _rank(probe) == len(probe):
        return _descending(matrix)
    factor, order = pivoted_cholesky(matrix, ROUNDING)
    if factor.shape[1] > 0.6 * len(matrix):
        del factor
        return _descending(matrix)
    Q, R = scipy.linalg.qr(factor, mode="economic", overwrite_a=True, check_finite=False)
    values, rotation = _descending(R @ R.T)
    return values, (Q @ rotation)[np.argsort(order)]


def leading_spectrum(matrix: Array, k: int) -> tuple[Array, Array]:
    """At least the first k pairs of :func:`spectrum`; in O(n²k) if k is small and they stand apart.

    Overwrites ``matrix``.
    """
    n, unit = len(matrix), matrix.diagonal().max()
    if n < _ROWS_PER_PAIR * k or unit < 1e-300:
        return spectrum(matrix)
    step = max(n // (150 + 2 * k), 3)
    if _rank(probe := matrix[::step, ::step]) < len(probe) / 2:
        return spectrum(matrix)
    if n >= _FEWEST_LANCZOS + _ROWS_PER_PAIR * k:
        return _by_lanczos(matrix, k, unit)
    wanted = {"range": "I", "il": n - k + 1, "iu": n, "lwork": 64 * n}
    with serial_blas():
        # In a tiny unit, bisection would lose the squares of small entries to underflow.
        values, vectors, found, _, failed = dsyevx(matrix.T / unit, overwrite_a=1, **wanted)
    if failed or found < k:  # it can lose its way in a cluster
        return spectrum(matrix)
    return unit * values[k - 1 :: -1], vectors[:, k - 1 :: -1]


def _by_lanczos(matrix: Array, k: int, unit: float) -> tuple[Array, Array]:
    """Lanczos's method sees one direction of each eigenspace, so it can miss a repeated eigenvalue.

    It is therefore run again beside the vectors found, until nothing larger is left.
    """
    n = len(matrix)
    values, vectors, rng = np.empty(0), np.empty((n, 0)), np.random.default_rng(0)

    def multiply(v: Array) -> Array:
        # Adding v makes ARPACK's relative tolerance an absolute one, for values near zero.
        product: Array = dsymv(1 / unit, matrix.T, v, beta=1.0, y=v)
        if len(values):
            product -= np.einsum("ij,j", vectors, values * np.einsum("ij,i", vectors, v))
        return product

    def largest(count: int, tolerance: float, start: Array) -> tuple[Array, Array]:
        operator = LinearOperator((n, n), multiply, dtype=np.float64)
        found = eigsh(operator, count, which="LA", v0=start, tol=tolerance, maxiter=n // (k + 10))
        return found[0] - 1, found[1]

    try:
        values, vectors = largest(k, 0.0, rng.standard_normal(n))
        while True:
            last, rounding = np.sort(values)[-k], ROUNDING * values.max()
            value, vector = largest(
                1, (1e-6 * last + rounding) / (1 + last), rng.standard_normal(n)
            )
            if value[0] <= last + 4 * rounding:
                break
            value, vector = largest(1, 0.0, vector[:, 0])
            values, vectors = np.append(values, value), np.hstack([vectors, vector])
    except ArpackError:  # the eigenvalues are too crowded to separate in less than O(n³)
        return spectrum(matrix)
    order = np.argsort(-values)
    return unit * values[order], vectors[:, order]


def _rank(matrix: Array) -> int:
    return int(pivoted_cholesky(matrix, ROUNDING)[0].shape[1])


def _descending(matrix: Array) -> tuple[Array, Array]:
    # LAPACK sorts upwards; a change of sign saves reversing the eigenvectors.
    np.negative(matrix, out=matrix)
    values, vectors = scipy.linalg.eigh(
        matrix.T, driver="evd", overwrite_a=True, check_finite=False
    )
    return np.maximum(-values, 0.0), vectors
