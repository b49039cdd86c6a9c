"""Densities with exact draws and exact moments, against which to judge a sampler.

Each is a target for :func:`~lab.sampling.mala` and the others, and runs compiled. It pickles
as its parameters and the name of its compiled function, so the pickle outlasts a change of Python.
"""

import math
from functools import partial
from typing import Any

import numba
import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
lazy from scipy.integrate import quad

from lab._checks import Array, Seed, as_finite, as_points, as_weights, count, positive
from lab._memory import require_memory
from lab.sampling._pickling import by_name

__all__ = ["Banana", "DoubleWell", "ExactTarget", "Gaussian", "GaussianMixture", "Target"]


class PointFunction:
    """A compiled function of a point in ℝᵈ. A call checks the point; samplers run ``compiled``."""

    def __init__(self, compiled: partial[Any], n_dims: int) -> None:
        self.compiled = by_name(compiled)
        self.n_dims = n_dims

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle may hold Numba's copy of one of our functions, with another Python's bytecode.
        vars(self).update({key: by_name(value) for key, value in state.items()})

    def __call__(self, x: ArrayLike, *rest: Any) -> Any:
        return self.compiled(*self._arguments(x, *rest))

    def _arguments(self, x: ArrayLike, *rest: Any) -> tuple[Any, ...]:
        point = np.array(as_finite(x, "x"), ndmin=1)
        if point.shape != (self.n_dims,):
            raise ValueError(f"x must be one point of shape ({self.n_dims},), not {point.shape}.")
        return point, *rest


class Target(PointFunction):
    """A compiled density on ℝᵈ. Calling it at x of shape (d,) gives log π(x) and ∇log π(x).

    Parameters
    ----------
    compiled : functools.partial
        A Numba function of some parameters and x, with the parameters filled in. All targets
        of a kind share the function, so it is compiled once.
    n_dims : int
        d.

    Examples
    --------
    >>> Banana()([1.0, 2.0])
    (-1.2, array([ 3.6, -2. ]))
    """


class ExactTarget(Target):
    """A :class:`Target` whose moments are known and which can be sampled directly.

    Attributes
    ----------
    mean : (d,) array
    covariance : (d, d) array

    Examples
    --------
    >>> Banana().sample(5, rng=0).shape
    (5, 2)
    """

    mean: Array
    covariance: Array

    def sample(self, n: int, rng: Seed = None) -> Array:
        """n independent exact draws, of shape (n, d)."""
        n = count(n, "n")
        require_memory(4 * n * self.n_dims, f"Drawing {n:,} points", "Draw fewer at a time.")
        return self._sample(n, np.random.default_rng(rng))

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError


def cholesky(matrix: Array, name: str) -> Array:
    """The lower Cholesky factor of a matrix from the user."""
    scale = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > 1e-5 * np.outer(scale, scale)).any():
        raise ValueError(f"{name} must be symmetric.")
    try:
        return np.asarray(np.linalg.cholesky(matrix), dtype=np.float64)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must be positive definite.") from None


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _gaussian(mean: Array, precision: Array, x: Array) -> tuple[float, Array]:
    """A diagonal precision is stored as one row."""
    gradient, log_density = np.empty(len(x)), 0.0
    if len(precision) == 1:
        for i in range(len(x)):
            gradient[i] = precision[0, i] * (mean[i] - x[i])
    else:
        for i in range(len(x)):
            total = 0.0
            for j in range(len(x)):
                total += precision[i, j] * (mean[j] - x[j])
            gradient[i] = total
    for i in range(len(x)):
        log_density += gradient[i] * (x[i] - mean[i]) / 2
    return log_density, gradient


