"""Empty stretches of a sample, where a function can change at no cost in energy."""

import warnings

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
lazy from sklearn.neighbors import NearestNeighbors

from lab._checks import Array
from lab.laplacian._bases import Basis
from lab.laplacian._sample import Sample

# The share of a function's variance that one empty step between its values may carry. Between
# two equal modes it is passed when fewer than about ten rows lie on the barrier.
_LARGEST_STEP = 1 / 16
# A hole may be chance if its radius is no more than the reach of this many rows at its edge.
_NEIGHBOURS = 12
# A hole less likely than this is real. Even a tiny charge would outweigh the energy of a plateau.
_REAL_HOLE = 0.01
# A step can be much narrower than the hole that it crosses, so slopes are measured in pieces.
_MOST_PIECES = 8
# A gap that rests on k rows has a relative error of about 1/√k. A sample that has too many on a
# barrier by chance, and so a constant that is too low, must still fall short of this number.
_ENOUGH_ROWS = 75


class UnresolvedGapWarning(UserWarning):
    """The sample shows a barrier, or a long tail, but has too few rows there to measure it.

    Examples
    --------
    >>> from lab.laplacian import poincare_constant
    >>> X = np.random.default_rng(0).normal([-10.0] * 100 + [10.0] * 100, 0.1)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     poincare_constant(X, rng=0) > 1e5
    True
    >>> caught[0].category.__name__
    'UnresolvedGapWarning'
    """


def cut_off(values: Array, n_distinct: int) -> float:
    """The smaller share, if the values fall into two groups with almost nothing between; else 0."""
    share = np.arange(1, len(values)) / len(values)
    steps = share * (1 - share) * np.diff(np.sort(values)) ** 2
    # A small sample has wide steps everywhere.
    if steps.max() <= min(max(8 / n_distinct, _LARGEST_STEP), 0.6) * values.var():
        return 0.0
    return float(0.5 - abs(0.5 - share[steps.argmax()]))


def follows_split_column(sample: Sample, values: Array) -> bool:
    """Whether these values on the pilot follow a column that is :func:`cut_off`, such as a flag.

    A fitted mode fades in the tails of the other columns, and those rows hide its own step.
    """
    covariances = (values - values.mean()) @ (sample.pilot - sample.origin) / len(values)
    close = np.abs(covariances) > 0.9 * values.std() * sample.spreads
    columns = np.flatnonzero(close & (sample.spreads > 0))
    n = len(sample.distinct)
    return any(cut_off(sample.pilot[:, j], n) and cut_off(sample.X[:, j], n) for j in columns)


def warn_unresolved(gap: float) -> None:
    """Tell the caller of ``fit`` not to trust the first eigenvalue."""
    warnings.warn(
        "The spectral gap is below what this sample resolves: almost no rows lie between two of "
        f"its parts. The estimate {gap:.3g}, and the Poincaré constant, may be wrong by orders "
        "of magnitude. Draw more rows, or study each part alone.",
        UnresolvedGapWarning,
        stacklevel=3,
    )


def steep_rows(sample: Sample, basis: Basis, mode: Array, rows: Array) -> float:
    """How many distinct rows carry the mode's energy: (Σe)²/Σe², if each carries e."""
    slopes = basis.apply_gradient(rows, mode)[:, 0] * sample.spread
    energies = np.bincount(sample.groups(rows), np.sum(slopes**2, axis=1))
    return float(energies.sum() ** 2 / (energies @ energies)) if energies.any() else 1.0


def few_steep_rows(sample: Sample, basis: Basis, mode: Array, gap: float) -> float:
    """The number of :func:`steep_rows`, if they are too few to measure the gap; else 0."""
    # Near the largest variance, the constant is that of a linear function, which all rows measure.
    if gap * np.linalg.norm(sample.pilot - sample.origin, 2) ** 2 > len(sample.pilot) / 1.5:
        return 0.0
    # In a small sample, every function rests on few rows.
    enough = min(_ENOUGH_ROWS, len(sample.distinct) / 3)
    count = steep_rows(sample, basis, mode, sample.pilot)
    if count < enough and len(sample.X) > len(sample.pilot):
        count = steep_rows(sample, basis, mode, sample.X)
    return count if count < enough else 0.0


def warn_few_rows(gap: float, n_rows: float) -> None:
    """Tell the caller of ``fit`` how little the first eigenvalue rests on."""
    warnings.warn(
        f"The spectral gap rests on only about {n_rows:.0f} distinct row(s): those on a barrier, "
        f"or in a tail, where the slowest mode is steep. By chance alone the estimate {gap:.3g}, "
        f"and the Poincaré constant, may be wrong by a factor of {np.exp(3 / np.sqrt(n_rows)):.1f}"
        f" or more. Draw at least {np.ceil(2 * _ENOUGH_ROWS / n_rows):.0f} times as many rows.",
        UnresolvedGapWarning,
        stacklevel=3,
    )


class MissingRow:
    """The energy of one more row, had it fallen where a function is steepest.

    Chance leaves holes in a sample, above all in its tails and on its barriers. A function that
    steps across one has no energy on the held-out rows either, so validation alone would take
    the hole for a real gap. A hole far wider than the spacing of the rows beside it is real.
    """

    def __init__(self, sample: Sample) -> None:
        def standard(points: Array) -> Array:
            return (points - sample.origin) / sample.spread

        rows = standard(sample.distinct)
        outermost = np.argsort(np.sum(rows**2, axis=1))[-30:]
        spread_out = sample.anchors[:: 1 + len(sample.anchors) // 400]
        nodes = np.vstack([spread_out, sample.distinct[:30], sample.distinct[outermost]])

        # A spanning tree crosses every hole where it is narrowest.
        distances = np.maximum(pdist(standard(nodes)), 1e-3)
        tree = minimum_spanning_tree(np.triu(squareform(distances))).tocoo()
        neighbours = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(rows))).fit(rows)
        starts, chords = nodes[tree.row], nodes[tree.col] - nodes[tree.row]
        along = np.vstack([standard(starts + share * chords) for share in (0.5, 0.25, 0.75)])
        radii, nearest = (found.reshape(3, -1) for found in neighbours.kneighbors(along, 1))
        # Both rims count, since one side of a barrier may be much the denser.
        spacings = neighbours.kneighbors(rows[nearest[1:].ravel()])[0][:, -1].reshape(2, -1)
        chance = np.exp(-((radii[0] / np.maximum(spacings.mean(axis=0), 1e-12)) ** 4))
        chance[chance < _REAL_HOLE] = 0.0

        # The probes walk along each edge in turn. The jump to the next edge has no weight.
        pieces = np.minimum(np.round(2.1 * tree.data / np.median(tree.data)), _MOST_PIECES)
        pieces = np.maximum(pieces, 1)
        edge, step = np.nonzero(np.arange(_MOST_PIECES + 1) <= pieces[:, None])
        self.probes = starts[edge] + (step / pieces[edge])[:, None] * chords[edge]
        copies = len(sample.pilot) / len(rows)
        weights = copies * chance * (pieces / (sample.spread * tree.data)) ** 2
        self._weights = np.where(step > 0, weights[edge], 0.0)[1:, None]

    def energy(self, values: Array) -> Array:
        """For each column of values at the probes, the most that one row would add to Σ‖∇f‖²."""
        return np.max(self._weights * np.diff(values, axis=0) ** 2, axis=0)
