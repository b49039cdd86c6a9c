"""Assemble kernel matrices, and products with them, from tiles that fit in the cache."""

from collections.abc import Callable

import numpy as np

from lab._checks import Array
from lab._threads import blocks, parallel_map

Block = Callable[[Array, Array], Array]


def _side(d: int) -> int:
    # No power of two, whose transpose thrashes the cache. Wide points need larger tiles,
    # to spread the cost of reading them.
    return 248 if d <= 48 else 760


def _grid(X: Array, Y: Array) -> tuple[list[slice], list[slice]]:
    side = _side(X.shape[1])
    # A thin matrix gets long tiles, up to a bound on the points that one tile copies.
    longest = max(side, 2**19 // X.shape[1])
    height = min(longest, side**2 // max(1, min(len(Y), side)))
    width = min(longest, side**2 // max(1, min(len(X), side)))
    return blocks(len(X), height), blocks(len(Y), width)


def cross(block: Block, X: Array, Y: Array) -> Array:
    """k(X, Y)."""
    strips, columns = _grid(X, Y)
    if len(strips) == len(columns) == 1:
        return block(X, Y)
    matrix = np.empty((len(X), len(Y)))

    def fill(rows: slice) -> None:
        for part in columns:
            matrix[rows, part] = block(X[rows], Y[part])

    parallel_map(fill, strips)
    return matrix


def gram(block: Block, X: Array) -> Array:
    """k(X, X), computed on one triangle and mirrored."""
    if len(X) <= _side(X.shape[1]):
        return block(X, X)
    matrix = np.empty((len(X), len(X)))
    _fill_upper(block, X, matrix, mirror=True)
    return matrix


def packed_gram(block: Block, X: Array, shift: Array) -> Array:
    """The lower triangle of k(X, X) + diag(shift), in LAPACK's rectangular full packed form.

    The first half of the rows of the upper triangle make a trapezoid. What is left of that
    triangle is transposed into the trapezoid's empty corner, so n(n + 1)/2 numbers suffice.
    """
    n = len(X)
    half, odd = (n + 1) // 2, n % 2
    packed = np.empty((half, n + 1 - odd))
    for start, piece in (0, packed[:, 1 - odd :]), (half, packed[odd:, : n - half].T):
        _fill_upper(block, X[start:], piece, mirror=False)
        diagonal = np.arange(len(piece))
        piece[diagonal, diagonal] += shift[start + diagonal]
    return packed.reshape(-1)


def _fill_upper(block: Block, X: Array, matrix: Array, mirror: bool) -> None:
    """Write k(xᵢ, xⱼ) for j ≥ i in each row of ``matrix``; for j < i too with ``mirror``."""
    side = _side(X.shape[1])

    def fill(rows: slice) -> None:
        points = X[rows]
        wanted = mirror or ~np.tri(len(points), k=-1, dtype=bool)
        np.copyto(matrix[rows, rows], block(points, points), where=wanted)
        for start in range(rows.stop, len(X), side):
            part = slice(start, start + side)
            matrix[rows, part] = tile = block(points, X[part])
            if mirror:
                matrix[part, rows] = tile.T

    parallel_map(fill, blocks(len(matrix), side))


def apply(block: Block, X: Array, Y: Array, coefficients: Array) -> Array:
    """k(X, Y) @ coefficients, holding one tile per thread."""
    strips, columns = _grid(X, Y)
    if len(strips) == len(columns) == 1:
        return block(X, Y) @ coefficients
    result = np.zeros((len(X), *coefficients.shape[1:]))

    def add(rows: slice) -> None:
        for part in columns:
            result[rows] += block(X[rows], Y[part]) @ coefficients[part]

    parallel_map(add, strips)
    return result
