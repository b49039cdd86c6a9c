"""What must hold for every kernel: definiteness, derivatives, invariance, random features."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from lab.kernels import Brownian, Gaussian, Matern, PeriodicSpline, Polynomial

scales = st.floats(0.05, 20)
seeds = st.integers(0, 2**32 - 1)
radial = st.builds(Gaussian, scales) | st.builds(Matern, st.floats(0.1, 30), scales)
kernels = st.recursive(
    radial
    | st.builds(Polynomial, st.integers(0, 5), st.floats(0, 2))
    | st.builds(PeriodicSpline, st.floats(1.05, 9))
    | st.just(Brownian()),
    lambda inner: (
        st.builds(lambda a, b: a + b, inner, inner)
        | st.builds(lambda a, b: a * b, inner, inner)
        | st.builds(lambda c, a: c * a, scales, inner)
    ),
    max_leaves=3,
)


@given(kernels, seeds)
def test_gram_matrices_are_positive_semidefinite(kernel, seed):
    X = np.random.default_rng(seed).random(25)
    K = kernel(X)
    assert_array_equal(K, K.T)
    assert_allclose(K.diagonal(), kernel.diag(X), rtol=1e-13)
    assert np.linalg.eigvalsh(K).min() >= -1e-13 * K.trace()


@given(kernels)
def test_kernels_survive_cloning_and_pickling(kernel):
    X = [0.1, 0.7]
    assert_array_equal(pickle.loads(pickle.dumps(clone(kernel)))(X), kernel(X))


def test_a_clone_shares_nothing_with_its_original_or_within_itself():
    part = Gaussian(np.array([1.0, 2.0]))
    twin = clone(3.0 * (part + part))
    twin.kernel.left.length_scale[0] = 5.0
    assert_array_equal([part.length_scale, twin.kernel.right.length_scale], [[1, 2], [1, 2]])


@given(radial, seeds, st.sampled_from([1, 3, 20]), st.integers(-(2**30), 2**30))
def test_radial_kernels_are_invariant_to_shifts(kernel, seed, d, shift):
    X = np.random.default_rng(seed).integers(0, 64, (12, d)) / 64  # so that the shift is exact
    assert_allclose(kernel(X + shift), kernel(X), atol=1e-13)


SMOOTH = [
    (Gaussian([0.7, 1.3]), 2),
    *((Matern(nu, [0.7, 1.3]), 2) for nu in (1.2, 1.5, 2, 2.5, 3, 3.5, 40, np.inf)),
    *((Polynomial(degree, 0.5), 3) for degree in range(4)),
    *((PeriodicSpline(order), 1) for order in (3.5, 4, 5, 6.2)),
    (2.0 * Gaussian(0.8) * Polynomial(2) + Matern(2.5), 2),
]
ONLY_GRADIENT = [(Matern(0.8), 2), (Matern(1), 2), (PeriodicSpline(2.5), 1), (PeriodicSpline(3), 1)]


def central_difference(function, X, h=1e-6):
    steps = h * np.eye(X.shape[1])
    return np.stack([(function(X + e) - function(X - e)) / (2 * h) for e in steps], axis=-1)


@pytest.mark.parametrize(("kernel", "d"), SMOOTH + ONLY_GRADIENT, ids=str)
def test_gradient_against_finite_differences(rng, kernel, d):
    X = rng.uniform(0.01, 0.99, (6, d))
    Y = np.vstack([rng.random((4, d)), X[:1]])
    assert_allclose(kernel.gradient(X, Y), central_difference(lambda A: kernel(A, Y), X), atol=1e-7)


@pytest.mark.parametrize(("kernel", "d"), SMOOTH, ids=str)
def test_cross_hessian_against_finite_differences(rng, kernel, d):
    X, Y = rng.random((6, d)), rng.uniform(0.01, 0.99, (4, d))
    expected = central_difference(lambda B: kernel.gradient(X, B), Y)
    assert_allclose(kernel.cross_hessian(X, Y), expected, atol=1e-6)


@pytest.mark.parametrize("nu", [1.1, 1.5, 2, 2.5, 3, 9])
def test_matern_derivatives_at_coincident_points(nu):
    x = [[0.3, -2.0]]
    assert_array_equal(Matern(nu).gradient(x, x), 0)
    assert_allclose(Matern(nu).cross_hessian(x, x)[0, 0], nu / (nu - 1) * np.eye(2))


@pytest.mark.parametrize("kernel", [Matern(0.5), Brownian(), PeriodicSpline(2)])
def test_rough_kernels_refuse_a_gradient(kernel):
    with pytest.raises(ValueError, match="not smooth enough"):
        (Gaussian() + kernel).gradient([0.2], [0.4])


@pytest.mark.parametrize("kernel", [Matern(0.5), Matern(1), Brownian(), PeriodicSpline(3)])
def test_rough_kernels_refuse_a_cross_hessian(kernel):
    with pytest.raises(ValueError, match="not smooth enough"):
        kernel.cross_hessian([0.2], [0.4])


@pytest.mark.parametrize(
    "kernel",
    [
        Gaussian([0.5, 2]),
        Matern(0.5),
        Matern(2.5, 0.7),
        Matern(np.inf),
        3 * Gaussian(0.3) + Matern(1.5, 3) * Gaussian(2),
    ],
    ids=str,
)
def test_random_features_are_unbiased(rng, kernel):
    X, m = rng.normal(size=(5, 2)), 1_000_000
    features = kernel.random_features(m, n_dims=2, rng=rng)(X)
    assert_allclose(features @ features.T, kernel(X), atol=4.5 * kernel.diag(X)[0] / m**0.5)


def test_random_feature_gradient(rng):
    phi, X = Gaussian().random_features(7, n_dims=3, rng=1), rng.normal(size=(4, 3))
    assert_allclose(phi.gradient(X), central_difference(phi, X), atol=1e-8)


@pytest.mark.parametrize("size", [1.0, 1e3, 1e9])
def test_random_features_are_cosines_to_the_rounding_of_their_angle(rng, size):
    phi, x = Gaussian().random_features(200, rng=rng), size * rng.normal(size=(50, 1))
    angles = x @ phi.frequencies.T + phi.phases
    assert (np.abs(10 * phi(x) - np.cos(angles)) < 1e-15 * (1 + np.abs(angles))).all()
