"""Choose the kernel and the penalty by held-out Rayleigh quotients.

Let p be a fitted value of 1/ν, q the ratio Var f/mean ‖∇f‖² of its eigenfunction on other rows,
and P the truth. No function has a ratio above P, so up to the noise of those rows

    |log p − log P| ≤ log P − (log q − |log p − log q|).

The bracket is the score: whatever P is, the candidate with the best score has the best bound.
Where few rows carry the energy, q is known to run low, and p is compared with a little more.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from sklearn.base import clone

from lab._checks import Array, positive
from lab._threads import parallel_map
from lab.kernels import Gaussian, Kernel
from lab.kernels.base import as_kernel
from lab.laplacian._barriers import MissingRow, cut_off, steep_rows
from lab.laplacian._bases import Basis, CenterBasis, unwrap
from lab.laplacian._galerkin import Moments, moments, pool, quadratic, slowest_modes
from lab.laplacian._levels import lifts
from lab.laplacian._sample import N_FOLDS, Sample
from lab.laplacian.normalised import Normalised
from lab.laplacian.rotated import Rotated

# A rougher candidate must gain this much, so that rounding never decides.
_GAIN = 1e-3
# Penalties are these powers of ten times mean ‖∇φ‖²/‖φ‖², which has their unit.
_DECADES = np.arange(-1.0, -12.0, -1.0)
# The one to try first.
_USUAL = 3
# A score this far below the best is no accident, and a rougher candidate will not recover.
_PLUNGE = 1.0
# Beyond this share, a mode's shortfall on held-out rows is a sign of overfitting.
_MOST_SHORTFALL = 0.3
_MOST_STRETCH = 30.0
# Length scales are tried an octave apart, so a shape that changes them by less is not new.
_LEAST_CHANGE = 1.5
# Each point of a normalised kernel stands for at least this many rows,
_ROWS_PER_CORE = 15
# and its slowest mode must be spread over this many: (Σf²)²/Σf⁴.
_LEAST_PIECE = 50


@dataclass(frozen=True)
class Choice:
    """A kernel with its basis and moments, a penalty, and their held-out score."""

    kernel: Kernel
    basis: Basis
    data: Moments
    penalty: float
    score: float = -np.inf
    # log p. No score with this kernel is higher, at this penalty or at a larger one.
    bound: float = np.inf

    def beats(self, other: Choice) -> bool:
        return self.score > other.score + _GAIN

    @cached_property
    def mode(self) -> Array:
        """The coefficients of the slowest mode, as one column."""
        return slowest_modes(self.data, self.basis.gram, self.penalty, 1)[1]


def choose(
    sample: Sample,
    kernel: Kernel | None,
    penalty: float | None,
    n_modes: int,
    plateaus: bool = False,
    hint: Array | None = None,
) -> Choice:
    """Fill in whichever of the kernel and the penalty is None; the moments are of all rows.

    With ``plateaus``, normalised and lifted kernels compete with the Gaussian ones.
    ``hint`` is one more shape for the length scales, kept only if it reveals a barrier.
    """
    if penalty is not None:
        penalty = positive(penalty, "penalty", zero=True)
    if kernel is not None:
        as_kernel(kernel)._check(sample.X)
        kernel.cross_hessian(sample.X[:1])  # refuses a kernel whose functions have no gradient
        kernel = clone(kernel)
        if penalty is not None:
            basis = sample.basis(kernel)
            return Choice(kernel, basis, moments(basis, sample.X), penalty)
    if len(sample.distinct) < 2 * N_FOLDS:
        raise ValueError(
            f"Choosing a kernel or a penalty needs {2 * N_FOLDS} distinct rows, but X has only "
            f"{len(sample.distinct)} sample(s) that differ. Add rows, or give both."
        )
    search = _Search(sample, penalty, n_modes)
    if kernel is not None:
        return search.validate(kernel, final=True)
    best = search.best_kernel(plateaus, hint)
    return search.validate(best.kernel, final=True, near=best.penalty)


class _Search:
    def __init__(self, sample: Sample, penalty: float | None, n_modes: int) -> None:
        self.sample, self.penalty, self.n_modes = sample, penalty, n_modes
        self.missing = MissingRow(sample)
        # Far beyond what the rows can resolve; larger values are not told apart.
        self.ceiling = 100.0 * len(sample.X) * sample.spread**2
        # The slowest mode counts as much as all the others together.
        self.weights = np.r_[1.0, np.full(n_modes - 1, 1 / max(1, n_modes - 1))]

    def best_kernel(self, plateaus: bool, hint: Array | None) -> Choice:
        """The best Gaussian kernel: round, then shaped like the columns, then like the modes."""
        sample, d = self.sample, self.sample.X.shape[1]
        shapes = [np.full(d, sample.spread)]
        best = self._descend(np.ones(d))
        spreads = np.where(sample.spreads > 1e-8 * sample.spread, sample.spreads, np.inf)
        if sample.spreads.max() > 3 * spreads.min():
            shapes.append(spreads)
            other = self._descend(spreads)
            best = other if other.beats(best) else best
        if hint is not None and hint.max() > 3 * hint.min():
            other = self._descend(np.minimum(hint / hint.min(), _MOST_STRETCH))
            best = other if other.score > best.score + 0.5 else best
        for _ in range(3 if d > 1 and np.isfinite(best.score) else 0):
            shape, axes = self._shape_of_modes(best)
            if _distortion(best.kernel, shape, axes) < _LEAST_CHANGE:
                break
            other = self._descend(shape, axes)
            # The shape was learnt from the held-out rows too, which flatters it by about this.
            if other.score < best.score + np.sqrt(d / len(sample.distinct)):
                break
            best = other
        # On the line, the centres are dense enough for plain bumps to draw any step.
        if plateaus and d > 1 and sample.given is None and not sample.fourier:
            best = self._with_plateaus(best, shapes)
        return best

    def validate(self, kernel: Kernel, final: bool = False, near: float | None = None) -> Choice:
        """This kernel with its best penalty: on the pilot, or finely and on all rows.

        ``near`` is the best on the pilot, if that is known.
        """
        sample = self.sample
        basis = sample.basis(kernel)
        folds = sample.fold_moments(basis, sample.X if final else sample.pilot)
        data = pool(folds)
        splits = [(pool(folds[:i] + folds[i + 1 :]), fold) for i, fold in enumerate(folds)]
        probes = basis.values(self.missing.probes)

        def attempt(penalty: float) -> Choice:
            scores = self._score(splits, probes, basis.gram, penalty)
            return Choice(kernel, basis, data, penalty, *scores)

        if self.penalty is not None:
            return attempt(self.penalty)
        if near is not None and len(sample.pilot) == len(sample.X):
            best = attempt(near)
        else:
            best = _best_decade(attempt, np.trace(data.energy) / (np.trace(basis.gram) or 1.0))
        for penalty in best.penalty * 10 ** np.array([0.5, -0.5] if final else []):
            other = attempt(float(penalty))
            best = other if other.beats(best) else best
        return best

    def _score(
        self, splits: list[tuple[Moments, Moments]], probes: Array, gram: Array, penalty: float
    ) -> tuple[float, float]:
        """The score, and its bound."""

        def held_out(split: tuple[Moments, Moments]) -> Array:
            """This fold's part of the fitted ratios, the variances, and both kinds of energy."""
            train, test = split
            eigenvalues, a = slowest_modes(train, gram, penalty, self.n_modes)
            if len(eigenvalues) < self.n_modes:
                return np.full((4, self.n_modes), -np.inf)
            # About the training mean, so that a held-out cluster still counts as varying.
            offset = (test.total / test.n - train.total / train.n) @ a
            variance = test.n * (quadratic(test.covariance, a) + offset**2)
            seen, missing = quadratic(test.gradient, a), self.missing.energy(probes @ a)
            return np.array([1 / eigenvalues / len(splits), variance, seen, missing / len(splits)])

        # Threads are better spent on the folds than within so small an eigenproblem.
        parts = parallel_map(held_out, splits) if len(gram) > 64 else list(map(held_out, splits))
        fitted, variance, seen, missing = np.sum(parts, axis=0)
        if not (variance > 0).all():
            return -np.inf, np.inf
        p = np.minimum(fitted, self.ceiling)
        energy = np.maximum(seen + missing, variance / self.ceiling)
        q = variance / energy
        # q is too low by the missing row, and by about as much again for the noise in the mode.
        aim = q * (1 + np.minimum(2 * missing / energy, _MOST_SHORTFALL))
        scores = np.log(q / self.ceiling) - np.abs(np.log(p / aim))
        return float(self.weights @ scores), float(self.weights @ np.log(p / self.ceiling))

    def _descend(self, shape: Array, axes: Array | None = None) -> Choice:
        """The best multiple of the length scales ``shape``, halving from a nearly flat kernel."""
        sample = self.sample
        turned = sample.anchors - sample.origin
        turned = turned if axes is None else turned @ axes
        shape = shape * (np.linalg.norm(np.std(turned / shape, axis=0)) or sample.spread)
        spacing = _spacing(turned, shape)

        def attempt(multiple: float) -> Choice:
            kernel = _gaussian(multiple * shape)
            return self.validate(kernel if axes is None else Rotated(kernel, axes))

        multiple, misses = 2.0, 0
        best = attempt(multiple)
        while misses < 2 and multiple > max(spacing / 2, 1e-6):
            multiple /= 2
            other = attempt(multiple)
            if other.beats(best):
                best, misses = other, 0
            # Once no centre is redundant, a narrower kernel adds no functions either.
            elif other.score < best.score - _PLUNGE and len(other.basis.gram) == sample.size:
                break
            # Inside separate clusters the other modes may live on a much finer scale.
            elif np.isfinite(best.score) and not (self.n_modes > 1 and self._unresolved(best)):
                misses += 1
        return best

    def _with_plateaus(self, plain: Choice, shapes: list[Array]) -> Choice:
        """``plain``, or a normalised or lifted kernel that clearly beats it.

        A mode that steps across a long, thin barrier needs a narrow kernel, and there are too
        few centres for narrow bumps to stay flat on either side. Normalised bumps find the
        barrier, and a lifted kernel then follows it smoothly.
        """
        sample, n = self.sample, len(self.sample.distinct)
        most = min(sample.size, n // _ROWS_PER_CORE)
        few = min(most, max(120, 2 * sample.size // 5))
        if few < 4 * self.n_modes or not np.isfinite(plain.score) or self._unresolved(plain):
            return plain
        # The cores are fitted to the held-out rows too, and a sharp step has a noisy score.
        bar = replace(plain, score=plain.score + 0.1 + 5 / np.sqrt(n))
        trials = [self._sharpen(bar, few, shape, [1, 0.7, 0.5, 0.35]) for shape in shapes]
        i = max(range(len(shapes)), key=lambda i: [choice.score for choice in trials[i]])
        (best, guide), shape = trials[i], shapes[i]
        if best is not bar and self._unresolved(best):
            return best
        # Drawn roughly, a step can seem faster than a few of the smooth modes.
        modes = slowest_modes(guide.data, guide.basis.gram, guide.penalty, 4)[1]
        kernels = lifts(sample, cast(CenterBasis, guide.basis), modes, shape, guide.beats(plain))
        lifted = max(map(self.validate, kernels), key=lambda choice: choice.score, default=None)
        if lifted and lifted.beats(best):
            # A hole that only the lifted kernel finds may be chance.
            alone = best is bar and not self._same_mode(lifted, plain)
            if not (alone and self._unresolved(lifted)):
                return lifted
        if best is bar:
            return plain
        if few == most and len(sample.pilot) == len(sample.X):
            return best
        # Only now is it worth paying for all the centres and all the rows.
        best = self.validate(best.kernel, final=True)
        return self._sharpen(best, most, shape, [1.4, 1, 0.7], final=True)[0]

    def _sharpen(
        self, best: Choice, n_cores: int, shape: Array, multiples: list[float], final: bool = False
    ) -> tuple[Choice, Choice]:
        """Challenge ``best`` with normalised kernels, at these multiples of the cores' spacing.

        The winner is returned, and the best challenger.
        """
        cores = self.sample.cores(n_cores, shape)
        scales = _spacing(cores, shape) * shape
        tried = []
        for multiple in multiples:
            other = self.validate(Normalised(_gaussian(multiple * scales), cores), final)
            tried.append(other)
            if not other.beats(best):
                continue
            # Plain bumps can draw a small piece. Here it would be a chance hole in a tail.
            squares = self._slowest(other, self.sample.distinct) ** 2
            if squares.sum() ** 2 < _LEAST_PIECE * np.sum(squares**2):
                continue
            # On a step already found, a gain within the noise of its rows may be their luck.
            rows = self.sample.X if final else self.sample.pilot
            noise = steep_rows(self.sample, other.basis, other.mode, rows) ** -0.5
            if other.score > best.score + noise or not self._same_mode(other, best):
                best = other
            # A sharper step would only thread its way between the few rows on the barrier.
            if self._unresolved(other):
                break
        return best, max(tried, key=lambda trial: trial.score)

    def _same_mode(self, one: Choice, other: Choice) -> bool:
        f, g = (self._slowest(choice, self.sample.distinct) for choice in (one, other))
        return bool(abs(f @ g) > 0.9 * np.linalg.norm(f) * np.linalg.norm(g))

    def _slowest(self, choice: Choice, rows: Array) -> Array:
        """The slowest mode at these rows, centred."""
        values = choice.basis.apply(rows, choice.mode).ravel()
        return values - values.mean()

    def _unresolved(self, choice: Choice) -> bool:
        """Whether the slowest mode steps across a stretch with almost no rows."""
        n = len(self.sample.distinct)
        row_sets = self.sample.pilot, self.sample.X
        return all(cut_off(self._slowest(choice, rows), n) for rows in row_sets)

    def _shape_of_modes(self, choice: Choice) -> tuple[Array, Array]:
        """Length scales and axes from Σⱼ E ∇fⱼ∇fⱼᵀ/νⱼ³: short where the slow modes vary."""
        eigenvalues, a = slowest_modes(choice.data, choice.basis.gram, choice.penalty, self.n_modes)
        gradients = choice.basis.apply_gradient(self.sample.distinct[:2000], a)
        gradients *= self.sample.spread * (eigenvalues[0] / eigenvalues)[:, None] ** 1.5
        flat = gradients.reshape(-1, gradients.shape[2])
        strengths, axes = np.linalg.eigh(flat.T @ flat)
        shape = 1 / np.sqrt(np.maximum(strengths / strengths[-1], _MOST_STRETCH**-2))
        return shape[::-1], axes[:, ::-1]


def _best_decade(attempt: Callable[[float], Choice], unit: float) -> Choice:
    """The best of the penalties, going down from the largest whose bound lets it win."""
    penalties = [float(unit * 10**decade) for decade in _DECADES]
    tried = {_USUAL: attempt(penalties[_USUAL])}
    top = _USUAL
    while top > 0 and tried[top].bound > max(choice.score for choice in tried.values()):
        top -= 1
        tried[top] = attempt(penalties[top])
    best = tried[top]
    for i in range(top + 1, len(penalties)):
        other = tried[i] if i in tried else attempt(penalties[i])
        if other.beats(best):
            best = other
        elif np.isfinite(best.score) and (
            other.penalty < best.penalty / 50 or other.score < best.score - _PLUNGE
        ):
            break
    return best


def _distortion(kernel: Kernel, shape: Array, axes: Array) -> float:
    """How unequally a Gaussian kernel must be stretched to take this shape along these axes."""
    gaussian, turned, _, _ = unwrap(kernel, (axes * shape).T, axes)
    return float(np.linalg.cond(turned * cast(Gaussian, gaussian)._inverse_scale(len(shape))))


def _gaussian(scales: Array) -> Gaussian:
    return Gaussian(float(scales[0]) if np.all(scales == scales[0]) else scales)


def _spacing(points: Array, scales: Array) -> float:
    """The median distance from a point to the nearest other, in these units."""
    gaps = Gaussian(scales).squared_distances(points, points)
    return float(np.sqrt(np.median(np.where(gaps > 0, gaps, 1.0).min(axis=1))))
