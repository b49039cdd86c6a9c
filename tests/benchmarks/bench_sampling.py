"""Four chains on a standard normal, by default. Both sides take and keep the same steps."""

from functools import partial

import blackjax
import jax
import numba
import numpy as np
from harness import Pair
from numpy.testing import assert_allclose

from lab.sampling import (
    Run,
    mala,
    position_dependent_mala,
    psgld,
    random_walk_metropolis,
    sgld,
    ula,
)

jax.config.update("jax_enable_x64", True)

N_CHAINS = 4
OPTIONS = {"rng": 0, "progress": False}


@numba.njit
def compiled_normal(x):
    return -0.5 * np.sum(x * x), -x


def python_normal(x):
    return -0.5 * (x @ x), -x


def step_size(d):
    return 1.36 / d ** (1 / 3)


def starts(d, n_chains=N_CHAINS):
    """Exact draws: from the mode, in high dimension, almost nothing would be accepted."""
    return np.random.default_rng(1).standard_normal((n_chains, d))


def ours(target, d, n_draws, n_chains=N_CHAINS):
    return mala(target, starts(d, n_chains), n_draws, step_size(d), 0, n_chains, **OPTIONS).draws


def same_law(ours, theirs):
    moved = [np.mean(np.diff(draws[:, :, 0]) != 0) for draws in (ours, theirs)]
    assert ours.shape == theirs.shape
    assert ours.dtype == theirs.dtype == np.float64
    assert abs(moved[0] - moved[1]) < 0.03
    assert abs(ours.var() - 1) < 0.05


def scanned(step, init, x0, n_draws):
    """All chains of a JAX sampler as one compiled call; ``step`` gives the state and its point."""

    def chain(key, x):
        return jax.lax.scan(step, init(x), jax.random.split(key, n_draws))[1]

    chains, keys = jax.jit(jax.vmap(chain)), jax.random.split(jax.random.key(0), len(x0))
    return lambda: np.asarray(chains(keys, x0))


def with_blackjax(kernel, x0, n_draws):
    def step(state, key):
        state, _ = kernel.step(key, state)
        return state, state.position

    return scanned(step, kernel.init, x0, n_draws)


def against_blackjax(d, n_draws, target, n_chains=N_CHAINS):
    kernel = blackjax.mala(lambda x: -0.5 * (x @ x), step_size(d))
    theirs = with_blackjax(kernel, starts(d, n_chains), n_draws)
    mine = partial(ours, compiled_normal, d, n_draws, n_chains)
    return Pair(mine, theirs, "BlackJAX", same_law, target, compiles=True)


def tuned(n=500, d=20, n_draws=12_000):
    """Defaults against NUTS and its window adaptation. lab must give as many effective draws.

    The columns are correlated and their scales span a factor of 100, so both sides must adapt.
    """
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((n, d)) + rng.standard_normal((n, 1))) * np.geomspace(0.1, 10, d)
    y = rng.random(n) < 1 / (1 + np.exp(-X @ (rng.standard_normal(d) / X.std(axis=0)) / 2))
    Z = np.where(y[:, None], X, -X)

    @numba.njit(fastmath=True)
    def posterior(w):
        margins = Z @ w
        odds = np.exp(-np.abs(margins))
        level = np.sum(np.minimum(margins, 0) - np.log1p(odds)) - w @ w / 200
        return level, (np.where(margins > 0, odds, 1.0) / (1 + odds)) @ Z - w / 100

    def log_density(w):
        return jax.nn.log_sigmoid(Z @ w).sum() - w @ w / 200

    def chain(key):
        adapt = blackjax.window_adaptation(blackjax.nuts, log_density, False)
        first, second = jax.random.split(key)
        (state, settings), _ = adapt.run(first, jax.numpy.zeros(d), 1000)
        kernel = blackjax.nuts(log_density, **settings)

        def step(state, key):
            state, _ = kernel.step(key, state)
            return state, state.position

        return jax.lax.scan(step, state, jax.random.split(second, 1000))[1]

    # One chain after another, since in step they would all wait for the deepest tree.
    chains = jax.jit(partial(jax.lax.map, chain))
    keys = jax.random.split(jax.random.key(0), N_CHAINS)

    def check(ours, draws):
        a, b = ours.summary(), Run(draws, 1.0, np.ones(N_CHAINS)).summary()
        assert a.ess.min() >= b.ess.min(), (a.ess.min(), b.ess.min())
        assert (np.abs(a.mean - b.mean) < 4.5 * np.hypot(a.mcse, b.mcse)).all()

    mine = partial(mala, posterior, np.zeros(d), n_draws, **OPTIONS)
    return Pair(mine, lambda: np.asarray(chains(keys)), "BlackJAX's NUTS", check, compiles=True)


