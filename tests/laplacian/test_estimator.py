import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from lab.kernels import Brownian, Gaussian, Matern, Polynomial
from lab.laplacian import (
    GridGenerator,
    KernelLaplacian,
    Lifted,
    Normalised,
    Oblique,
    Rotated,
    UnresolvedGapWarning,
)

TURN = np.array([[0.6, -0.8], [0.8, 0.6]])


def eigenvalues(X, k=3, **options):
    return KernelLaplacian(n_components=k, random_state=0, **options).fit(X).eigenvalues_


def sphere(rng, n, d):
    X = rng.normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def brute_force(values, gradients, gram, penalty):
    B = np.einsum("iac,ibc->ab", gradients, gradients) / len(values)
    return 1 / scipy.linalg.eigvalsh(np.cov(values.T, bias=True), B + penalty * gram)[::-1]


# The checks' data are tight clusters.
@pytest.mark.filterwarnings("ignore::lab.laplacian.UnresolvedGapWarning")
@parametrize_with_checks(
    [
        KernelLaplacian(n_components=2, centers=8),
        KernelLaplacian(Matern(2.5, 3.0), centers=20, penalty=1e-3, basis="fourier"),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kernel",
    [
        Gaussian(2.0),
        Gaussian([0.7, 2.0]),
        Gaussian(0.3),
        Matern(1.5, [1.0, 2.0]),
        3.0 * Matern(2.5),
        2.0 * Polynomial(4),
        Gaussian() + Polynomial(1),
        Rotated(2.0 * Gaussian([0.7, 2.0]), TURN),
        Rotated(Gaussian([0.7, 2.0]), TURN) * Matern(2.5),
        Normalised(Gaussian([0.7, 2.0]), np.mgrid[-2:3, -2:3:2].reshape(2, -1).T),
        Oblique(Gaussian([0.7, 2.0]), TURN + 1),
        Lifted(
            Gaussian([0.7, 2.0, 1.0, 1.5]), Gaussian([1.0, 2.0]), TURN, [[2, -1], [1, 3]], [-1, 0]
        ),
        Lifted(Matern(2.5), Polynomial(2), TURN, [0.3, -0.2]),
    ],
    ids=repr,
)
def test_agrees_with_the_definition(rng, kernel):
    X, centers = rng.normal(size=(4500, 2)), rng.normal(size=(9, 2))
    expected = brute_force(kernel(X, centers), kernel.gradient(X, centers), kernel(centers), 0.01)
    model = KernelLaplacian(kernel, 4, centers, 0.01).fit(X)
    assert_allclose(model.eigenvalues_, expected[:4], rtol=1e-6)
    F = model.transform(X)
    assert_allclose(F, kernel(X, model.centers_) @ model.dual_coef_ + model.intercept_, atol=1e-8)
    assert_allclose(F.mean(axis=0), 0, atol=1e-8)
    assert_allclose(F.T @ F / len(X), np.eye(4), atol=1e-7)
    step = np.array([0.0, 1e-5])
    slopes = (model.transform(X[:5] + step) - model.transform(X[:5] - step)) / 2e-5
    assert_allclose(model.gradient(X[:5])[..., 1], slopes, atol=1e-5)


def test_fourier_features_agree_with_the_definition(rng):
    X = rng.normal(size=(500, 2))
    model = KernelLaplacian(Gaussian(), 3, 30, 0.01, 0, "fourier").fit(X)
    values, gradients = model._basis.values(X), model._basis.apply_gradient(X, np.eye(30))
    assert_allclose(model.eigenvalues_, brute_force(values, gradients, np.eye(30), 0.01)[:3])


def test_fourier_features_with_default_choices(rng):
    X = rng.uniform(0, np.pi, (5000, 1))
    assert_allclose(eigenvalues(X, centers=50, basis="fourier"), [1, 4, 9], rtol=0.1)


def test_a_rotated_kernel_has_the_right_derivatives_and_features(rng):
    k, X, Y = Rotated(Gaussian([0.7, 2.0]), TURN), rng.normal(size=(3, 2)), rng.normal(size=(4, 2))
    step = np.array([1e-6, 0.0])
    assert_allclose(k.gradient(X, Y)[..., 0], (k(X + step, Y) - k(X, Y)) / 1e-6, atol=1e-5)
    mixed = (k.gradient(X, Y + step) - k.gradient(X, Y)) / 1e-6
    assert_allclose(k.cross_hessian(X, Y)[..., 0], mixed, atol=1e-5)
    features = k.random_features(50_000, 2, rng)
    assert_allclose(features(X) @ features(Y).T, k(X, Y), atol=0.03)
    with pytest.raises(ValueError, match="orthonormal"):
        Rotated(Gaussian(), 2 * TURN)


def test_the_first_three_hermite_eigenvalues(rng):
    runs = [eigenvalues(rng.normal(size=(20_000, 1)), 5)[:3] for _ in range(11)]
    assert_allclose(np.median(runs, axis=0), [1, 2, 3], rtol=0.05)


def test_a_hidden_double_well_among_normal_coordinates(rng):
    well = GridGenerator(lambda x: 2 * (x**2 - 1) ** 2, (-2.5, 2.5))
    X = np.column_stack([well.sample(5000, rng), rng.normal(0, 0.5, (5000, 4))])
    turn = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    assert_allclose(eigenvalues(X @ turn, 5), [1 / 2.2, 4, 4, 4, 4], rtol=0.1)


def test_a_barrier_in_a_thin_column(rng):
    well = GridGenerator(lambda x: 6 * (x**2 - 1) ** 2, (-2, 2))
    X = np.column_stack([rng.normal(0, 4, 10_000), well.sample(10_000, rng)])
    with pytest.warns(UnresolvedGapWarning, match="rests on only"):  # some 30 rows
        found = eigenvalues(X, 1, centers=150)
    assert_allclose(1 / found, well.poincare_constant(), rtol=0.4)


@pytest.mark.parametrize(("d", "expected"), [(2, [1, 1, 4, 4]), (3, [2, 2, 2, 6])])
def test_data_on_a_sphere(rng, d, expected):
    assert_allclose(eigenvalues(sphere(rng, 5000, d), 4, centers=150), expected, rtol=0.08)


def test_centres_on_the_curve_inflate_the_eigenvalues_and_moved_ones_do_not(rng):
    X, options = sphere(rng, 3000, 2), {"kernel": Gaussian(2.0), "penalty": 1e-8}
    assert_allclose(eigenvalues(X, 2, **options).mean(), 1, rtol=0.01)
    assert eigenvalues(X, 2, centers=X[:300], **options).mean() > 1.2


def test_a_segment_in_space_with_a_constant_column(rng):
    X = rng.uniform(0, np.pi, (3000, 1)) * [0.6, 0.8, 0.0] + 5
    assert_allclose(eigenvalues(X), [1, 4, 9], rtol=0.1)


@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(-40, 40), st.floats(-1e5, 1e5))
def test_any_unit_offset_and_order(seed, exponent, offset):
    X, unit = np.random.default_rng(seed).normal(size=(300, 2)) * [1, 0.7], 10.0**exponent
    moved = (X[np.argsort(X[:, 0])] + offset) * unit
    assert_allclose(eigenvalues(moved, centers=25) * unit**2, eigenvalues(X, centers=25), rtol=1e-5)


