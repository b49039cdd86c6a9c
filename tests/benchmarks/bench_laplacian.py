from functools import partial

import numpy as np
import pandas as pd
from harness import Pair
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh, expm_multiply
from scipy.special import exprel, softmax
from sklearn.decomposition import FastICA
from sklearn.manifold import spectral_embedding
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.semi_supervised import LabelSpreading

from lab import laplacian
from lab.kernels import Gaussian, Matern, Polynomial
from lab.laplacian import GraphLaplacian, GridGenerator, KernelLaplacian, LaplacianRegression


def normal(n, d, seed=0):
    """Standard normal draws, for which the first d eigenvalues are 1."""
    return np.random.default_rng(seed).normal(size=(n, d))


def kernels(name, scale):
    """One kernel, as lab and as klap have it."""
    from klap import kernels
    from klap.kernels.distance_kernel import DistanceKernel

    class KlapMatern(DistanceKernel):
        """klap takes any radial kernel as a function of the distance, and its derivative."""

        rate = 3**0.5 / (3 * scale)

        def q_function(self, N, inplace=True):
            return (1 + self.rate * N) * np.exp(-self.rate * N)

        def q_function_derivative(self, N, inplace=True):
            return -(self.rate**2) * N * np.exp(-self.rate * N)

    return {
        "gaussian": (Gaussian(scale), kernels.GaussianKernel(sigma=2**0.5 * scale)),
        "matern": (Matern(1.5, 3 * scale), KlapMatern()),
        "cubic": (Polynomial(3), kernels.PolynomialKernel(d=3)),
    }[name]


def fit_klap(peer, X, m, k):
    # Directions lost to rounding get the eigenvalue L_reg/R_reg; keep that far from 1.
    peer.fit(X, p=m, k=k, L_reg=1e-9, R_reg=1e-13)
    return np.sort(peer.eigenvalues)[1:]  # its first is the constant mode


def fit(n, d, m, kernel="gaussian", target=2, penalty=1e-6, frame=False):
    X, k, (ours, peer) = normal(n, d), min(d, 10), kernels(kernel, d**0.5)
    model = KernelLaplacian(ours, k, m, penalty, random_state=0)
    data = pd.DataFrame(X.astype(np.float32)) if frame else X

    def check(a, b):
        # Both carry the sample's own error, about √(d/n); a tenth of that counts as a tie.
        errors = np.abs(a - 1).mean(), np.abs(b - 1).mean()
        assert errors[0] <= errors[1] + 0.1 * np.sqrt(d / n), errors

    return Pair(
        lambda: model.fit(data).eigenvalues_,
        lambda: fit_klap(peer, np.asarray(data, dtype=float), m, k),  # it takes only float64
        "klap",
        check,
        target,
        n > 50_000,
    )


def transform(n_new, d, m, target=2):
    X, Z, (ours, peer) = normal(1000, d), normal(n_new, d, 1), kernels("gaussian", d**0.5)
    model = KernelLaplacian(ours, 5, m, 1e-3, random_state=0).fit(X)
    peer.x_repr, peer.alphas = model.centers_, model.dual_coef_
    return Pair(
        partial(model.transform, Z),
        lambda: peer.features_map(Z) + model.intercept_,
        "klap",
        partial(assert_allclose, atol=1e-6),
        target,
        n_new > 50_000,
    )


def normalised(n, d, m):
    X, points = normal(n, d), normal(m, d, 1)

    def peer():
        weights = softmax(-2 * euclidean_distances(X, points, squared=True), axis=1)
        return weights / rbf_kernel(points, gamma=2).sum(axis=0)

    ours = partial(laplacian.Normalised(Gaussian(0.5), points), X, points)
    return Pair(ours, peer, "scikit-learn and SciPy", partial(assert_allclose, atol=1e-10))


