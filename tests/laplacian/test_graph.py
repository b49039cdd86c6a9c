from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from lab.laplacian import GraphLaplacian, UnresolvedGapWarning


@pytest.mark.filterwarnings("ignore::lab.laplacian.UnresolvedGapWarning")
@parametrize_with_checks([GraphLaplacian(n_components=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_walk_on_normal_quantiles_is_an_autoregression():
    x, h = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)[:, None], 0.5
    model = GraphLaplacian(2, h).fit(x)
    gap = 2 / h**2 * np.log(1 + h**2 * (1 - 0.5 / (1 + h**2)))
    assert_allclose(model.eigenvalues_, [gap, 2 * gap], rtol=0.02)
    assert_allclose(np.abs(model.transform([[-1.0], [0.5]])[:, 0]), [1, 0.5], rtol=0.02)


@pytest.mark.parametrize(("n", "h"), [(40, 0.6), (400, 0.6), (400, 0.08)])
def test_agrees_with_the_walk_written_out(rng, n, h):
    X = rng.uniform(0, 2, (n, 2))
    W = np.exp(-np.sum((X[:, None] - X) ** 2, axis=2) / (2 * h**2))
    W /= np.sqrt(W.sum(axis=0))
    walk = W / W.sum(axis=1, keepdims=True)
    theta = np.sort(np.linalg.eigvals(walk).real)[-2:-5:-1]
    model = GraphLaplacian(3, h).fit(X)
    assert_allclose(model.eigenvalues_, -2 / h**2 * np.log(theta), rtol=1e-7)
    F = model.transform(X)
    assert_allclose([F.mean(axis=0), F.var(axis=0)], [[0] * 3, [1] * 3], atol=1e-7)
    assert_allclose(np.ptp(walk @ F - theta * F, axis=0), 0, atol=1e-7)
    assert np.isfinite(model.transform([[1e4, 0.0]])).all()


def test_the_default_bandwidth_follows_the_unit(rng):
    X = rng.uniform(0, np.pi, (600, 1))
    found = GraphLaplacian(2).fit(X).eigenvalues_
    assert_allclose(found, [1, 4], rtol=0.3)
    assert_allclose(GraphLaplacian(2).fit(1e-3 * X + 50).eigenvalues_, 1e6 * found, rtol=1e-6)


@pytest.mark.parametrize("d", [1, 2, 5])
def test_rows_in_a_normal_tail_do_not_trap_the_default_walk(rng, d):
    # Sampling alone moves the gap by 2√(d/n), and the walk's own bias is up to a fifth.
    gaps = [GraphLaplacian().fit(X).eigenvalues_[0] for X in rng.normal(size=(15, 500, d))]
    assert_allclose(gaps, 1, atol=0.2 + 2 * np.sqrt(d / 500))


def test_a_small_far_cluster_is_still_a_mode(rng):
    with pytest.warns(UnresolvedGapWarning):
        model = GraphLaplacian(1).fit(np.r_[rng.normal(size=295), rng.normal(20, 1, 5)][:, None])
    assert model.eigenvalues_[0] < 1e-6


def test_repeated_eigenvalues_and_a_point_far_away():
    angles = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    model = GraphLaplacian(4, 0.1).fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert_allclose(model.eigenvalues_, [1, 1, 4, 4], rtol=0.01)
    far, near = model.transform([[1e4, 0.0], [1.0, 0.0]])
    assert_allclose(far, near, rtol=0.03, atol=1e-6)


@pytest.mark.filterwarnings("ignore::lab.laplacian.UnresolvedGapWarning")
def test_an_eigenvalue_with_ten_copies():
    # On the corners of a cube, each coordinate flips on its own.
    model = GraphLaplacian(12, 0.5).fit(list(product([0.0, 1.0], repeat=10)))
    assert_allclose(model.eigenvalues_, -8 * np.log(np.tanh(1)) * np.repeat([1, 2], [10, 2]))


@pytest.mark.filterwarnings("ignore::lab.laplacian.UnresolvedGapWarning")
@pytest.mark.parametrize(("n", "h", "k"), list(product([30, 100, 250], [1e-6, 1e-4], [1, 2, 5])))
def test_a_walk_that_cannot_move_has_all_its_modes(rng, n, h, k):
    X = rng.random((n, 2))
    model = GraphLaplacian(k, h).fit(X)
    assert_allclose(np.exp(-(h**2) / 2 * model.eigenvalues_), np.ones(k), rtol=1e-12, strict=True)
    assert_allclose(model.transform(X).var(axis=0), np.ones(k), strict=True)


def test_disconnected_data(rng):
    X = rng.normal(np.repeat([[-10.0], [10.0]], 100, axis=0), 0.1)
    with pytest.warns(UnresolvedGapWarning):
        assert 0 < GraphLaplacian(1).fit(X).eigenvalues_[0] < 1e-6


def test_refusals(rng):
    with pytest.raises(ValueError, match="forgets its start"):
        GraphLaplacian(5, 1e4).fit(rng.random((30, 1)))
    with pytest.raises(ValueError, match="Change the unit"):
        GraphLaplacian().fit(1e170 * rng.random((30, 1)))
    with pytest.raises(MemoryError, match="KernelLaplacian"):
        GraphLaplacian().fit(rng.random((200_000, 1)))