class Gaussian(ExactTarget):
    """N(μ, Σ), with log π = −(x − μ)ᵀΣ⁻¹(x − μ)/2. A call costs d², or d if Σ is diagonal.

    Parameters
    ----------
    mean : (d,) array
    covariance : float, (d,) or (d, d) array
        One variance, the variances, or Σ.

    Examples
    --------
    >>> Gaussian([1.0, 0.0], [4.0, 1.0])([3.0, 0.0])
    (-0.5, array([-0.5,  0. ]))
    """

    def __init__(self, mean: ArrayLike, covariance: ArrayLike = 1.0) -> None:
        self.mean = np.array(as_finite(mean, "mean"), ndmin=1)
        d, given = len(self.mean), as_finite(covariance, "covariance")
        if self.mean.ndim != 1 or d == 0 or given.shape not in ((), (d,), (d, d)):
            raise ValueError(
                f"mean has shape {self.mean.shape} and covariance {given.shape}. Give a mean of "
                "shape (d,), and one variance, d of them, or a d × d matrix."
            )
        require_memory(d * d, f"A covariance matrix of order {d:,}", "Write the target yourself.")
        if given.ndim == 2:
            self.covariance, self._factor = given.copy(), cholesky(given, "covariance")
            precision = scipy.linalg.cho_solve((self._factor, True), np.eye(d))
        else:
            if (given <= 0).any():
                raise ValueError("covariance must hold variances above zero.")
            variances = np.full(d, given)
            self.covariance, self._factor = np.diag(variances), np.sqrt(variances)
            precision = 1 / variances[None]
        super().__init__(partial(_gaussian, self.mean, np.ascontiguousarray(precision)), d)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((n, self.n_dims))
        return self.mean + (
            noise * self._factor if self._factor.ndim == 1 else noise @ self._factor.T
        )


@numba.njit(cache=True)
def _banana(a: float, b: float, x: Array) -> tuple[float, Array]:
    height = x[1] - x[0] * x[0]
    gradient = np.empty(2)
    gradient[0], gradient[1] = x[0] * (4 * b * height - 2 * a), -2 * b * height
    return -a * x[0] * x[0] - b * height * height, gradient


@numba.njit(cache=True)
def _banana_preconditioner(a: float, b: float, x: Array) -> tuple[Array, Array]:
    A, divergence = np.empty((2, 2)), np.empty(2)
    A[0, 0] = 1 / (2 * a)
    A[0, 1] = A[1, 0] = x[0] / a
    A[1, 1] = 2 * x[0] * x[0] / a + 1 / (2 * b)
    divergence[0], divergence[1] = 0.0, 1 / a
    return A, divergence


class Banana(ExactTarget):
    """Rosenbrock's banana in the plane, with log π = −ax₁² − b(x₂ − x₁²)².

    So x₁ ~ N(0, 1/(2a)) and, given x₁, x₂ ~ N(x₁², 1/(2b)). The gradient is cubic, and ULA is
    transient on it at every step size. A call costs O(1).

    Parameters
    ----------
    a, b : float
        Above zero.

    Attributes
    ----------
    preconditioner : callable
        For :func:`~lab.sampling.position_dependent_mala`: the inverse of the Gauss–Newton
        approximation to the Hessian, which follows the ridge, and its divergence.

    Examples
    --------
    >>> Banana().mean, Banana().covariance.diagonal()
    (array([0. , 2.5]), array([ 2.5, 13. ]))
    """

    def __init__(self, a: float = 0.2, b: float = 1.0) -> None:
        self.a, self.b = positive(a, "a"), positive(b, "b")
        variance = 1 / (2 * self.a)
        self.mean = np.array([0.0, variance])
        self.covariance = np.diag([variance, 2 * variance**2 + 1 / (2 * self.b)])
        self.preconditioner = PointFunction(partial(_banana_preconditioner, self.a, self.b), 2)
        super().__init__(partial(_banana, self.a, self.b), 2)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        draws = rng.standard_normal((n, 2)) / np.sqrt([2 * self.a, 2 * self.b])
        draws[:, 1] += draws[:, 0] ** 2
        return draws


@numba.njit(cache=True)
def _mixture(means: Array, precisions: Array, offsets: Array, x: Array) -> tuple[float, Array]:
    # Sums of exponentials are kept relative to the largest term so far, which cannot overflow.
    largest, total, gradient = -math.inf, 0.0, np.zeros(len(x))
    for k in range(len(means)):
        term = offsets[k]
        for i in range(len(x)):
            term -= precisions[k] * (x[i] - means[k, i]) ** 2 / 2
        old, new = (
            (math.exp(largest - term), 1.0) if term > largest else (1.0, math.exp(term - largest))
        )
        largest, total = term if term > largest else largest, old * total + new
        for i in range(len(x)):
            gradient[i] = old * gradient[i] + new * precisions[k] * (means[k, i] - x[i])
    for i in range(len(x)):
        gradient[i] /= total
    return largest + math.log(total), gradient


