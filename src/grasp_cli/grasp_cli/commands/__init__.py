"""One module for each command, imported only when it runs: `run(arguments)` gives a `Result`."""

from typing import Any, NamedTuple

STOPPED = 75  # EX_TEMPFAIL: a job script can tell it from success and from an error


class Result(NamedTuple):
    """What a command reports: text for people, and metrics for `--json`."""

    text: str
    metrics: dict[str, Any]  # what --json prints
    exit_code: int = 0
