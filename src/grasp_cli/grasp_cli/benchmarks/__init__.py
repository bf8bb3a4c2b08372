"""The parts of `grasp bench`. Each module's `measure(bench)` yields its rows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from grasp_core.cell import Cell


class Row(NamedTuple):
    """How long one unit of work takes, and how long the bare libraries under it do."""

    name: str
    unit: str
    seconds: float
    bare_seconds: float | None = None
    megabytes: float | None = None  # a command's peak
    note: str = ""


@dataclass
class Bench:
    """The settings of one `grasp bench`, and the metrics that its parts add to the JSON."""

    cell: Cell
    seconds: float  # for each repeated measurement
    scratch: Path
    #: What `--json` gives besides the rows.
    metrics: dict[str, Any] = field(default_factory=dict)
