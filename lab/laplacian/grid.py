"""The generator of a known potential, discretised on a line or a rectangle."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.sparse as sparse
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dgtsv
from scipy.special import exprel, gammaln, softmax, xlogy
lazy from scipy.integrate import solve_ivp

from lab._checks import Array, Seed, as_finite, as_real, as_values, count
from lab._lanczos import largest_pairs
from lab._linalg import EPSILON
from lab._memory import require_memory
from lab._threads import blocks, parallel_map, serial_blas
from lab.laplacian._sparse import factorise, inverse
from lab.laplacian._tridiagonal import lowest_vectors

# Where π is below this share of its peak, dividing an eigenvector by √π magnifies its rounding.
_FAINT = 1e-10
# Rates grow with the rise in V, and multiply the square of an eigenvector's rounding.
_STEEPEST = 1e18
# In the inverse, the rounding of the first eigenvalue spoils one that is so many times smaller.
_WIDEST_SPREAD = 1e8
# On a line and on a rectangle, an implicit solver costs about as much as following so many jumps.
_MOST_JUMPS = 3_000, 100_000


class GridGenerator:
    """L = Δ − ∇V·∇ on a box with reflecting walls, as the rate matrix Q of a Markov chain.

    The chain jumps between neighbouring cells of width h at the rate u/(exp(u) − 1)/h², where u
    is the rise in V. It is exactly reversible for weights ∝ exp(−V), and its eigenvalues differ
    from those of L by O(h²). To stand for the whole line or plane, the box must hold the mass
    of the eigenfunctions that are wanted: reaching V − min V ≈ 30 is ample for the first few.

    With n cells, building Q takes O(n). A few eigenpairs take O(n) on a line and about O(n^1.5)
    on a rectangle, and so does a flow, whose cost stops growing with t once t is large.

    Parameters
    ----------
    potential : callable
        V, up to a constant. It takes points of shape (n, d) and returns n values.
    bounds : (2,) or (d, 2) array
        The ends of the interval, or of each side of the rectangle.
    n_cells : int, optional
        Along each side. By default 1,000 on a line and 150 on a rectangle.

    Attributes
    ----------
    points : (n, d) array
        The cells' midpoints. Values at them become an image by ``values.reshape(shape)``.
    shape : tuple of int
    weights : (n,) array
        The probabilities of the cells under π.
    cell_volume : float

    Examples
    --------
    >>> well = GridGenerator(lambda x: 2 * (x**2 - 1) ** 2, (-2.5, 2.5))
    >>> round(well.poincare_constant(), 3)
    2.2
    >>> GridGenerator(lambda x: x**2 / 2, (-8, 8)).spectrum(3)[0].round(3)
    array([1., 2., 3.])
    """

    def __init__(
        self, potential: Callable[[Array], ArrayLike], bounds: ArrayLike, n_cells: int | None = None
    ) -> None:
        box = np.atleast_2d(as_finite(bounds, "bounds"))
        if box.shape not in [(1, 2), (2, 2)] or not (box[:, 0] < box[:, 1]).all():
            raise ValueError(
                f"bounds must be (low, high), or two such pairs, with low < high; got {bounds!r}."
            )
        d = len(box)
        side = (1000, 150)[d - 1] if n_cells is None else count(n_cells, "n_cells", minimum=2)
        n = side**d
        require_memory(100 * d**2 * n, f"A grid of {n:,} cells", "Lower n_cells.")
        self._widths = (box[:, 1] - box[:, 0]) / side
        axes = box[:, :1] + self._widths[:, None] * (np.arange(side) + 0.5)
        self.points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(n, d)
        self.shape, self.cell_volume = (side,) * d, float(np.prod(self._widths))
        self._diameter = float(np.linalg.norm(box[:, 1] - box[:, 0]))

        V = as_real(potential(self.points.copy()), "The potential")
        if V.size != n or not np.isfinite(V).all():
            raise ValueError(
                f"potential must return one finite number for each row of an array of shape "
                f"{self.points.shape}; it returned shape {V.shape}. Put any wall at the bounds."
            )
        V = V.ravel()
        self.weights = softmax(-V)

        cells = np.arange(n).reshape(self.shape)
        self._tails = np.concatenate([np.delete(cells, -1, axis).ravel() for axis in range(d)])
        self._heads = np.concatenate([np.delete(cells, 0, axis).ravel() for axis in range(d)])
        rise = V[self._heads] - V[self._tails]
        base = np.repeat(self._widths**-2.0, len(rise) // d)
        self._forth, self._back = base / exprel(rise), base / exprel(-rise)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Q as a sparse (n, n) array, so that ``matrix @ f`` is Lf away from the walls."""
        return self._assemble(-self._leaving, self._forth, self._back)

    @cached_property
    def _leaving(self) -> Array:
        """The rate at which the chain leaves each cell."""
        n = len(self.points)
        return np.bincount(self._tails, self._forth, n) + np.bincount(self._heads, self._back, n)

    def spectrum(self, n_components: int = 5) -> tuple[Array, Array]:
        """The least non-zero eigenvalues of −L, ascending, and their eigenfunctions.

        The eigenfunctions are the columns of an (n, n_components) array. Under π they have mean
        0 and variance 1. Rounding hides an eigenvalue below about 10⁻²⁰ of the next one.
        """
        eigenvalues, vectors = self._modes(count(n_components, "n_components"))
        return eigenvalues, self._eigenfunctions(eigenvalues, vectors)

    def _modes(self, k: int) -> tuple[Array, Array]:
        """The eigenvalues, and the eigenfunctions times √π."""
        n, wanted = len(self.points), k
        if k >= n:
            raise ValueError(f"{n} cells have only {n - 1} such eigenvalues. Raise n_cells.")
        unit = np.sum(self._widths**-2.0)
        if (rise := self._leaving.max() / unit) > _STEEPEST:
            raise ValueError(
                f"The potential rises by about {rise:.0e} from one cell to the next, which drowns "
                "the eigenvalues in rounding. Narrow the bounds."
            )
        while True:
            require_memory(6 * n * (k + 10), f"Finding {k:,} eigenfunctions", "Ask for fewer.")
            with serial_blas(k):
                values, vectors = self._separate(self._lowest(k + 1, unit))
            # A mode that is left out, of eigenvalue ν, adds up to rounding²/ν to the others.
            # So where deep wells make several tiny eigenvalues, all of them must be found.
            rounding = 4 * EPSILON * unit
            clear = np.sqrt(values[0]) * np.sqrt(values[-1]) > 1e5 * rounding
            if clear or values[-1] > self._diameter**-2 or k == n - 1:
                return values[:wanted], vectors[:, :wanted]
            k = min(2 * k + 1, n - 1)

    def _lowest(self, k: int, unit: float) -> Array:
        """The first k eigenvectors of √π(−Q)/√π, which is symmetric by reversibility."""
        n, couplings = len(self.points), -np.sqrt(self._forth) * np.sqrt(self._back)
        leaving, couplings = self._leaving / unit, couplings / unit
        if len(self.shape) == 1:
            return lowest_vectors(leaving, couplings, k)
        shift = self._diameter**-2 / unit
        while True:
            H = self._assemble(leaving + shift, couplings, couplings)
            # H is its own transpose, which has the layout that SuperLU wants.
            if not (found := largest_pairs(inverse(H.T), n, k, budget=10 * n)):
                break
            if found[0][0] < _WIDEST_SPREAD * found[0][-1]:
                return found[1]
            shift *= _WIDEST_SPREAD**0.5
        require_memory(3 * n**2, f"Finding {k:,} eigenfunctions", "Ask for fewer.")
        return scipy.linalg.eigh(H.toarray())[1][:, :k]

    def _separate(self, vectors: Array) -> tuple[Array, Array]:
        """The eigenpairs in the span of these columns, but for the constant mode."""
        rows = np.linalg.svd((np.sqrt(self.weights) @ vectors)[None])[2][1:] @ vectors.T
        # The Dirichlet form is a sum of squares, so a tiny gap keeps its relative accuracy.
        differences = np.sqrt(self._back) * rows.take(self._heads, axis=1)
        differences -= np.sqrt(self._forth) * rows.take(self._tails, axis=1)
        _, singular, rotation = np.linalg.svd(np.linalg.qr(differences.T, mode="r"))
        return singular[::-1] ** 2, (rotation[::-1] @ rows).T

    def poincare_constant(self) -> float:
        """The reciprocal of the spectral gap."""
        return float(1 / self._modes(1)[0][0])

    def semigroup(self, f: ArrayLike, times: ArrayLike) -> Array:
        """Pₜf = exp(tQ)f for f given at ``points``; shape (n,), or (len(times), n)."""
        return self._flow(self.matrix, f, "f", times)

    def evolve(self, density: ArrayLike, times: ArrayLike) -> Array:
        """The Fokker–Planck flow exp(tQᵀ)p of p given at ``points``; shapes as for Pₜf."""
        return self._flow(self.matrix.T, density, "density", times)

    def sample(self, n_draws: int, rng: Seed = None) -> Array:
        """Independent draws of shape (n_draws, d): a cell by its weight, then uniform in it."""
        n, rng = count(n_draws, "n_draws"), np.random.default_rng(rng)
        require_memory(8 * n, f"Making {n:,} draws", "Ask for fewer.")
        midpoints = self.points[rng.choice(len(self.points), n, p=self.weights)]
        return midpoints + self._widths * rng.uniform(-0.5, 0.5, midpoints.shape)

    def _assemble(self, diagonal: Array, forth: Array, back: Array) -> sparse.csr_array:
        cells = np.arange(len(diagonal))
        where = np.r_[self._heads, cells, self._tails], np.r_[self._tails, cells, self._heads]
        return sparse.csr_array((np.r_[back, diagonal, forth], where), shape=(len(cells),) * 2)

    def _eigenfunctions(self, eigenvalues: Array, vectors: Array) -> Array:
        """vectors/√π where π allows it, continued to the other cells by solving Qf = −νf."""
        root = np.sqrt(np.maximum(self.weights, np.finfo(float).tiny))
        functions = vectors.T / root
        faint = self.weights < _FAINT * self.weights.max()
        if faint.any():
            tails = self._continue(eigenvalues, np.where(faint, 0.0, functions), faint)
            # A mode that lives in a faint well makes that system singular, and needs no help.
            errors = np.abs(tails * np.sqrt(self.weights[faint]) - vectors[faint].T)
            helped = (errors <= 1e-7).all(axis=1)
            functions[np.ix_(helped, faint)] = tails[helped]
        # Positive in the last cell that matters, as the Hermite polynomials are.
        last = [np.flatnonzero(v > 1e-4 * v.max())[-1] for v in np.abs(vectors.T)]
        return functions.T * np.sign(vectors[last, np.arange(len(last))])

    def _continue(self, eigenvalues: Array, known: Array, faint: NDArray[np.bool_]) -> Array:
        """For each ν and row of ``known``, the f on the faint cells; NaN if it is not unique."""
        if len(self.shape) == 1:
            below, above, tails = self._back * faint[1:], self._forth * faint[:-1], []
            for eigenvalue, f in zip(eigenvalues, known, strict=True):
                diagonal = np.where(faint, eigenvalue - self._leaving, 1.0)
                *_, solution, singular = dgtsv(below, diagonal, above, f)
                tails.append(solution[faint] + (np.nan if singular else 0.0))
            return np.array(tails)
        rows = self.matrix[faint]
        system, sources = rows[:, faint].tocsc(), -(rows @ known.T)

        def solve(j: int) -> Array:
            shifted = system.copy()
            shifted.setdiag(eigenvalues[j] - self._leaving[faint])
            try:
                return np.asarray(factorise(shifted, 0.1).solve(sources[:, j]))
            except RuntimeError:  # how SuperLU reports a singular matrix
                return np.full(len(sources), np.nan)

        return np.array(parallel_map(solve, range(len(eigenvalues))))

    def _flow(self, Q: sparse.csr_array, start: ArrayLike, name: str, times: ArrayLike) -> Array:
        n, t = len(self.points), as_finite(times, "times")
        values = as_values(start, n, name)
        if values.size != n:
            raise ValueError(f"{name} must be one number for each of the {n} points.")
        if t.ndim > 1 or t.size == 0 or (t < 0).any():
            raise ValueError("times must be a number ≥ 0, or a list of such numbers.")
        require_memory(3 * n * t.size, f"Keeping {t.size:,} times", "Ask for fewer.")
        values, (distinct, back) = values.ravel(), np.unique(t, return_inverse=True)
        if distinct[-1] == 0 or not values.any():
            return np.tile(values, (*t.shape, 1))
        rate = -Q.diagonal().min()
        if rate * distinct[-1] < _MOST_JUMPS[len(self.shape) - 1]:
            return _uniformised(Q, rate, values, distinct)[back.reshape(t.shape)]
        # An implicit method, whose cost hardly grows with t or with the fineness of the grid.
        atol = 1e-11 * np.abs(values).mean()
        path = solve_ivp(
            lambda _, u: Q @ u, (0, distinct[-1]), values, "Radau", distinct,
            jac=Q.tocsc(), rtol=1e-7, atol=atol,
        )  # fmt: skip
        if not path.success:
            raise FloatingPointError(f"The flow failed ({path.message}). Shorten the times.")
        return path.y.T[back.reshape(t.shape)]


def _uniformised(Q: sparse.csr_array, rate: float, start: Array, times: Array) -> Array:
    """exp(tQ)·start for ascending t, as a Poisson mixture of powers of I + Q/rate ≥ 0."""
    step, means = (sparse.eye_array(len(start)) + Q / rate).todia(), rate * times[:, None]
    result, totals = np.zeros((len(times), len(start))), np.zeros((len(times), 1))
    for part in blocks(int(means[-1, 0] + 8 * np.sqrt(means[-1, 0])) + 20, 32):
        jumps = np.arange(part.start, part.stop)
        weights, powers = np.exp(xlogy(jumps, means) - means - gammaln(jumps + 1)), []
        for _ in jumps:
            powers.append(start)
            start = step @ start
        live = weights.max(axis=1) > 1e-20
        if live.any():
            result[live] += weights[live] @ np.array(powers)
            totals[live] += weights[live].sum(axis=1, keepdims=True)
    return result / totals
