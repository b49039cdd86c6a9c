import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from lab.kernels import Gaussian
from lab.laplacian import LaplacianRegression
from lab.regression import KernelRidgeCV


@parametrize_with_checks([LaplacianRegression(Gaussian(5.0), centers=30, penalty=1e-3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_agrees_with_the_normal_equations(rng):
    rows, y, centers = rng.normal(size=(200, 2)), rng.normal(size=(12, 2)), rng.normal(size=(9, 2))
    rows[1] = rows[0]
    k, X = Gaussian(), rows[:12]
    S, D = k(X, centers), k.gradient(rows, centers)
    penalised = np.einsum("iac,ibc->ab", D, D) / 200 + 0.01 * k(centers)
    centred = S - S.mean(axis=0)
    a = np.linalg.solve(centred.T @ centred / 12 + 0.3 * penalised, centred.T @ y / 12)
    model = LaplacianRegression(k, 0.3, centers, 0.01).fit(X, y, rows[12:])
    expected = (k(rows, centers) - S.mean(axis=0)) @ a + y.mean(axis=0)
    assert_allclose(model.predict(rows), expected, atol=1e-8)


def test_one_label_spreads_round_its_circle(rng):
    radii, angles = np.tile([1.0, 2.0], 300), rng.uniform(0, 2 * np.pi, 600)
    rows = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    model = LaplacianRegression(centers=100, random_state=0).fit([[1, 0], [-2, 0]], [1, 2], rows)
    assert_allclose(model.predict(rows), radii, atol=0.05)


def test_many_labels_find_fine_structure_in_any_unit(rng):
    rows, noise = rng.normal(size=(1000, 1)), 0.1 * rng.normal(size=150)
    truth = np.sin(5 * rows[:, 0])

    def predict(X):
        model = LaplacianRegression(centers=60, random_state=0)
        return model.fit(X[:150], truth[:150] + noise, X[150:]).predict(X)

    found = predict(rows)
    assert np.median(np.abs(found - truth)) < 0.06
    assert_allclose(predict(1e-6 * (rows + 100)), found, atol=1e-3)


@pytest.mark.parametrize(
    "target",
    [lambda a, b: np.log(a) + np.sin(np.log(b)), lambda a, b: a - b / 2],
    ids=["curved", "linear"],
)
def test_skewed_columns_are_fitted_as_well_as_by_ridge_regression(rng, target):
    ratios = []
    for rows in rng.lognormal(size=(8, 2000, 3)):
        truth = target(*rows.T[:2])
        X, y = rows[:150], truth[:150] + 0.3 * rng.normal(size=150)
        ours = LaplacianRegression(centers=100, random_state=0).fit(X, y, rows[150:500])
        errors = [m.predict(rows[500:]) - truth[500:] for m in (ours, KernelRidgeCV().fit(X, y))]
        ratios.append(np.divide(*np.mean(np.square(errors), axis=1)))
    assert np.exp(np.mean(np.log(ratios))) < 1.5


def test_many_noisy_labels_still_gain_from_the_unlabelled_rows(rng):
    t, arm = 8 * np.sqrt(rng.uniform(0.1, 1, 1500)), np.tile([-1, 1], 750)
    X = (t * arm)[:, None] * np.column_stack([np.cos(t), np.sin(t)])
    X += 0.2 * rng.normal(size=X.shape)
    y = arm[:40] + 0.3 * rng.normal(size=40)
    model = LaplacianRegression(random_state=0).fit(X[:40], y, X[40:])
    assert np.mean((model.predict(X) - arm) ** 2) < 0.3**2 / 2


@pytest.mark.parametrize("units", [[1, 1e3], [1e170, 1e170], [1e-170, 1e-170], [1e170, 1e-170]])
def test_columns_in_any_units(rng, units):
    rows = rng.normal(size=(400, 2))
    truth = np.sin(2 * rows[:, 0]) + rows[:, 1]
    y = truth[:120] + 0.2 * rng.normal(size=120)

    def predict(X):
        return LaplacianRegression(centers=50, random_state=0).fit(X[:120], y, X[120:]).predict(X)

    found = predict((rows + 10) * units)
    assert np.median((found - truth) ** 2) < 0.2**2 / 2
    assert_allclose(found, predict(rows), atol=1e-4)


def test_the_fitted_attributes_solve_the_stated_problem(rng):
    rows = np.column_stack([rng.normal(size=(300, 2)) * [1, 50], np.full(300, 7.0)])
    rows[::2, 0] += 10
    X, y = rows[:10], rng.normal(size=10)
    model = LaplacianRegression(centers=20, random_state=0).fit(X, y, rows[10:])
    spreads = rows.std(axis=0)[:2]
    assert_allclose(model.scales_, [*spreads / np.sqrt(spreads.prod()), 1])
    k, centers = model.kernel_, model.centers_
    S, D = k(X, centers), k.gradient(rows, centers) * model.scales_
    penalised = np.einsum("iac,ibc->ab", D, D) / 300 + model.penalty_ * k(centers)
    S -= S.mean(axis=0)
    a = np.linalg.solve(S.T @ S / 10 + model.smoothing_ * penalised, S.T @ y / 10)
    assert_allclose(model.predict(X), S @ a + y.mean(), atol=1e-4)


@pytest.mark.parametrize("units", [[1, 1e3], [1, 1, 1]], ids=["mixed units", "a thin third column"])
def test_four_labels_colour_two_arcs(rng, units):
    t, arc = rng.uniform(0, np.pi, 1000), np.tile([-1, 1], 500)
    X = np.column_stack([np.cos(t) - arc / 2, arc * (np.sin(t) - 0.25), 0 * t])
    X = (X + 0.04 * rng.normal(size=X.shape))[:, : len(units)] * units
    model = LaplacianRegression(centers=150, random_state=0).fit(X[:4], arc[:4], X[4:])
    assert np.mean(np.sign(model.predict(X)) == arc) > 0.99


def test_twenty_labels_do_better_than_predicting_zero(rng):
    for _ in range(20):
        X, unlabelled, Z = (rng.normal(size=(n, 1)) for n in (20, 200, 2000))
        y = np.sin(3 * X[:, 0]) + 0.1 * rng.normal(size=20)
        model = LaplacianRegression(random_state=0).fit(X, y, unlabelled)
        assert np.mean((model.predict(Z) - np.sin(3 * Z[:, 0])) ** 2) < 0.5


def test_bad_input(rng):
    X, y = pd.DataFrame(rng.random((20, 2)), columns=["a", "b"]), rng.random(20)
    for model, arguments, message in [
        (LaplacianRegression(), (X, y, X[["b", "a"]]), "different columns"),
        (LaplacianRegression(), (X, y, np.ones((5, 3))), "3 columns"),
        (LaplacianRegression(), (X[:1], y[:1], X), "at least 2"),
        (LaplacianRegression(smoothing=0), (X, y), "smoothing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
