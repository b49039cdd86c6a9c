"""Run independent pieces of work on the threads that BLAS would have used."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller sees it)
from threadpoolctl import LibController, ThreadpoolController

# Up to this size, BLAS's threads save less in a factorisation than they cost the next pool.
_MOST_SERIAL = 1400

# BLAS's thread count is global: the first to enter lowers it, and the last to leave restores it.
_LOWERING = threading.Lock()
_holders: list[list[int]] = []  # for each of them, the counts to restore
_POOL_RUNNING = threading.Lock()


@cache
def _blas() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _counts() -> list[int]:
    return _holders[0] if _holders else [library.num_threads for library in _blas()]


def thread_count() -> int:
    """BLAS's thread count, which follows ``OMP_NUM_THREADS``, threadpoolctl and joblib."""
    if _POOL_RUNNING.locked():
        return 1
    with _LOWERING:
        return min(_counts() or [os.cpu_count() or 1])


@contextmanager
def serial_blas(size: int = 0) -> Iterator[None]:
    """Keep BLAS on one thread, and leave the others to :func:`parallel_map`.

    After any call that they share, OpenBLAS's threads spin for a tenth of a second, and halve
    the speed of a pool. So short calls between pools are best made on one thread too. If the
    matrices to factorise have a large ``size``, BLAS keeps its threads.
    """
    if size > _MOST_SERIAL:
        yield
        return
    with _LOWERING:
        _holders.append(_counts())
        for library in _blas():
            library.set_num_threads(1)
    try:
        yield
    finally:
        with _LOWERING:
            counts = _holders.pop()
            for library, count in zip(_blas(), counts, strict=True):
                library.set_num_threads(1 if _holders else count)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """``[function(item) for item in items]``, for a function that releases the GIL.

    BLAS runs on one thread meanwhile. An exception or Ctrl-C cancels the items not yet begun.
    """
    n_threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if n_threads == 1 or not _POOL_RUNNING.acquire(blocking=False):
        return [function(item) for item in items]
    try:
        with serial_blas():
            return _share(function, items, n_threads)
    finally:
        _POOL_RUNNING.release()


def _share[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """The caller takes items too. An executor would cost twice as much to start and to wait for."""
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = function(item)
            except Exception as error:
                errors[index] = error

    others = []
    try:
        for _ in range(n_threads - 1):
            (thread := threading.Thread(target=work, context=copy_context())).start()
            others.append(thread)
        work()
    finally:
        waiting.clear()
        for thread in others:
            thread.join()
    if errors:
        raise errors[min(errors)]  # the one that a single thread would have met
    return [results[index] for index in range(len(items))]


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` that cover ``range(n)``."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