def test_copies_of_every_row_change_nothing(rng):
    X = rng.normal(size=(300, 1))
    assert_allclose(eigenvalues(np.tile(X, (3, 1))), eigenvalues(X), rtol=1e-5)


def test_rows_repeated_as_in_a_chain(rng):
    X = np.repeat(rng.normal(size=(5000, 1)), rng.geometric(0.25, 5000), axis=0)
    assert_allclose(eigenvalues(X, 2), [1, 2], rtol=0.12)


@pytest.mark.parametrize("seed", range(3))
def test_separate_clusters_keep_their_own_modes(seed):
    X = np.random.default_rng(seed).uniform(0, np.pi, (4000, 1)) + np.tile([[0], [200]], (2000, 1))
    with pytest.warns(UnresolvedGapWarning):
        found = eigenvalues(X, centers=60)
    assert 0 < found[0] < 1e-7
    assert_allclose(found[1:], 1, rtol=0.1)


def test_the_fitted_choices_give_the_same_fit(rng):
    X = rng.normal(size=(500, 2)) * [2, 1] @ TURN
    model = KernelLaplacian(n_components=2, centers=40, random_state=1).fit(X)
    again = KernelLaplacian(model.kernel_, 2, model.centers_, model.penalty_).fit(X)
    assert_allclose(again.eigenvalues_, model.eigenvalues_, rtol=1e-6)
    assert_allclose(pickle.loads(pickle.dumps(model)).transform(X), again.transform(X), atol=1e-5)


