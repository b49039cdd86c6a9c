from functools import partial

import jax
import numpy as np
import optax
from harness import Pair, regression_data
from numba import njit
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from lab.descent import gradient_descent, stochastic_gradient_descent
from lab.kernels import Gaussian
from lab.regression import KernelSGD

jax.config.update("jax_enable_x64", True)


def kernel_model(n_passes):
    return KernelSGD(Gaussian(3.0), 0.5, n_passes, fit_intercept=False, sampling="cyclic")


def many_passes(n, n_passes, target=2):
    """No library offers kernel SGD, so the peer is the recursion compiled by JAX."""
    X, y, _ = regression_data(n, 10)
    n_steps = n * n_passes

    @jax.jit
    def scan(K, y):
        def step(t, state):
            (a, total), i = state, t % n
            a = a.at[i].add(0.5 * (y[i] - K[i] @ a))
            return a, total + (t >= n_steps // 2) * a

        zero = jax.numpy.zeros(n)
        return jax.lax.fori_loop(0, n_steps, step, (zero, zero))[1] / (n_steps - n_steps // 2)

    return Pair(
        lambda: kernel_model(n_passes).fit(X, y).dual_coef_,
        lambda: np.asarray(scan(rbf_kernel(X, gamma=1 / 18), y)),
        "JAX loop",
        partial(assert_allclose, atol=1e-8),
        target,
        compiles=True,
    )


def one_pass(n, block=500):
    """The peer is the same recursion, with its kernel values from scikit-learn in blocks."""
    X, y, _ = regression_data(n, 10)

    def peer():
        a = np.zeros(n)
        for start in range(0, n, block):
            stop = start + block
            K = rbf_kernel(X[start:stop], X[:stop], gamma=1 / 18)
            residuals = y[start:stop] - K @ a[:stop]
            for i in range(block):
                a[start + i] = 0.5 * (residuals[i] - K[i, start:] @ a[start:stop])
        return a * np.minimum(1, (n - np.arange(n)) / (n - n // 2))

    def ours():
        return kernel_model(1).fit(X, y).dual_coef_

    check = partial(assert_allclose, atol=1e-8)
    return Pair(ours, peer, "NumPy and scikit-learn", check, memory=True)


def logistic(n_steps, batch_size, target=2, sampling="cyclic", n=10_000, d=20):
    X, y, _ = regression_data(n, d)
    Z = X * np.sign(y)[:, None]

    @njit(fastmath=True)
    def gradient(x, rows):
        g = np.zeros(d)
        for i in rows:
            margin = 0.0
            for c in range(d):
                margin += Z[i, c] * x[c]
            weight = -1 / (len(rows) * (1 + np.exp(margin)))
            for c in range(d):
                g[c] += weight * Z[i, c]
        return g

    def ours():
        options = {"batch_size": batch_size, "sampling": sampling, "keep": [n_steps], "rng": 0}
        return stochastic_gradient_descent(gradient, np.zeros(d), n, 0.01, n_steps, **options)[0]

    optimiser = optax.sgd(0.01)

    @jax.jit
    def scan(Z):
        # Drawn all at once, which is faster than a key for each step.
        drawn = jax.random.randint(jax.random.key(0), (n_steps, batch_size), 0, n, np.int32)

        def step(t, carry):
            x, state = carry
            in_turn = (t * batch_size + jax.numpy.arange(batch_size)) % n
            batch = Z[in_turn if sampling == "cyclic" else drawn[t]]
            g = jax.grad(lambda x: jax.nn.softplus(-batch @ x).mean())(x)
            update, state = optimiser.update(g, state)
            return optax.apply_updates(x, update), state

        x = jax.numpy.zeros(d)
        return jax.lax.fori_loop(0, n_steps, step, (x, optimiser.init(x)))[0]

    def check(*ends):
        if sampling == "cyclic":
            assert_allclose(*ends, atol=1e-8)
        assert_allclose(*(np.logaddexp(0, -Z @ x).mean() for x in ends), rtol=0.02)

    return Pair(ours, lambda: np.asarray(scan(Z)), "Optax", check, target, compiles=True)


def predict(n, n_new):
    (X, y, _), Z = regression_data(n, 10), regression_data(n_new, 10, seed=1)[0]
    model = kernel_model(1).fit(X, y)
    calls = partial(model.predict, Z), lambda: rbf_kernel(Z, X, gamma=1 / 18) @ model.dual_coef_
    return Pair(*calls, "scikit-learn", partial(assert_allclose, atol=1e-8))


def in_python(n_steps, d, batch_size, n=200):
    """The bare loop checks neither shapes nor divergence, so it is a floor and not a rival."""
    X, y, _ = regression_data(n, d)
    eta, x0 = 0.1 / d, np.zeros(d)

    def gradient(x, rows=slice(None)):
        batch = X[rows]
        return (batch @ x - y[rows]) @ batch / len(batch)

    def by_hand():
        path, batches = np.zeros((n_steps + 1, d)), np.arange(n).reshape(-1, batch_size)
        for t in range(n_steps):
            rows = slice(None) if batch_size == n else batches[t % len(batches)]
            path[t + 1] = path[t] - eta * gradient(path[t], rows)
        return path

    ours = partial(gradient_descent, gradient, x0, eta, n_steps)
    if batch_size < n:
        options = {"batch_size": batch_size, "sampling": "cyclic"}
        ours = partial(stochastic_gradient_descent, gradient, x0, n, eta, n_steps, **options)
    return Pair(ours, by_hand, "a bare NumPy loop", partial(assert_allclose, atol=1e-10), 1 / 1.5)


CASES = {
    # A million steps, so the time in seconds is the time of a step in microseconds.
    "`KernelSGD.fit`, n = 1,000, 1,000 passes": partial(many_passes, 1000, 1000),
    "`KernelSGD.fit`, n = 20,000, one pass": partial(one_pass, 20_000),
    "`stochastic_gradient_descent`, logistic, d = 20, batches of 1": partial(logistic, 10**6, 1),
    "`stochastic_gradient_descent`, logistic, d = 20, batches of 32": partial(logistic, 10**5, 32),
    "`stochastic_gradient_descent`, logistic, d = 20, random batches of 32": partial(
        logistic, 10**5, 32, sampling="replacement"
    ),
    "`stochastic_gradient_descent`, logistic, 1,000 batches of 32": partial(logistic, 1000, 32, 1),
    "`stochastic_gradient_descent`, Python gradient, d = 20": partial(in_python, 5000, 20, 10),
    "`gradient_descent`, Python gradient, d = 784": partial(in_python, 1000, 784, 200),
    "`gradient_descent`, Python gradient, d = 2, 100 steps": partial(in_python, 100, 2, 200),
    "`KernelSGD.fit`, n = 100, 20 passes": partial(many_passes, 100, 20, 1),
    "`KernelSGD.predict`, 10,000 rows, 2,000 centres": partial(predict, 2000, 10_000),
}
