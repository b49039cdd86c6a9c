"""The largest eigenvalues of a symmetric operator, by Lanczos's method on a block of vectors.

A block of b vectors shares each pass over the operator's numbers, and sees b directions of every
eigenspace. So an eigenvalue that shows fewer than b times has no hidden copy.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dgeqrf, dgesvd, dorgqr

from lab._checks import Array
from lab._memory import require_memory
from lab._threads import serial_blas

_WIDTH = 4
# A pair is found once its residual is below this part of its eigenvalue.
_TOLERANCE = 1e-12
# Eigenvalues that are closer than this many such residuals may be copies of one another.
_COPIES = 1e3


def largest_pairs(
    multiply: Callable[[Array], Array], n: int, k: int, budget: int
) -> tuple[Array, Array] | None:
    """The top k eigenvalues, descending, and their vectors as columns.

    ``multiply`` applies the operator to each row of a (4, n) array. None comes back if n is too
    small for the method, or if a run does not end within ``budget`` rows.
    """
    rng, b = np.random.default_rng(0), _WIDTH
    while 2 * _room(k, b) <= n:
        require_memory(2 * n * _room(k, b), f"Finding {k:,} eigenvectors", "Ask for fewer.")
        with serial_blas():
            found = _iterate(multiply, rng.standard_normal((b, n)), k, budget // b)
        if found is None:
            break
        values = found[0]
        # Further copies of the last value would change nothing.
        spreads = (values[: 1 - b] - values[b - 1 :])[:-1]
        if (spreads > _COPIES * _allowed(values)[: len(spreads)]).all():
            return found
        b *= 2
    return None


def _room(k: int, b: int) -> int:
    """The most vectors that a run holds."""
    return 3 * k + 10 * b + 80


def _allowed(values: Array) -> Array:
    return _TOLERANCE * np.abs(values) + np.finfo(float).eps * np.abs(values).max()


def _iterate(
    multiply: Callable[[Array], Array], start: Array, k: int, n_steps: int
) -> tuple[Array, Array] | None:
    (b, n), room = start.shape, _room(k, len(start))
    # In the first m rows of the basis the operator is T, of which the lower half is filled.
    basis, T, m, due = np.empty((room, n)), np.zeros((room, room)), 0, k + 6 * b
    basis[:b] = _orthonormalise(start, basis[:0])[0]
    for _ in range(n_steps):
        last, new, m = slice(m, m + b), slice(m + b, m + 2 * b), m + b
        images = np.vstack([multiply(rows) for rows in basis[last].reshape(-1, _WIDTH, n)])
        recent = basis[max(m - 2 * b, 0) : m]
        overlaps = images @ recent.T
        images -= overlaps @ recent
        basis[new], coupling = _orthonormalise(images, basis[:m])
        T[last, last], T[new, last] = overlaps[:, -b:], coupling
        full = m + 2 * b > room
        if m < due and not full:
            continue
        values, rotation = np.linalg.eigh(T[:m, :m])
        values, rotation = values[::-1], rotation[:, ::-1].copy()
        residuals = coupling @ rotation[last]
        excess = np.max(np.linalg.norm(residuals, axis=0)[:k] / _allowed(values)[:k])
        if excess <= 1:
            return values[:k], (rotation[:, :k].T @ basis[:m]).T
        if full:  # go on from the better half
            kept = m // 2
            basis[:kept], basis[kept : kept + b] = rotation[:, :kept].T @ basis[:m], basis[new]
            T[:], m = 0.0, kept
            T[range(m), range(m)], T[m : m + b, :m] = values[:m], residuals[:, :m]
        # A step gains about a digit at best, and a look at T can cost more than a step.
        due = m + int(max(b, m / 16) * np.log10(excess))
    return None


def _orthonormalise(rows: Array, basis: Array) -> tuple[Array, Array]:
    """Orthonormal rows Q, orthogonal to the basis, and R with rows = RᵀQ up to the basis."""
    R = np.eye(len(rows))
    for _ in range(20):
        overlaps = rows @ basis.T
        rows -= overlaps @ basis
        # SciPy's qr and svdvals spend longer on their checks than on a small block.
        packed, tau, *_ = dgeqrf(rows.T, overwrite_a=True)
        factor = np.triu(packed[: len(R)])
        rows, R = dorgqr(packed, tau, overwrite_a=True)[0].T, factor @ R
        sizes = dgesvd(factor, compute_uv=False)[1]
        # If much of a row was lost, what is left carries the rounding of the whole.
        if sizes[-1] > max(np.linalg.norm(overlaps), sizes[0] / 100):
            return rows, R
    raise FloatingPointError("Lanczos's method broke down: the operator's values are not finite.")