def test_no_penalty_and_polynomials_give_the_sample_variance(rng):
    X = rng.normal(size=(100, 1))
    assert_allclose(eigenvalues(X, 1, kernel=Polynomial(1), penalty=0), 1 / X.var())


def test_data_as_users_hold_it(rng):
    X = rng.integers(0, 40, (300, 2))
    expected, frozen = eigenvalues(X.astype(float), centers=15), np.asfortranarray(X, float)
    frozen.flags.writeable = False
    for held in X, X.tolist(), X.astype(np.float32), frozen, pd.DataFrame(X, columns=["a", "b"]):
        assert_allclose(eigenvalues(held, centers=15), expected)


def test_threads_and_memory_do_not_depend_on_n(rng):
    def fit(n, threads):
        X = np.random.default_rng(0).normal(size=(n, 3))
        with threadpool_limits(threads):
            tracemalloc.start()
            found = eigenvalues(X, kernel=Gaussian(2.0), centers=30, penalty=1e-5)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return found, peak

    assert_allclose(fit(30_000, 1)[0], fit(30_000, 2)[0], rtol=1e-8)
    assert fit(600_000, 1)[1] < 1.2 * fit(30_000, 1)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": Matern(0.5)}, "not smooth enough"),
        ({"kernel": Matern(1.0), "penalty": 0.1}, "not smooth enough"),
        ({"kernel": Brownian()}, "not smooth enough"),
        ({"kernel": "rbf"}, "lab.kernels"),
        ({"kernel": Polynomial(2)}, "only 2 independent ways"),
        ({"kernel": Polynomial(0)}, "only 0 independent ways"),
        ({"kernel": Polynomial(2), "basis": "fourier"}, "no random Fourier"),
        ({"centers": 3}, "more centers"),
        ({"centers": 0}, "integer"),
        ({"centers": np.zeros((4, 2))}, "1 columns"),
        ({"centers": [0.0, 1.0], "basis": "fourier"}, "number of features"),
        ({"penalty": -1}, "penalty"),
        ({"n_components": 50}, "more distinct rows"),
        ({"basis": "nystrom"}, "'centers' or 'fourier'"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(ValueError, match=message):
        KernelLaplacian(**options).fit(rng.random((50, 1)))


@pytest.mark.parametrize("X", [np.ones((50, 2)), [[0.0], [1], [2], [3]] * 9])
def test_too_few_distinct_rows(rng, X):
    model = KernelLaplacian(n_components=1, random_state=0).fit(rng.random((200, 1)))
    with pytest.raises(ValueError, match="distinct rows"):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_eigenvalues_beyond_float64(rng, unit):
    with pytest.raises(ValueError, match="Change the unit"):
        KernelLaplacian().fit(unit * rng.random((50, 2)))


def test_too_many_centres(rng):
    with pytest.raises(MemoryError, match="fewer centers"):
        KernelLaplacian(centers=100_000).fit(rng.random((100_000, 1)))
