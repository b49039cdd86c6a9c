"""The order in which a stochastic method visits the rows."""

from collections.abc import Iterator
from itertools import count, repeat
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lab._checks import Array
from lab._memory import require_memory

Sampling = Literal["replacement", "shuffle", "cyclic"]
Rows = NDArray[np.int64]

# Rows are drawn about this many at a time, to spread the cost of a call.
_PIECE = 4096
_GOLDEN = (5**0.5 - 1) / 2


class RowStream:
    """Endless sequences of rows, one for each path, that do not depend on how they are taken.

    With weights, row i comes up in proportion to its weight. A pass is then a systematic
    sample of n rows, which holds row i either ⌊nwᵢ⌋ or ⌈nwᵢ⌉ times.
    """

    def __init__(
        self,
        n: int,
        sampling: Sampling,
        rng: np.random.Generator,
        n_paths: int = 1,
        weights: Array | None = None,
    ) -> None:
        if not isinstance(sampling, str) or sampling not in ("replacement", "shuffle", "cyclic"):
            raise ValueError(
                f'sampling must be "replacement", "shuffle" or "cyclic", not {sampling!r}.'
            )
        self.n, self.n_paths, self.rng = n, n_paths, rng
        self.edges = None
        if weights is not None and np.ptp(weights) > 1e-12 * weights.max():
            self.edges = np.cumsum(weights)[:-1] / weights.sum()
        self.pieces = self._draws() if sampling == "replacement" else self._passes(sampling)
        self.ready: Rows = np.empty((n_paths, 0), dtype=np.int64)

    def take(self, size: int) -> Rows:
        """The next rows, of shape (n_paths, size), which the caller may overwrite."""
        pieces, held = [self.ready], self.ready.shape[1]
        while held < size:
            pieces.append(next(self.pieces))
            held += pieces[-1].shape[1]
        used = pieces[-1].shape[1] - (held - size)
        self.ready = pieces[-1][:, used:]
        return np.concatenate([*pieces[:-1], pieces[-1][:, :used]], axis=1)

    def _draws(self) -> Iterator[Rows]:
        shape = self.n_paths, 1 + _PIECE // self.n_paths
        while True:
            if self.edges is None:
                yield self.rng.integers(self.n, size=shape)
            else:
                yield np.searchsorted(self.edges, self.rng.random(shape))

    def _passes(self, sampling: Sampling) -> Iterator[Rows]:
        n, n_paths = self.n, self.n_paths
        require_memory(
            2 * n * n_paths,
            f"Ordering {n:,} rows for {n_paths:,} paths",
            'Use sampling="replacement".',
        )
        n_passes = 1 + _PIECE // (n * n_paths)
        if sampling == "cyclic" and self.edges is None:
            yield from repeat(np.tile(np.arange(n), (n_paths, n_passes)))
        for first in count(0, n_passes):
            rows = np.arange(n)
            if self.edges is not None:
                # Multiples of the golden ratio spread evenly, so the rounding of nwᵢ averages out.
                origin = 0.5 if sampling == "cyclic" else self.rng.random()
                shifts = (origin + _GOLDEN * np.arange(first, first + n_passes)[:, None]) % 1
                rows = np.searchsorted(self.edges, (rows + shifts) / n)
            rows = np.broadcast_to(rows, (n_paths, n_passes, n)).copy()
            if sampling == "shuffle":
                self.rng.permuted(rows, axis=-1, out=rows)
            yield rows.reshape(n_paths, -1)
