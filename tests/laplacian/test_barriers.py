"""Samples with few draws on a barrier: what is estimated, and when the user is warned."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lab.kernels import Gaussian
from lab.laplacian import (
    GridGenerator,
    KernelLaplacian,
    UnresolvedGapWarning,
    estimate_poincare,
    poincare_constant,
)

quiet = pytest.mark.filterwarnings("ignore::lab.laplacian.UnresolvedGapWarning")


def well(height):
    return GridGenerator(lambda x: height * (x**2 - 1) ** 2, (-2.5, 2.5))


def true_mode(law, x):
    """The values of the slowest mode, and its energies, at these points."""
    grid, mode = law.points[:, 0], law.spectrum(1)[1][:, 0]
    return np.interp(x, grid, mode), np.interp(x, grid, np.gradient(mode, grid)) ** 2


@quiet
def test_few_draws_on_a_barrier_give_what_the_true_mode_would(rng):
    law, ratios = well(4), []
    for x in law.sample(40 * 800, rng).reshape(40, 800):
        # The true mode has the same luck with these rows, so what is left is the method's error.
        values, energies = true_mode(law, x)
        ratios.append(poincare_constant(x, rng) * energies.mean() / values.var())
    assert_allclose(np.median(ratios), 1, rtol=0.07)
    assert max(ratios) < 2


@quiet
def test_a_sharp_step_does_not_thread_between_the_rows_on_a_barrier(rng):
    law = well(4)
    for _ in range(4):
        X = np.column_stack([law.sample(2000, rng), rng.normal(0, 0.5, 2000)])
        values, energies = true_mode(law, X[:, 0])
        assert_allclose(poincare_constant(X, rng), values.var() / energies.mean(), rtol=0.3)


@pytest.mark.parametrize("copies", [1, 10])
def test_the_warning_counts_the_distinct_rows_on_the_barrier(rng, copies):
    law = well(4)
    x = law.sample(1600, rng)[:, 0]
    with pytest.warns(UnresolvedGapWarning, match="on a barrier") as caught:
        poincare_constant(np.tile(x, copies), rng)
    counted = int(re.search(r"about (\d+) distinct", str(caught[0].message))[1])
    energies = true_mode(law, x)[1]
    assert_allclose(counted, energies.sum() ** 2 / np.sum(energies**2), rtol=0.4)


def test_rounded_draws_count_separately(rng):
    law = well(4)
    x = law.sample(30_000, rng)
    with pytest.warns(UnresolvedGapWarning, match="on a barrier"):
        poincare_constant(x[:1000].round(1), rng)
    rounded, exact = estimate_poincare(x.round(1), rng), estimate_poincare(x, rng)
    assert_allclose(rounded.value, exact.value, rtol=0.07)
    assert_allclose(rounded.standard_error, exact.standard_error, rtol=0.5)


def test_a_fit_to_rounded_rows_is_to_those_rows_in_any_order(rng):
    X = rng.normal(0, [1.0, 0.5], (2000, 2)).round(1)
    first, second = (
        KernelLaplacian(None, 2, 40, random_state=0).fit(rows) for rows in (X, X[::-1])
    )
    assert_allclose(first.eigenvalues_, second.eigenvalues_, rtol=1e-6)
    assert_allclose(np.cov(first.transform(X).T, bias=True), np.eye(2), atol=1e-6)


def test_copies_of_rows_with_one_rounded_column_still_count_once(rng):
    X = np.column_stack([well(4).sample(1600, rng), rng.normal(0, 0.4, 1600).round(1)])
    with pytest.warns(UnresolvedGapWarning):
        poincare_constant(np.tile(X, (10, 1)), rng)


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_flag_beside_a_wide_column_is_reported(rng, decimals):
    for _ in range(3):
        X = np.column_stack([rng.normal(40, 10, 3000).round(decimals), rng.integers(2, size=3000)])
        with pytest.warns(UnresolvedGapWarning, match="almost no rows"):
            poincare_constant(X, rng)


@quiet
@pytest.mark.parametrize("seed", range(8))
def test_the_holes_between_sparse_circles_are_not_taken_for_chance(seed):
    rng = np.random.default_rng(seed)
    radii, angles = rng.integers(1, 5, 2000), rng.uniform(0, 2 * np.pi, 2000)
    X = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    model = KernelLaplacian(Gaussian(0.75), 5, random_state=rng).fit(X)
    assert model.eigenvalues_[2] < 1e-6  # four pieces have three modes of no energy


def test_a_long_tail_is_reported(rng):
    with pytest.warns(UnresolvedGapWarning):
        poincare_constant(rng.lognormal(size=2000), rng)  # its constant is infinite


def test_rows_beyond_the_pilot_end_the_warning(rng):
    law = well(6)  # 10,000 draws put some 30 on the barrier
    found = poincare_constant(law.sample(80_000, rng), rng)
    assert_allclose(found, law.poincare_constant(), rtol=0.2)


@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_a_small_sample_with_no_barrier_is_not_reported(rng, draw):
    for x in getattr(rng, draw)((20, 150)):
        poincare_constant(x, rng)