def rotated(n, d):
    X, axes, scales = normal(n, d), linalg.qr(normal(d, d, 1))[0], np.arange(1.0, d + 1)
    return Pair(
        partial(laplacian.Rotated(Gaussian(scales), axes), X),
        lambda: rbf_kernel(X @ axes / scales, gamma=0.5),
        "scikit-learn",
        partial(assert_allclose, atol=1e-10),
    )


def graph(n, d, h, solver, target=2):
    X = np.random.default_rng(0).uniform(0, np.linspace(2, 3, d), (n, d))
    model = GraphLaplacian(5, h)

    def peer():
        W = rbf_kernel(X, gamma=0.5 / h**2)
        bias = W.sum(axis=1) ** -0.5
        if solver == "scikit-learn":
            W *= bias
            W *= bias[:, None]
            return spectral_embedding(W, n_components=5, random_state=0)[:, 0]
        root = np.sqrt(bias * (W @ bias))
        W *= bias / root
        W *= (bias / root)[:, None]
        return eigsh(W, 6, which="LA")[1][:, -2] / root

    def check(fitted, mode):
        # scikit-learn drops each row's weight on itself, which moves the mode a little.
        error = 1 - abs(np.corrcoef(fitted.transform(X)[:, 0], mode)[0, 1])
        assert error < (1e-2 if solver == "scikit-learn" else 1e-10), error

    return Pair(partial(model.fit, X), peer, solver, check, target, n > 3000)


def graph_transform(n, n_new, h=0.3):
    X, Z = np.random.default_rng(0).uniform(0, [2, 3], (n, 2)), np.abs(normal(n_new, 2)) % 2
    model = GraphLaplacian(5, h).fit(X)
    theta = np.exp(-(h**2) / 2 * model.eigenvalues_)
    bias = rbf_kernel(X, gamma=0.5 / h**2).sum(axis=1) ** -0.5
    columns = bias[:, None] * np.column_stack([np.ones(n), model.transform(X) / theta])

    def peer():
        sums = rbf_kernel(Z, X, gamma=0.5 / h**2) @ columns
        return sums[:, 1:] / sums[:, :1]

    def check(a, b):
        assert_allclose(a - a[0], b - b[0], atol=1e-8)

    return Pair(partial(model.transform, Z), peer, "scikit-learn", check)


def well(x):
    return 2 * (x[:, 0] ** 2 - 1) ** 2 + 1.5 * np.sum(x[:, 1:] ** 2, axis=1)


