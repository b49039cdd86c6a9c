import numpy as np
import pytest
import scipy.sparse as sparse
from numpy.testing import assert_allclose

from lab.laplacian._sparse import inverse
from lab.laplacian._tridiagonal import lowest_vectors


def test_the_sparse_inverse(rng):
    half, rows = sparse.random_array((200, 200), density=0.01, rng=rng), rng.random((4, 200))
    matrix = half @ half.T + 0.01 * sparse.eye_array(200)
    assert_allclose(inverse(matrix)(rows) @ matrix, rows)


@pytest.mark.parametrize("k", [1, 7, 60])
def test_the_tridiagonal_solver_with_equal_pieces(k):
    couplings = np.where(np.arange(1, 60) % 20, -1.0, 0.0)
    vectors = lowest_vectors(np.full(60, 2.0), couplings, k)
    matrix = 2 * np.eye(60) + np.diag(couplings, 1) + np.diag(couplings, -1)
    values = np.repeat(2 - 2 * np.cos(np.pi * np.arange(1, 21) / 21), 3)[:k]
    assert_allclose(matrix @ vectors, vectors * values, atol=1e-13)
    assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-13)
