"""Spreading work that releases the GIL over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

THREADS_VARIABLE = "GRASP_THREADS"
# Fewer rows are done before another thread has woken; a quick one takes some microseconds.
_LEAST_ROWS, LEAST_QUICK_ROWS = 4, 32


def cores() -> int:
    """The cores that this process may use."""
    if (given := os.environ.get(THREADS_VARIABLE, "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_slices(
    work: Callable[[int, slice], None], rows: int, threads: int, least_rows: int = _LEAST_ROWS
) -> None:
    """Call `work(thread, some_rows)` in parallel so that each row is covered once."""
    threads = max(min(threads, rows // least_rows), 1)
    shares = [slice(rows * i // threads, rows * (i + 1) // threads) for i in range(threads)]
    others = [_pool(os.getpid()).submit(work, i, shares[i]) for i in range(1, threads)]
    work(0, shares[0])
    for other in others:
        other.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix=f"grasp-{process}")
