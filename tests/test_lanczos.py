import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from lab._lanczos import largest_pairs
from lab._symmetric import symmetric_product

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
