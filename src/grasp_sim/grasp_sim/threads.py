"""Spreading work that releases the GIL over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

THREADS_VARIABLE = "GRASP_THREADS"
_LEAST_SHARE_US = 200  # less work is done before another thread has woken


def cores() -> int:
    """The cores that this process may use."""
    if (given := os.environ.get(THREADS_VARIABLE, "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_slices(
    work: Callable[[int, slice], None], rows: int, threads: int, row_us: float = 50
) -> None:
    """Call `work(thread, some_rows)` in parallel so that each row is covered once.

    `row_us` is roughly how many microseconds a row takes.
    """
    threads = max(min(threads, int(rows * row_us / _LEAST_SHARE_US)), 1)
    shares = [slice(rows * i // threads, rows * (i + 1) // threads) for i in range(threads)]
    others = [_pool(os.getpid()).submit(work, i, shares[i]) for i in range(1, threads)]
    work(0, shares[0])
    for other in others:
        other.result()


def by_rows(
    function: Callable[..., NDArray[Any]], *columns: NDArray[Any], threads: int, row_us: float
) -> NDArray[Any]:
    """`function(*columns)` in parallel, where a row of the result needs only its own rows."""
    parts: dict[int, NDArray[Any]] = {}

    def work(thread: int, rows: slice) -> None:
        parts[thread] = function(*(each[rows] for each in columns))

    in_slices(work, len(columns[0]), threads, row_us)
    return np.concatenate([parts[i] for i in sorted(parts)]) if len(parts) > 1 else parts[0]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix=f"grasp-{process}")