def random_walk(d, n_draws, target=2):
    x0, h = starts(d), 2.8 / d
    kernel = blackjax.normal_random_walk(lambda x: -0.5 * (x @ x), np.full(d, (2 * h) ** 0.5))
    mine = partial(random_walk_metropolis, compiled_normal, x0, n_draws, h, 0, **OPTIONS)
    theirs = with_blackjax(kernel, x0, n_draws)
    return Pair(lambda: mine().draws, theirs, "BlackJAX", same_law, target, compiles=True)


def same_spread(ours, theirs):
    assert ours.shape == theirs.shape
    assert_allclose(*(draws.std(axis=(0, 1)).mean() for draws in (ours, theirs)), rtol=0.1)


def unadjusted(d, n_draws, target=2, h=0.1):
    x0, kernel = starts(d), blackjax.sgld(lambda x, batch: -x)

    def step(x, key):
        return (kernel.step(key, x, None, h),) * 2

    mine = partial(ula, compiled_normal, x0, n_draws, h, 0, **OPTIONS)
    theirs = scanned(step, kernel.init, x0, n_draws)
    return Pair(lambda: mine().draws, theirs, "BlackJAX", same_spread, target, compiles=True)


@numba.njit
def prior_gradient(x):
    return -x


@numba.njit
def likelihood_gradient(x, batch):
    return batch.sum(axis=0) - len(batch) * x


def minibatches(preconditioned, n_draws=20_000, target=2, n=10_000, d=10, b=32):
    """The mean of normal data. The peer draws its batches with replacement, which is cheaper."""
    data = np.random.default_rng(0).standard_normal((n, d))
    x0, h = np.tile(data.mean(axis=0), (N_CHAINS, 1)), 1e-3 if preconditioned else 1e-6

    def gradient(x, key):
        batch = jax.numpy.asarray(data)[jax.random.randint(key, (b,), 0, n)]
        return -x + n * (batch.mean(axis=0) - x)

    def step(state, key):
        (x, V), (rows, noise) = state, jax.random.split(key)
        if not preconditioned:
            x = blackjax.sgld(gradient).step(noise, x, rows, h)
            return (x, V), x
        g = gradient(x, rows)
        V = 0.99 * V + 0.01 * g * g
        steps = h / (1e-5 + V**0.5)
        x += steps * g + (2 * steps) ** 0.5 * jax.random.normal(noise, (d,))
        return (x, V), x

    theirs = scanned(step, lambda x: (x, np.full(d, n * n / b)), x0, n_draws)
    sampler = partial(psgld, freeze=False) if preconditioned else sgld
    mine = partial(sampler, prior_gradient, likelihood_gradient, data, x0, n_draws, h, b, 0)
    name = "JAX loop" if preconditioned else "BlackJAX"
    return Pair(lambda: mine(**OPTIONS).draws, theirs, name, same_spread, target, compiles=True)


@numba.njit
def widening(x):
    return (1 + x @ x / 10) * np.eye(len(x)), x / 5


