"""Memory: how much a job may take, and allocator tuning for large short-lived arrays."""

import ctypes
import platform
from contextlib import suppress
from pathlib import Path

import psutil

from grasp_core.errors import GraspError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. Fresh pages from the kernel cost more than a copy does."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def require_memory(needed_bytes: int, advice: str) -> None:
    """Refuse a job that would not fit in the machine, its container or its cluster allocation."""
    free = psutil.virtual_memory().available
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for each in (group, *group.parents):
            with suppress(OSError, ValueError):  # no limit reads "max"
                limit = int(Path("/sys/fs/cgroup", each, "memory.max").read_text())
                free = min(free, limit - psutil.Process().memory_info().rss)
    if needed_bytes > free:
        raise GraspError(
            f"this needs {needed_bytes / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB are free; "
            + advice
        )
