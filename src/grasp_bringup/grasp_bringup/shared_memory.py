"""Frees the shared memory of camera drivers that have crashed."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

_FRAMES_BYTES = 2**25  # the segment_size of our profiles for frames
_NEW_S = 0.5  # a segment's owner takes its lock just after making it


def free_dead_segments() -> None:
    """Fast DDS leaves its segment behind, so a driver that keeps failing would fill the memory.

    A living owner holds the lock file beside its segment; `fastdds shm clean` goes by that too.
    """
    for lock in Path("/dev/shm").glob("fastrtps_*_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        with suppress(OSError), lock.open() as held:
            about = segment.stat()
            if about.st_size >= _FRAMES_BYTES and time.time() - about.st_mtime > _NEW_S:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()