def position_dependent(d, n_draws, target=2, h=0.5):
    """The peer is given the same A(x) as a dense matrix, and factorises it as lab must."""
    jnp, x0 = jax.numpy, starts(d)

    def local(x):
        A = (1 + x @ x / 10) * jnp.eye(d)
        return x, x + h * (x / 5 - A @ x), jnp.linalg.cholesky(2 * h * A)

    def log_flux(state, to):
        x, mean, root = state
        z = jax.scipy.linalg.solve_triangular(root, to - mean, lower=True)
        return -(x @ x + z @ z) / 2 - jnp.log(root.diagonal()).sum()

    def step(old, key):
        noise, coin = jax.random.split(key)
        new = local(old[1] + old[2] @ jax.random.normal(noise, (d,)))
        accept = log_flux(new, old[0]) - log_flux(old, new[0]) > -jax.random.exponential(coin)
        state = jax.tree.map(partial(jnp.where, accept), new, old)
        return state, state[0]

    mine = partial(position_dependent_mala, compiled_normal, widening, x0, n_draws, h, 0, **OPTIONS)
    theirs = scanned(step, local, x0, n_draws)
    return Pair(lambda: mine().draws, theirs, "JAX loop", same_law, target, compiles=True)


def against_numpy(d, n_draws):
    """A plain Python target, against the loop that one would write by hand."""

    def by_hand():
        rng, h = np.random.default_rng(0), step_size(d)
        draws = np.empty((N_CHAINS, n_draws, d))
        for chain, x in zip(draws, starts(d), strict=True):
            level, gradient = python_normal(x)
            for t in range(n_draws):
                noise = rng.standard_normal(d)
                y = x + h * gradient + (2 * h) ** 0.5 * noise
                new_level, new_gradient = python_normal(y)
                back = x - y - h * new_gradient
                log_ratio = new_level - level + noise @ noise / 2 - back @ back / (4 * h)
                if log_ratio > -rng.standard_exponential():
                    x, level, gradient = y, new_level, new_gradient
                chain[t] = x
        return draws

    return Pair(partial(ours, python_normal, d, n_draws), by_hand, "a NumPy loop", same_law)


CASES = {
    "MALA, compiled target, d = 2": partial(against_blackjax, 2, 200_000, 15),
    "MALA, compiled target, d = 100": partial(against_blackjax, 100, 20_000, 4),
    "MALA, compiled target, d = 784": partial(against_blackjax, 784, 3000, 2),
    "MALA, one chain, d = 1": partial(against_blackjax, 1, 200_000, 2, 1),
    "MALA, 256 chains, d = 10": partial(against_blackjax, 10, 2000, 2, 256),
    "MALA, 2,000 draws, d = 5": partial(against_blackjax, 5, 2000, 1),
    "MALA with tuning, logistic posterior, d = 20": tuned,
    "ULA, d = 10": partial(unadjusted, 10, 50_000),
    "ULA, 2,000 draws, d = 5": partial(unadjusted, 5, 2000, 1),
    "Random-walk Metropolis, d = 10": partial(random_walk, 10, 50_000),
    "Random-walk Metropolis, 2,000 draws, d = 5": partial(random_walk, 5, 2000, 1),
    "Position-dependent MALA, d = 5": partial(position_dependent, 5, 10_000),
    "Position-dependent MALA, 2,000 draws, d = 2": partial(position_dependent, 2, 2000, 1),
    "SGLD, n = 10,000, d = 10, batches of 32": partial(minibatches, False),
    "Preconditioned SGLD, the same": partial(minibatches, True),
    "SGLD, 2,000 draws": partial(minibatches, False, 2000, 1),
    "Preconditioned SGLD, 2,000 draws": partial(minibatches, True, 2000, 1),
    "MALA, Python target, d = 2": partial(against_numpy, 2, 10_000),
    "MALA, Python target, d = 100": partial(against_numpy, 100, 10_000),
}
