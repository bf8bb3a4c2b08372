"""What one check of an installation found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """The result of one check, and what to do if it failed."""

    check: str
    level: Literal["ok", "note", "fail"]
    found: str
    fix: str

    @classmethod
    def of(cls, check: str, well: str, problem: str, fix: str) -> "Finding":
        """A failure if there is a `problem`."""
        return cls(check, "fail", problem, fix) if problem else cls(check, "ok", well, "")
