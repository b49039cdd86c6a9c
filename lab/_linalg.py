"""Factorisations of positive semi-definite matrices that may be singular."""

from functools import partial

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from lab._checks import Array
from lab._lanczos import largest_pairs
from lab._memory import require_memory
from lab._symmetric import symmetric_product
from lab._threads import serial_blas

EPSILON = float(np.finfo(np.float64).eps)
# What is left of a diagonal entry below this part of the largest is rounding error.
ROUNDING = 16 * EPSILON

# Numbers held at the peak of `spectrum`, per entry of its matrix.
SPECTRUM_COPIES = 3
# With fewer rows for each pair wanted, all pairs cost no more.
_ROWS_PER_PAIR = 10
_FEWEST_LANCZOS = 280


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
    # In a tiny unit, the squares of small entries would be lost to underflow.
    found = None
    if n >= _FEWEST_LANCZOS:
        found = largest_pairs(lambda rows: symmetric_product(matrix, rows) / unit, n, k, n // 2)
    with serial_blas(n):
        values, vectors = found or top_pairs(np.divide(matrix, unit, out=matrix).T, k)
    return unit * values, vectors


def top_pairs(matrix: Array, k: int) -> tuple[Array, Array]:
    """The top k eigenvalues, descending, and their vectors, in O(n³). Overwrites ``matrix``.

    The matrix is in Fortran order, and its largest entries are near 1.
    """
    n, diagonal = len(matrix), matrix.diagonal().copy()
    solve = partial(scipy.linalg.eigh, matrix, overwrite_a=True, check_finite=False)
    values, vectors = solve(subset_by_index=[n - k, n - 1])
    if len(values) < k:  # bisection lost its way among equal values, but spared the upper half
        require_memory(n**2, f"Telling {n:,} eigenvalues apart", "Use a wider kernel.")
        np.fill_diagonal(matrix, diagonal)
        values, vectors = solve(lower=False)
    return values[::-1][:k], vectors[:, ::-1][:, :k]


def _rank(matrix: Array) -> int:
    return int(pivoted_cholesky(matrix, ROUNDING)[0].shape[1])


def _descending(matrix: Array) -> tuple[Array, Array]:
    # LAPACK sorts upwards; a change of sign saves reversing the eigenvectors.
    np.negative(matrix, out=matrix)
    values, vectors = scipy.linalg.eigh(
        matrix.T, driver="evd", overwrite_a=True, check_finite=False
    )
    return np.maximum(-values, 0.0), vectors
