"""Move several chains side by side, in rounds short enough for Ctrl-C and a progress bar."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from lab._checks import Array, Seed, as_finite, count
from lab._memory import require_memory
from lab._progress import progress_bar
from lab._threads import blocks, parallel_map

DEFAULT_WARMUP = 1000
_BLOCK_NUMBERS = 2**16  # random numbers drawn at a time: they stay in the processor's cache
_MARGIN = 32
_ROUND_SECONDS = 0.2
_THREAD_SECONDS = 1e-3  # a shorter round does not repay starting the threads
_CALL_SECONDS = 1e-4  # about what a chain spends on a round of no steps
_QUIET_SECONDS = 3.0  # no progress bar appears before this


class Chain(Protocol):
    """One chain. Its path must not depend on how its steps are cut into blocks."""

    compiled: bool
    numbers_per_step: int

    def advance(self, n_steps: int, done: int, thin: int, out: Array) -> None:
        """Take steps ``done + 1`` to ``done + n_steps`` of a stage; step k·thin is out[k − 1]."""


@dataclass(frozen=True)
class Plan:
    """The checked arguments that all samplers share."""

    starts: Array
    n_draws: int
    n_warmup: int
    thin: int
    progress: bool

    @property
    def n_steps(self) -> int:
        return self.n_draws * self.thin


def as_starts(x0: ArrayLike, n_chains: int) -> Array:
    """One start for each chain, as a read-only array of shape (n_chains, d)."""
    n_chains = count(n_chains, "n_chains")
    starts = np.atleast_1d(as_finite(x0, "x0"))
    if starts.size == 0 or starts.shape[:-1] not in ((), (n_chains,)):
        raise ValueError(
            f"x0 has shape {starts.shape} and n_chains is {n_chains}. Give one start for all "
            "chains, of shape (d,), or one for each, of shape (n_chains, d)."
        )
    return np.broadcast_to(starts, (n_chains, starts.shape[-1]))


def make_plan(
    starts: Array,
    n_draws: int,
    n_warmup: int | None,
    thin: int,
    progress: bool,
    default_warmup: int = DEFAULT_WARMUP,
) -> Plan:
    n_draws, thin = count(n_draws, "n_draws"), count(thin, "thin")
    n_warmup = default_warmup if n_warmup is None else count(n_warmup, "n_warmup", 0)
    n_chains, d = starts.shape
    require_memory(
        (n_chains * d + 1) * n_draws,
        f"Keeping {n_draws:,} draws of {d:,} numbers from each of {n_chains:,} chains",
        "Lower n_draws, and raise thin to run as long.",
    )
    return Plan(starts, n_draws, n_warmup, thin, progress)


def workspace(*shape: int) -> Array:
    """Zeros with a margin, since threads that write to one cache line slow each other down."""
    return np.zeros(math.prod(shape) + 2 * _MARGIN)[_MARGIN:-_MARGIN].reshape(shape)


def streams(rng: Seed, n_chains: int) -> list[list[np.random.Generator]]:
    """Two generators for each chain: one for its normal noise, one for its other choices."""
    entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()
    seeds = partial(np.random.SeedSequence, entropy)
    return [
        [np.random.Generator(np.random.SFC64(seeds(spawn_key=(chain, use)))) for use in (0, 1)]
        for chain in range(n_chains)
    ]


class Runner:
    def __init__(self, chains: Sequence[Chain], bar: Any) -> None:
        self._chains, self._bar = chains, bar
        self._round = 1
        self._step_seconds = 0.0
        # Ctrl-C is also heard between chains. With many of them, short rounds are all overhead.
        self._round_seconds = _ROUND_SECONDS * max(1, len(chains) / 4)
        self._block = max(1, _BLOCK_NUMBERS // chains[0].numbers_per_step)

    def discard(self, n_steps: int) -> None:
        self.keep(n_steps, n_steps + 1, 0)

    def keep(self, n_steps: int, thin: int, width: int) -> Array:
        """The first ``width`` numbers of every ``thin``-th state: (chain, draw, width)."""
        out = np.empty((len(self._chains), n_steps // thin, width))
        done = 0
        while done < n_steps:
            length = min(self._round, n_steps - done)
            start = time.perf_counter()
            self._run_round(length, done, thin, out)
            seconds = max(time.perf_counter() - start, 1e-7)
            self._step_seconds = (seconds - len(self._chains) * _CALL_SECONDS) / length
            affordable = int(self._round_seconds / seconds * length)
            self._round = max(1, min(64 * self._round, affordable))
            self._bar.update(length)
            done += length
        return out

    def _run_round(self, length: int, done: int, thin: int, out: Array) -> None:
        def run(index: int) -> None:
            for block in blocks(length, self._block):
                n_steps = block.stop - block.start
                self._chains[index].advance(n_steps, done + block.start, thin, out[index])

        indices = range(len(self._chains))
        if self._chains[0].compiled and length * self._step_seconds > _THREAD_SECONDS:
            parallel_map(run, indices)
        else:
            for index in indices:
                run(index)


@contextmanager
def running(chains: Sequence[Chain], plan: Plan) -> Iterator[Runner]:
    total = plan.n_warmup + plan.n_steps
    with progress_bar(total, plan.progress, unit="step", delay=_QUIET_SECONDS) as bar:
        yield Runner(chains, bar)


def probing() -> np.errstate:
    """Silence NumPy: samplers try points outside the support, and judge the results themselves."""
    return np.errstate(divide="ignore", invalid="ignore", over="ignore")


def divergence(chain: int, step: int, step_size: float, advice: str = "") -> FloatingPointError:
    return FloatingPointError(
        f"Chain {chain} diverged at step {step:,} (warm-up included), with step size "
        f"{step_size:.3g}. Use a smaller step_size{advice}."
    )
