"""Rounded measurements, whose equal rows are separate draws and not copies of one."""

import numpy as np

from lab._checks import Array

# A column with fewer values holds categories or counts, and its gaps may be real.
_FEWEST_LEVELS = 12


def rounding_steps(X: Array) -> Array:
    """The step to which each column was rounded; all 0 if rounding cannot explain equal rows."""
    steps = np.zeros(X.shape[1])
    for j, column in enumerate(X.T):
        gaps = np.diff(np.unique(column))
        if len(gaps) + 1 >= _FEWEST_LEVELS:
            if np.median(gaps) > 1.01 * gaps.min():
                return np.zeros(X.shape[1])
            steps[j] = gaps.min()
    return steps


def unrounded(X: Array, steps: Array, rng: np.random.Generator) -> Array:
    """The rows, sorted, with each value drawn afresh from the cell that it was rounded in."""
    rows = X[np.lexsort(X.T)]
    for column, step in zip(rows.T, steps, strict=True):
        column += rng.uniform(-step / 2, step / 2, len(rows))
    return rows