class GaussianMixture(ExactTarget):
    """The mixture Σₖ wₖ N(μₖ, sₖ²I). A call costs O(md) for m components.

    Parameters
    ----------
    means : (m, d) array
        A 1-D array is m means on the line.
    scales : float or (m,) array
        The standard deviations sₖ.
    weights : (m,) array, optional
        Proportional to the wₖ; equal by default.

    Examples
    --------
    >>> GaussianMixture([-2.0, 2.0]).covariance
    array([[5.]])
    """

    def __init__(
        self, means: ArrayLike, scales: ArrayLike = 1.0, weights: ArrayLike | None = None
    ) -> None:
        centres = as_points(means, "means")
        m, d = centres.shape
        shares, spreads = as_weights(weights, m, "weights"), as_finite(scales, "scales")
        if spreads.shape not in ((), (m,)) or (spreads <= 0).any():
            raise ValueError(f"scales must be one number above zero, or {m} of them.")
        present = shares > 0
        self.means, self.scales = centres[present], np.full(m, spreads)[present]
        self.weights = shares[present] / shares.sum()
        self.mean = self.weights @ self.means
        centred = self.means - self.mean
        between = centred.T * self.weights @ centred
        self.covariance = between + self.weights @ self.scales**2 * np.eye(d)
        offsets = np.log(self.weights) - d * np.log(self.scales)
        super().__init__(partial(_mixture, self.means, self.scales**-2, offsets), d)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        k = rng.choice(len(self.weights), size=n, p=self.weights)
        return self.means[k] + self.scales[k, None] * rng.standard_normal((n, self.n_dims))


@numba.njit(cache=True)
def _double_well(barrier: float, precision: float, x: Array) -> tuple[float, Array]:
    gradient, excess = np.empty(len(x)), x[0] * x[0] - 1
    log_density, gradient[0] = -barrier * excess * excess, -4 * barrier * x[0] * excess
    for i in range(1, len(x)):
        gradient[i] = -precision * x[i]
        log_density += gradient[i] * x[i] / 2
    return log_density, gradient


class DoubleWell(ExactTarget):
    """Two wells at x₁ = ±1, with log π = −β(x₁² − 1)² − (x₂² + … + x_d²)/(2s²).

    The time to cross from one well to the other grows like exp(β). A call costs O(d).

    Parameters
    ----------
    barrier : float
        β, the height of the potential between the wells.
    n_dims : int
        d.
    scale : float
        s, the standard deviation of the other coordinates.

    Examples
    --------
    >>> DoubleWell(barrier=3.0)([0.0])[0]
    -3.0
    """

    def __init__(self, barrier: float = 1.0, n_dims: int = 1, scale: float = 1.0) -> None:
        self.barrier, self.scale = positive(barrier, "barrier"), positive(scale, "scale")
        d, width = count(n_dims, "n_dims"), math.sqrt(50 / self.barrier)
        ends = math.sqrt(max(1 - width, 0)), math.sqrt(1 + width)  # where π has fallen by e⁻⁵⁰

        def integrand(x: float, power: int) -> float:
            return x**power * math.exp(-self.barrier * (x * x - 1) ** 2)

        mass, second = (quad(integrand, *ends, args=(p,))[0] for p in (0, 2))
        self.mean = np.zeros(d)
        self.covariance = np.diag([second / mass] + [self.scale**2] * (d - 1))
        super().__init__(partial(_double_well, self.barrier, self.scale**-2), d)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        # Rejection from a Gaussian: for x ≥ 0, (x² − 1)² = (x − 1)² + x(x + 2)(x − 1)².
        kept = np.empty(0)
        while len(kept) < n:
            x = rng.normal(1, (2 * self.barrier) ** -0.5, n + 100)
            excess = self.barrier * x * (x + 2) * (x - 1) ** 2
            kept = np.append(kept, x[(x >= 0) & (rng.standard_exponential(len(x)) > excess)])
        draws = self.scale * rng.standard_normal((n, self.n_dims))
        draws[:, 0] = kept[:n] * rng.choice([-1.0, 1.0], n)
        return draws
