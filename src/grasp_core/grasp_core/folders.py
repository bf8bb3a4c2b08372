"""Folders of users' files, and output folders, which never overwrite earlier results."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from grasp_core.errors import GraspError


def list_files(folder: Path, suffixes: tuple[str, ...], most: int, what: str) -> list[Path]:
    if not folder.is_dir():
        raise GraspError(f"there is no folder {folder}")
    files = (each for each in folder.iterdir() if not each.name.startswith("."))
    found = sorted(each for each in files if each.suffix.lower() in suffixes)
    if not 0 < len(found) <= most:
        raise GraspError(
            f"{folder} holds {len(found)} {what}; give it 1 to {most} "
            f"of these kinds: {', '.join(suffixes)}"
        )
    return found


def dated_folder(kind: str) -> Path:
    """A path under runs/ that nothing has yet, whatever its suffix."""
    name = time.strftime(f"{kind}-%Y%m%d-%H%M%S")
    taken = len(list(Path("runs").glob(f"{name}*")))
    return Path("runs", f"{name}-{taken + 1}" if taken else name)


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GraspError(f"{folder} exists and is not an empty folder; choose another --out")


@contextmanager
def only_writer(path: Path, wait: bool = False) -> Iterator[None]:
    """Lock a folder by one of its files."""
    with path.open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB * (not wait))
        except BlockingIOError:
            raise GraspError(f"another process is still training into {path.parent}") from None
        yield


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
