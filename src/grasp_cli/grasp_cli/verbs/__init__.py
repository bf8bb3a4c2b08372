"""One module for each verb, imported only when it runs: `run(arguments)` gives a `Result`."""

from typing import Any, NamedTuple


class Result(NamedTuple):
    text: str
    figures: dict[str, Any]  # what --json prints
    exit_code: int = 0
