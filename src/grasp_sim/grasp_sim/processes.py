"""Spreading work that holds the GIL over processes. They keep no state, so one may die."""

import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

import numpy as np
from loky import get_reusable_executor
from numpy.typing import NDArray

from grasp_core.errors import GraspError

_TRIES = 3
_IDLE_S = 60  # also how long a worker outlives a parent that was killed
_Rows = TypeVar("_Rows", bound=NDArray[Any])


def in_processes(work: Callable[[Any], _Rows], rows: NDArray[Any], processes: int) -> _Rows:
    """`work(rows)`, a slice in each process. A dead worker is replaced and the job done again."""
    if min(processes, len(rows)) < 2:
        return work(rows)
    for _ in range(_TRIES):
        pool = get_reusable_executor(processes, timeout=_IDLE_S, initializer=_leave_ctrl_c)
        try:
            parts = pool.map(work, np.array_split(rows, min(processes, len(rows))))
            result: _Rows = np.concatenate(list(parts))
        except BrokenExecutor:
            continue
        return result
    raise GraspError(f"a worker process died {_TRIES} times in a row; is memory running out?")


def _leave_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