def rate_matrix(side, d):
    """The same scheme as GridGenerator's on [−2.5, 2.5]ᵈ, written with diagonals."""
    axis = (np.arange(side) + 0.5) * 5 / side - 2.5
    V = well(np.stack(np.meshgrid(*[axis] * d, indexing="ij"), axis=-1).reshape(-1, d))
    diagonals, offsets = [], []
    for stride in side ** np.arange(d):
        rise = V[stride:] - V[:-stride]
        inside = (np.arange(len(rise)) // stride % side < side - 1) * (side / 5) ** 2
        diagonals += [inside / exprel(rise), inside / exprel(-rise)]
        offsets += [stride, -stride]
    jumps = sparse.diags_array(diagonals, offsets=offsets, format="csr")
    return jumps - sparse.diags_array(jumps.sum(axis=1)), jumps


def grid(side, d, target=2):
    def peer():
        Q, jumps = rate_matrix(side, d)
        if d == 1:
            couplings = np.sqrt(jumps.diagonal(1) * jumps.diagonal(-1))
            return linalg.eigh_tridiagonal(-Q.diagonal(), -couplings, False, "i", (1, 5))
        H = -sparse.diags_array(Q.diagonal()) - jumps.multiply(jumps.T).sqrt()
        values, vectors = eigsh(H.tocsc(), 6, sigma=-0.02)
        return np.sort(values)[1:], vectors

    return Pair(
        lambda: GridGenerator(well, [(-2.5, 2.5)] * d, side).spectrum(5),
        peer,
        "SciPy, tridiagonal" if d == 1 else "SciPy, shift and invert",
        lambda a, b: assert_allclose(a[0], b[0], rtol=1e-6),
        target,
    )


def semigroup(side, d):
    generator, times = GridGenerator(well, [(-2.5, 2.5)] * d, side), np.linspace(0, 1, 11)
    f = np.tanh(3 * generator.points[:, 0])
    return Pair(
        partial(generator.semigroup, f, times),
        partial(expm_multiply, generator.matrix, f, 0, 1, 11),
        "SciPy",
        partial(assert_allclose, atol=1e-6),
    )


def regression(n, d, m, n_labels=200, smoothing=0.01, penalty=1e-4):
    """klap has no regression, so its matrices go into the normal equations."""
    X, (ours, peer) = normal(n, d), kernels("gaussian", d**0.5)
    labelled, y, centers = X[:n_labels], np.sin(X[:n_labels, 0]), X[-m:]
    model = LaplacianRegression(ours, smoothing, centers, penalty)

    def solve():
        S = peer.kernel(labelled, centers)
        S -= S.mean(axis=0)
        energy = peer.laplacian(centers, X) / n + penalty * peer.kernel(centers, centers)
        return S @ linalg.solve(S.T @ S + n_labels * smoothing * energy, S.T @ y) + y.mean()

    return Pair(
        lambda: model.fit(labelled, y, X[n_labels:]).predict(labelled),
        solve,
        "klap and SciPy",
        partial(assert_allclose, atol=1e-6),
    )


def two_circles(n):
    radii, angles = np.tile([1.0, 2.0], n // 2), np.random.default_rng(0).uniform(0, 2 * np.pi, n)
    X = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]) + 0.05 * normal(n, 2)
    model = LaplacianRegression(random_state=0)
    # With its own defaults the two labels do not reach round the circles.
    peer = LabelSpreading("knn", n_neighbors=20, alpha=0.99, max_iter=10_000, tol=1e-3)

    def check(*classes):
        ours, theirs = (np.mean(found == radii - 1) for found in classes)
        assert ours >= theirs, (ours, theirs)

    return Pair(
        lambda: model.fit(X[:2], [-1, 1], X[2:]).predict(X) > 0,
        lambda: peer.fit(X, np.r_[0, 1, np.full(n - 2, -1)]).transduction_,
        "`LabelSpreading`, tuned",
        check,
    )


def poincare(n):
    """klap chooses nothing, so it is given one fit for each of five length scales."""
    X = normal(n, 2) * [1, 0.5]
    peers = [kernels("gaussian", scale)[1] for scale in (0.5, 1, 2, 4, 8)]

    def check(a, b):
        assert abs(a - 1) <= np.abs(b - 1).min() + np.sqrt(2 / n), (a, b)

    return Pair(
        partial(laplacian.poincare_constant, X, 0),
        lambda: np.array([1 / fit_klap(peer, X, 300, 1)[0] for peer in peers]),
        "klap, five fits",
        check,
    )


def exact(n, d, penalty=0.01):
    X = normal(n, d)

    def peer():
        K, U = rbf_kernel(X, gamma=0.5), X[:, None] - X
        G = (K[..., None] * U).reshape(n, n * d)
        H = K[:, None, :, None] * (np.eye(d)[:, None] - np.einsum("ijc,ije->icje", U, U))
        H = H.reshape(n * d, n * d) + n * penalty * np.eye(n * d)
        M = K - G @ linalg.solve(H, G.T, assume_a="pos")
        M -= M.mean(axis=0)
        return eigsh(M - M.mean(axis=1, keepdims=True), 1)[0][0] / (n * penalty)

    ours = partial(laplacian.exact_poincare_constant, X, Gaussian(), penalty)
    return Pair(ours, peer, "NumPy and SciPy", assert_allclose)


