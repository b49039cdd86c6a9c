import numpy as np
import pytest
import scipy.sparse as sparse
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from lab.laplacian._lanczos import largest_pairs
from lab.laplacian._products import inverse, symmetric_product
from lab.laplacian._tridiagonal import lowest_vectors

N = 1000
DECAY = 0.9 ** np.arange(1, N + 1)
SPECTRA = {
    "distinct": DECAY,
    "nine copies": np.r_[np.ones(9), DECAY[9:]],
    "nine near copies": np.r_[1 - 1e-13 * np.arange(9), DECAY[9:]],
    "copies after the first": np.r_[2.0, np.ones(6), DECAY[7:]],
    "crowded, so that it restarts": np.linspace(1, 0, N),
    "rank three": np.r_[3.0, 2.0, 1.0, np.zeros(N - 3)],
    "identity": np.ones(N),
}


@pytest.mark.parametrize("k", [1, 5, 11])
@pytest.mark.parametrize("name", SPECTRA)
def test_lanczos_on_a_known_spectrum(name, k):
    spectrum = SPECTRA[name]
    values, vectors = largest_pairs(lambda rows: rows * spectrum, N, k, budget=10 * N)
    assert_allclose(values, spectrum[:k], atol=1e-11)
    assert_allclose(spectrum[:, None] * vectors, vectors * values, atol=1e-11)
    assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-12)


def test_lanczos_gives_up_when_its_budget_is_spent():
    assert largest_pairs(lambda rows: rows * np.linspace(1, 0, N), N, 5, budget=100) is None


@pytest.mark.parametrize("n", [1, 3, 4, 5, 14, 2101])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_symmetric_product_reads_one_triangle(rng, n, n_threads):
    upper, rows = np.triu(rng.random((n, n))), rng.random((4, n))
    with threadpool_limits(n_threads):
        assert_allclose(symmetric_product(upper, rows), rows @ (upper + np.triu(upper, 1).T))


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
