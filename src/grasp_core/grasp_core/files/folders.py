"""Folders of users' files, and output folders, which never overwrite earlier results."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from grasp_core.errors import GraspError


def with_home(path: str | Path) -> Path:
    """With a leading `~` as the home folder. A shell leaves that as it is in `--out=~/x`."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise GraspError(f"{path} starts in the home folder of an unknown user") from None


def absolute(path: str | Path) -> Path:
    """A typed path, as it can be stored for use from another working directory."""
    return with_home(path).resolve()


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
def creating(folder: Path) -> Iterator[None]:
    """Make a new or empty folder to fill. A failure leaves it as it was."""
    require_unused(folder)
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for each in folder.iterdir():
            if each.is_dir():
                shutil.rmtree(each)
            else:
                each.unlink()
        if not existed:
            folder.rmdir()
        raise


@contextmanager
def only_writer(path: Path, wait: bool = False) -> Iterator[None]:
    """Lock a folder by one of its files."""
    with path.open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB * (not wait))
        except BlockingIOError:
            raise GraspError(
                f"another process is still writing to {path.parent}; wait for it, or stop it"
            ) from None
        yield


@contextmanager
def draft_of(path: Path, writer: str = "") -> Iterator[Path]:
    """A path to write, whose file takes the place of `path` once it is whole and on the disk.

    Processes that may write at the same time must each name themselves as another `writer`.
    """
    draft = path.with_name(f".{path.name}{writer}.partial")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)  # a failed write names no file
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """`draft_of` as an open file."""
    with draft_of(path) as draft, draft.open("wb") as file:
        yield file


@contextmanager
def caching(path: Path) -> Iterator[BinaryIO]:
    """`replacing` for a file of the cache, which any number of processes may derive at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path, f".{uuid4().hex}") as draft, draft.open("wb") as file:
        yield file
