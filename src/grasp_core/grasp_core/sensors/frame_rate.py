"""How well a camera's frames reach the graph."""

from typing import NamedTuple

_PATIENCE_S = 0.2


def frame_timeout_s(period_s: float, capture_s: float) -> float:
    """How old a frame may be, and how long one is waited for, before the camera is at fault."""
    return max(period_s, capture_s) + _PATIENCE_S


class FrameRate(NamedTuple):
    """A measurement of how a camera's frames arrive."""

    rate_hz: float
    longest_gap_s: float
    lost: int  # frames that the driver made and that never arrived
    late: int  # frames that arrived too old to use
