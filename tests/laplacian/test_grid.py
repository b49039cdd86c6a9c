import math

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import eval_hermitenorm

from lab.laplacian import GridGenerator


@pytest.fixture(scope="module")
def normal():
    return GridGenerator(lambda x: x**2 / 2, (-10, 10))


def test_hermite_polynomials_even_where_the_density_is_tiny(normal):
    values, functions = normal.spectrum(4)
    x, k = normal.points, np.arange(1, 5)
    hermite = eval_hermitenorm(k, x) / np.sqrt([math.factorial(j) for j in k])
    inside = np.abs(x[:, 0]) < 8.5
    assert_allclose(values, k, rtol=1e-3)
    assert_allclose(functions[inside], hermite[inside], rtol=5e-3, atol=2e-3)


def test_the_error_is_of_second_order():
    grids = [GridGenerator(lambda x: 0 * x, (0, np.pi), n) for n in (50, 100)]
    errors = [grid.poincare_constant() - 1 for grid in grids]
    assert_allclose(errors[0] / errors[1], 4, rtol=1e-3)


def test_a_rectangle_has_the_sums_of_its_sides_eigenvalues():
    grid = GridGenerator(lambda x: x[:, 0] ** 2 / 2, [(-7, 7), (0, np.pi)], 100)
    assert_allclose(grid.spectrum(5)[0], [1, 1, 2, 2, 3], rtol=0.01)
    assert np.ptp(grid.points[:, 0].reshape(grid.shape), axis=1).max() == 0


@pytest.mark.parametrize(("barrier", "rtol"), [(15, 0.04), (40, 0.02)])
def test_kramers_law_for_a_gap_far_below_rounding(barrier, rtol):
    grid = GridGenerator(lambda x: barrier * (x**2 - 1) ** 2, (-1.8, 1.8))
    kramers = np.pi * np.exp(barrier) / (math.sqrt(32) * barrier)
    assert_allclose(grid.poincare_constant(), kramers, rtol=rtol)


def gap_on_a_line(grid):
    """From Green's function, which is a product of positive numbers and so loses no digits."""
    left, right = np.cumsum(grid.weights)[:-1], np.cumsum(grid.weights[::-1])[-2::-1]
    scale = (grid.weights[:-1] * grid.matrix.diagonal(1)) ** -0.5
    return 1 / np.linalg.eigvalsh(np.outer(left * scale, right * scale), UPLO="U")[-1]


@pytest.mark.parametrize(
    ("V", "bounds", "d"),
    [
        (lambda x: 20 * np.cos(2 * np.pi * x), (0, 3), 1),
        (lambda x: 15 * np.cos(2 * np.pi * x), (0, 10), 1),
        (lambda x: 40 * (x**2 - 1) ** 2, (-1.8, 1.8), 2),
    ],
    ids=["three wells", "ten wells", "four wells in the plane"],
)
def test_the_gap_among_more_deep_wells_than_modes_asked_for(V, bounds, d):
    side = (400, 60)[d - 1]
    grid = GridGenerator(lambda x: V(x).sum(axis=1), [bounds] * d, side)
    gap = gap_on_a_line(GridGenerator(V, bounds, side))
    assert_allclose(grid.spectrum(1)[0], gap, rtol=1e-6)
    assert_allclose(grid.poincare_constant(), 1 / gap, rtol=1e-6)


@pytest.mark.parametrize("d", [1, 2])
def test_a_steep_wall_beyond_all_the_mass_changes_nothing(d):
    near, far = (
        GridGenerator(lambda x: np.exp(x**2).sum(axis=1), [(-reach, reach)] * d, 10 * reach)
        for reach in (3, 6)
    )
    assert_allclose(far.spectrum(3)[0], near.spectrum(3)[0], rtol=1e-9)


def test_every_copy_of_the_eigenvalues_of_a_square():
    side = 4 * 40**2 * np.sin(np.pi * np.arange(40) / 80) ** 2
    exact = np.sort(np.add.outer(side, side).ravel())[1:46]
    values, functions = GridGenerator(lambda x: 0 * x[:, 0], [(0, 1)] * 2, 40).spectrum(45)
    assert_allclose(values, exact, rtol=1e-12)
    assert_allclose(functions.T @ functions / 1600, np.eye(45), atol=1e-12)


@pytest.mark.parametrize(("reach", "rtol"), [(300, 1e-11), (3000, 1e-10), (10_000, 1e-4)])
def test_eigenvalues_of_very_different_sizes_are_sums_of_those_on_the_line(reach, rtol):
    def potential(x):
        return 4 * np.sum((x**2 - 1) ** 2, axis=1)

    line = np.r_[0, GridGenerator(potential, (-reach, reach), 30).spectrum(12)[0]]
    plane = GridGenerator(potential, [(-reach, reach)] * 2, 30).spectrum(12)[0]
    assert_allclose(plane, np.sort(np.add.outer(line, line).ravel())[1:13], rtol=rtol)


