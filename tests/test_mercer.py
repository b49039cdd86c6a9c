import numpy as np
import pytest
from numpy.testing import assert_allclose

from lab.kernels import Brownian, Gaussian, Matern, PeriodicSpline, Polynomial
from lab.mercer import decompose, effective_dimension

MIDPOINTS = (np.arange(400) + 0.5) / 400


def test_brownian_spectrum():
    s, x = decompose(Brownian(), MIDPOINTS, n_components=4), np.linspace(0, 1, 31)
    frequencies = (np.arange(4) + 0.5) * np.pi
    assert_allclose(s.eigenvalues, frequencies**-2, rtol=1e-4)
    assert_allclose(s.eigenfunctions(x), 2**0.5 * np.sin(np.outer(x, frequencies)), atol=2e-4)


def test_periodic_spline_spectrum():
    s = decompose(PeriodicSpline(3.5), MIDPOINTS, n_components=8)
    assert_allclose(s.eigenvalues, np.repeat([1, 2, 3, 4], 2) ** -3.5, rtol=1e-6)


def test_gaussian_spectrum_under_a_gaussian_measure():
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    s = decompose(Gaussian(), nodes, weights / weights.sum(), n_components=12)
    golden = (1 + 5**0.5) / 2
    assert_allclose(s.eigenvalues, golden ** -(2 * np.arange(12) + 1.0), rtol=1e-8)


@pytest.mark.parametrize("kernel", [Matern(0.5), Gaussian(3.0), Polynomial(2)])
def test_full_and_low_rank_spectra_rebuild_the_kernel(rng, kernel):
    X, w = rng.normal(size=(150, 2)), rng.random(150) * (np.arange(150) > 4)
    s = decompose(kernel, X, w)
    assert_allclose(s.eigenvalues[:5], np.sort(np.linalg.eigvals(kernel(X) * w).real)[:-6:-1])
    assert_allclose(s.truncated_kernel(X[5:]), kernel(X[5:]), atol=1e-8)
    e = s.eigenfunctions(X)[:, :6]
    assert_allclose(e.T @ (w[:, None] * e), np.eye(6), atol=1e-9)


def test_a_kernel_of_finite_rank_has_that_many_eigenvalues(rng):
    s = decompose(Polynomial(2), rng.normal(size=(100, 2)), n_components=50)
    assert len(s.eigenvalues) == 6
    assert decompose(Brownian(), [0, 0]).eigenvalues.size == 0


def test_effective_dimension_is_the_trace_of_the_smoother(rng):
    X, k = rng.normal(size=(40, 2)), Matern()
    expected = np.trace(np.linalg.solve(k(X) + 40 * 0.01 * np.eye(40), k(X)))
    assert decompose(k, X, n_components=2).effective_dimension(0.01) == pytest.approx(expected)


@pytest.mark.parametrize("weight", [1e-60, 1.0, 1e60])
@pytest.mark.parametrize(
    ("kernel", "nodes"),
    [
        (Matern(0.5), np.random.default_rng(0).normal(size=(400, 5))),
        (PeriodicSpline(2), MIDPOINTS),
        (Gaussian(0.004), MIDPOINTS),  # eigenvalues too crowded for an iteration
        (Polynomial(2), MIDPOINTS),
    ],
    ids=["full rank", "pairs", "crowded", "low rank"],
)
def test_a_few_pairs_are_the_first_of_all(kernel, nodes, weight):
    few, every = decompose(kernel, nodes, weight, 6), decompose(kernel, nodes, weight)
    assert_allclose(few.eigenvalues, every.eigenvalues[:6], rtol=1e-11)
    assert_allclose(few.truncated_kernel(nodes), every.truncated_kernel(nodes, None, 6), atol=1e-9)
    assert few.effective_dimension(weight) == pytest.approx(every.effective_dimension(weight))


@pytest.mark.parametrize("weight", [1e-200, 1.0, 1e200])
@pytest.mark.parametrize("scale", [1e-3, 0.1, 1.0], ids=["identity", "crowded", "spread"])
def test_a_few_pairs_of_a_small_matrix_agree_with_numpy(rng, scale, weight):
    nodes, kernel = rng.normal(size=(120, 5)), Gaussian(scale)
    s, K = decompose(kernel, nodes, weight, 5), kernel(nodes)
    assert_allclose(s.eigenvalues / weight, np.linalg.eigvalsh(K)[:-6:-1], rtol=1e-12)
    vectors = s.eigenfunctions(nodes) * weight**0.5
    assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-12)
    assert_allclose(K @ vectors, vectors * (s.eigenvalues / weight), atol=1e-12)


@pytest.mark.parametrize("copies", [2, 4, 6, 9, 12, 15])
def test_no_copy_of_a_repeated_eigenvalue_is_missed(copies):
    """Distant copies of one cluster have each of its eigenvalues once for every copy."""
    cluster, kernel = np.arange(64) / 64, Matern(0.5, 0.2)
    nodes = np.add.outer(2000.0 * np.arange(copies), cluster).ravel()
    s = decompose(kernel, nodes, 1.0, n_components=copies)
    assert_allclose(s.eigenvalues, np.linalg.eigvalsh(kernel(cluster))[-1], rtol=1e-12)
    assert_allclose(s.eigenfunctions(nodes).T @ s.eigenfunctions(nodes), np.eye(copies), atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decompose(Gaussian(), []), "empty"),
        (lambda: decompose(Gaussian(), [0, 1], [1, -1]), "negative in row 1"),
        (lambda: decompose(Gaussian(), [0, 1], [1]), "one weight per row"),
        (lambda: decompose(Gaussian(), [0, 1], n_components=0), "n_components"),
        (lambda: effective_dimension([1, -1], 0.1), "≥ 0"),
        (lambda: effective_dimension([1], 0), "> 0"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
