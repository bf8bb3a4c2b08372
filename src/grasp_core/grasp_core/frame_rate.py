"""How well a camera's frames reach the graph."""

from typing import NamedTuple


class FrameRate(NamedTuple):
    rate_hz: float
    longest_gap_s: float
    lost: int  # frames that the driver made and that never arrived
    late: int  # frames that arrived too old to use