def reaction(n, d):
    hidden = GridGenerator(well, (-2.5, 2.5)).sample(n, 0)[:, 0]
    X = np.column_stack([hidden, normal(n, d - 1, 1)]) @ normal(d, d, 2)

    def check(*found):
        ours, theirs = (abs(np.corrcoef(values, hidden)[0, 1]) for values in found)
        assert ours > theirs - 1e-3, (ours, theirs)

    return Pair(
        lambda: laplacian.reaction_coordinate(X, 0)(X),
        lambda: min(
            FastICA(algorithm="deflation", random_state=0).fit_transform(X).T,
            key=lambda source: np.mean(source**4),
        ),
        "`FastICA`",
        check,
    )


FIT = "`KernelLaplacian.fit`"
CASES = {
    f"{FIT}, n = 100,000, d = 10, 300 centres": partial(fit, 100_000, 10, 300, target=15),
    f"{FIT}, n = 5,000, d = 2, 100 centres, penalty chosen": partial(
        fit, 5000, 2, 100, penalty=None
    ),
    f"{FIT}, cubic kernel, n = 100,000, d = 10, 200 centres": partial(
        fit, 100_000, 10, 200, "cubic"
    ),
    f"{FIT}, Matérn-3/2, n = 10,000, d = 5, 100 centres": partial(fit, 10_000, 5, 100, "matern"),
    f"{FIT}, n = 50,000, d = 1, 30 centres": partial(fit, 50_000, 1, 30),
    f"{FIT}, n = 10,000, d = 784, 200 centres": partial(fit, 10_000, 784, 200),
    f"{FIT}, float32 DataFrame, n = 20,000, d = 5, 100 centres": partial(
        fit, 20_000, 5, 100, frame=True
    ),
    f"{FIT}, n = 500, d = 3, 50 centres": partial(fit, 500, 3, 50, target=1, penalty=1e-3),
    "`KernelLaplacian.transform`, 100,000 rows, 300 centres": partial(transform, 100_000, 10, 300),
    "`KernelLaplacian.transform`, 100 rows, 300 centres": partial(transform, 100, 10, 300, 1),
    "`poincare_constant`, n = 2,000, d = 2": partial(poincare, 2000),
    "`exact_poincare_constant`, n = 600, d = 3": partial(exact, 600, 3),
    "`reaction_coordinate`, n = 10,000, d = 10": partial(reaction, 10_000, 10),
    "`Normalised`, 50,000 × 300, d = 2": partial(normalised, 50_000, 2, 300),
    "`Rotated` Gram, n = 4,000, d = 10": partial(rotated, 4000, 10),
    "`GraphLaplacian.fit`, n = 4,000, d = 3": partial(graph, 4000, 3, 0.3, "SciPy"),
    "`GraphLaplacian.fit`, n = 2,000, d = 20": partial(graph, 2000, 20, 1.5, "scikit-learn"),
    "`GraphLaplacian.fit`, n = 400, d = 3": partial(graph, 400, 3, 0.3, "SciPy", 1),
    "`GraphLaplacian.fit`, n = 150, d = 2": partial(graph, 150, 2, 0.4, "SciPy", 1),
    "`GraphLaplacian.transform`, 10,000 rows, n = 2,000": partial(graph_transform, 2000, 10_000),
    "`GridGenerator.spectrum`, 150 × 150 cells": partial(grid, 150, 2),
    "`GridGenerator.spectrum`, 1,000 cells": partial(grid, 1000, 1, 1),
    "`GridGenerator.semigroup`, 400 cells": partial(semigroup, 400, 1),
    "`GridGenerator.semigroup`, 100 × 100 cells": partial(semigroup, 100, 2),
    "`LaplacianRegression.fit`, n = 20,000, d = 10, 150 centres": partial(
        regression, 20_000, 10, 150
    ),
    "`LaplacianRegression()`, two labels, n = 5,000": partial(two_circles, 5000),
}
