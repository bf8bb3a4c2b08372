"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraspError(Exception):
    """Bad input or a missing device. The message names the cause and the way out."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The closest known name as a question, or else all of them."""
    names = list(known)
    close = get_close_matches(name.lower(), names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(names)}"
