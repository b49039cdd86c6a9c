"""lab uses the threads that BLAS is allowed, and no more."""

import threading

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lab._threads import parallel_map, serial_blas, thread_count


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_workers_share_the_cores(monkeypatch):
    for library in "OMP", "OPENBLAS", "MKL":
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)
    counts = joblib.Parallel(n_jobs=2)(joblib.delayed(thread_count)() for _ in range(2))
    assert max(counts) <= max(1, joblib.cpu_count() // 2)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_pools_do_not_multiply(n_threads):
    def inner(_):
        return threading.get_ident(), max(thread_count(), *blas_threads())

    with threadpool_limits(n_threads):
        seen = parallel_map(lambda _: parallel_map(inner, range(4)), range(4))
    threads, blas = zip(*(pair for row in seen for pair in row), strict=True)
    assert len(set(threads)) <= n_threads
    assert set(blas) == {1}


def test_an_exception_restores_the_thread_count():
    with threadpool_limits(2):
        before = thread_count()
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda i: 1 / i, range(4))
        assert thread_count() == before


def test_the_first_item_to_fail_is_reported_and_later_ones_are_not_begun():
    begun, second_failed = [], threading.Event()

    def fail(item):
        begun.append(item)
        if item == 0:
            second_failed.wait(0.5)
        second_failed.set()
        raise KeyError(item)

    with threadpool_limits(2), pytest.raises(KeyError, match="0"):
        parallel_map(fail, range(100))
    assert len(begun) <= 2


def test_threads_keep_the_order_of_items_and_the_callers_error_state():
    with threadpool_limits(2), np.errstate(divide="ignore"):
        results = parallel_map(lambda i: (i, np.log(np.zeros(10**4)).max()), range(200))
    assert results == [(i, -np.inf) for i in range(200)]


def test_serial_stretches_that_overlap_restore_blas_when_the_last_ends():
    with threadpool_limits(2):
        before, first, second = blas_threads(), serial_blas(), serial_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert (blas_threads(), thread_count()) == ({1}, min(before))
        second.__exit__(None, None, None)
        assert blas_threads() == before
