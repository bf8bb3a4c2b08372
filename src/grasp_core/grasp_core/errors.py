"""The error that users are meant to read."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class GraspError(Exception):
    """Bad input or a missing device. The message names the cause and the way out."""


def describe_os_error(error: OSError) -> str:
    """The error for users: the file, if it is known, and for a full disk the way out."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = "the disk is full" if error.errno == errno.ENOSPC else "the disk quota is used up"
        return f"cannot write {error.filename or 'the results'}: {cause}; free some space"
    if error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def suggest(name: str, known: Iterable[str]) -> str:
    """The closest known name as a question, or else all of them."""
    names = list(known)
    close = get_close_matches(name.lower(), names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(names)}"


@contextmanager
def errors_of(source: object) -> Iterator[None]:
    """Name the source in each `GraspError` that the block raises."""
    try:
        yield
    except GraspError as error:
        raise GraspError(f"{source}: {error}") from None
