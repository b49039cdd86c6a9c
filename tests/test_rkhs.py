import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

from lab.kernels import Brownian, Gaussian, Matern, PeriodicSpline, Polynomial
from lab.rkhs import Function, interpolate, power_function

kernels = st.sampled_from([Gaussian(0.2), Matern(1.5, 0.3), Brownian(), PeriodicSpline(2.5)])
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def random_function(kernel, rng, n=6):
    return Function(kernel, rng.random(n), rng.normal(size=n))


@given(kernels, generators)
def test_reproducing_property(kernel, rng):
    f, x = random_function(kernel, rng), rng.random(1)
    assert f.inner(Function(kernel, x, [1.0])) == pytest.approx(f(x)[0], abs=1e-12)


@given(kernels, generators)
def test_arithmetic_and_the_parallelogram_law(kernel, rng):
    f, g, x = random_function(kernel, rng), random_function(kernel, rng), rng.random(5)
    assert_allclose((np.float64(2) * f - g)(x), 2 * f(x) - g(x), atol=1e-12)
    sides = 2 * f.norm() ** 2 + 2 * g.norm() ** 2
    assert (f + g).norm() ** 2 + (f - g).norm() ** 2 == pytest.approx(sides)
    assert (f - f).norm() == 0


def test_the_brownian_norm_is_the_energy_of_the_derivative(rng):
    f = random_function(Brownian(), rng)
    knots = np.sort(np.append(f.centers, 0))
    assert f.norm() ** 2 == pytest.approx(np.sum(np.diff(f(knots)) ** 2 / np.diff(knots)))


def test_gradient_of_a_known_polynomial(rng):
    f, X = Function(Polynomial(2, 0.0), [[1.0, 2.0]], [3.0]), rng.normal(size=(4, 2))
    assert_allclose(f.gradient(X), 6 * np.outer(X @ [1, 2], [1, 2]))


def test_brownian_interpolation_joins_the_dots(rng):
    X, y, Z = np.sort(rng.random(8)), rng.normal(size=8), np.linspace(0, 1.5, 50)
    assert_allclose(interpolate(Brownian(), X, y)(Z), np.interp(Z, [0, *X], [0, *y]), atol=1e-10)


def test_interpolant_and_power_function_are_a_gaussian_process_posterior(rng):
    X, y, Z = rng.random((9, 2)), rng.normal(size=9), rng.random((20, 2))
    process = GaussianProcessRegressor(peer.Matern(0.5, nu=2.5), alpha=0, optimizer=None)
    mean, sd = process.fit(X, y).predict(Z, return_std=True)
    assert_allclose(interpolate(Matern(2.5, 0.5), X, y)(Z), mean, atol=1e-10)
    assert_allclose(power_function(Matern(2.5, 0.5), X, Z), sd, atol=1e-10)


@given(kernels, generators, st.sampled_from([3, 10, 80]))
def test_the_error_bound_holds(kernel, rng, n):
    f, X, Z = random_function(kernel, rng), rng.random(n), rng.random(50)
    s = interpolate(kernel, X, f(X))
    assert s.norm() <= f.norm() * (1 + 1e-6)
    assert (np.abs(f(Z) - s(Z)) <= s.error_bound(Z, f.norm()) + 3e-7 * f.norm()).all()


def test_the_error_bound_is_attained():
    k, X, z = Matern(1.5), [0.0, 1.0, 2.5], [1.6]
    f = Function(k, [*X, *z], [1.0, -2.0, 0.5, 3.0])
    s = interpolate(k, X, f(X))
    assert_allclose(s.error_bound(z, f.norm()), np.abs(f(z) - s(z)))


@pytest.mark.parametrize("scale", np.geomspace(0.02, 0.5, 30))
def test_interpolation_near_a_singular_matrix_hits_the_values_or_refuses(rng, scale):
    x, y = np.linspace(0, 1, 14), rng.normal(size=14)
    try:
        s = interpolate(Gaussian(scale), x, y)
    except ValueError:
        assert np.linalg.cond(Gaussian(scale)(x)) > 1e9
    else:
        assert_allclose(s(x), y, rtol=0, atol=1e-6 * np.abs(y).max())


def test_repeated_and_null_points_are_fine_when_their_values_agree():
    s = interpolate(Brownian(), [0, 1, 1, 2], [0, 3, 3, 1])
    assert_allclose(s([0.5, 1.5]), [1.5, 2.0])
    assert interpolate(Brownian(), [0], [0]).norm() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: interpolate(Gaussian(), [0, 0], [1, 2]), "cannot interpolate"),
        (lambda: interpolate(Brownian(), [0], [1]), "cannot interpolate"),
        (lambda: interpolate(Gaussian(), [], []), "no points"),
        (lambda: interpolate(Brownian(), [1], [3]).error_bound([2], 1.0), "at least 3"),
        (lambda: Function(Gaussian(), [0, 1], [1]), "one number per point"),
        (lambda: Function("rbf", [0], [1]), "lab.kernels"),
        (lambda: Function(Gaussian(1), [0], [1]) + Function(Gaussian(2), [0], [1]), "different"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