@pytest.mark.parametrize("side", [1e-100, 1e100])
@pytest.mark.parametrize("d", [1, 2])
def test_a_flat_box_in_any_unit(side, d):
    constant = GridGenerator(lambda x: 0 * x[:, 0], [(0, side)] * d, 30).poincare_constant()
    assert_allclose(constant, (side / 60 / np.sin(np.pi / 60)) ** 2, rtol=1e-12)


def test_the_tails_in_the_plane_are_those_on_the_line():
    values, functions = GridGenerator(lambda x: x**2 / 2, (-12, 12), 60).spectrum(2)
    plane = GridGenerator(lambda x: (x**2 / 2) @ [1, 9], [(-12, 12), (-4, 4)], 60).spectrum(2)
    assert_allclose(plane[0], values, rtol=1e-12)
    assert_allclose(plane[1], np.repeat(functions, 60, axis=0), rtol=1e-6)


def test_a_mode_that_lives_in_a_faint_well():
    grid = GridGenerator(lambda x: 25 * (x**2 - 1) ** 2 + 15 * x, (-1.8, 1.8))
    f = grid.spectrum(1)[1][:, 0]
    assert_allclose(grid.weights @ f**2, 1)


def test_mehler_formula_and_the_moving_normal_law(normal):
    x, t = normal.points[:, 0], np.array([[0.5], [0.0], [2.0]])
    mean, variance = np.exp(-t), 1 - np.exp(-2 * t)
    exact = np.sin(mean * x) * np.exp(-variance / 2)
    assert_allclose(normal.semigroup(np.sin(x), t[:, 0])[:, 200:800], exact[:, 200:800], atol=1e-3)
    moved = normal.evolve(stats.norm.pdf(x, 2), 1.0)
    assert_allclose(moved, stats.norm.pdf(x, 2 / np.e), atol=1e-4)


@given(st.lists(st.floats(-3, 3), min_size=3, max_size=12))
def test_any_potential_gives_a_reversible_chain(V):
    grid = GridGenerator(lambda x: np.array(V), (0, 1), len(V))
    Q, pi = grid.matrix.toarray(), grid.weights
    assert_allclose(Q.sum(axis=1), 0, atol=1e-9)
    assert_allclose(pi[:, None] * Q, (pi[:, None] * Q).T, atol=1e-10)
    values, functions = grid.spectrum(2)
    assert_allclose(values, np.sort(np.linalg.eigvals(-Q).real)[1:3], rtol=1e-7)
    assert_allclose(functions.T @ (pi[:, None] * functions), np.eye(2), atol=1e-9)


def test_the_semigroup_is_the_matrix_exponential(rng):
    grid, f = GridGenerator(lambda x: np.sin(x).sum(axis=1), [(0, 3), (0, 2)], 4), rng.random(16)
    P = scipy.linalg.expm(0.3 * grid.matrix.toarray())
    assert_allclose(grid.semigroup(f, 0.3), P @ f, atol=1e-7)
    assert_allclose(grid.evolve(f, 0.3), f @ P, atol=1e-7)
    assert_allclose(grid.semigroup(f, 0), f)


@pytest.mark.parametrize("last", [2.0, 200.0], ids=["few jumps", "many jumps"])
def test_both_solvers_of_the_flow(rng, last):
    grid, f = GridGenerator(lambda x: 6 * (x**2 - 1) ** 2, (-2, 2), 40), rng.random(40)
    times = [last, 0.0, 0.01, 1.0]
    P = np.array([scipy.linalg.expm(t * grid.matrix.toarray()) for t in times])
    assert_allclose(grid.semigroup(f, times), P @ f, atol=1e-6)
    assert_allclose(grid.evolve(f, times), f @ P, atol=1e-6)


def test_draws_follow_the_law(normal):
    assert stats.kstest(normal.sample(20_000, rng=0)[:, 0], "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GridGenerator(np.abs, (1, 0)), "low < high"),
        (lambda: GridGenerator(np.abs, [(0, 1)] * 3), "two such pairs"),
        (lambda: GridGenerator(np.abs, [(0, 1)] * 2, 5), "one finite number"),
        (lambda: GridGenerator(lambda x: x + np.inf, (0, 1)), "one finite number"),
        (lambda: GridGenerator(np.abs, (0, 1), 4).spectrum(4), "Raise n_cells"),
        (lambda: GridGenerator(lambda x: np.exp(x**2), (-20, 20)).spectrum(), "Narrow the bounds"),
        (lambda: GridGenerator(np.abs, (0, 1), 4).semigroup(np.ones(4), -1), "≥ 0"),
        (lambda: GridGenerator(np.abs, (0, 1), 4).evolve(np.ones(5), 1), "4 points"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_grid_too_large():
    with pytest.raises(MemoryError, match="n_cells"):
        GridGenerator(np.abs, [(0, 1)] * 2, 10**6)
