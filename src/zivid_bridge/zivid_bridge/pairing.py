"""Finds the colour and the depth frame of one exposure among those of two topics."""

from collections import deque

from sensor_msgs.msg import Image

from grasp_ros.topics import to_seconds

# Some drivers stamp the two sensors apart. This is under half of a frame at 30 Hz.
_SAME_EXPOSURE_S = 0.015
_KEPT = 4  # one topic may be some frames ahead of the other


class Pairing:
    """Holds the newest frames of each kind until they are paired."""

    def __init__(self, is_stream: bool) -> None:
        """The Zivid's driver gives both frames the very same stamp."""
        self._apart_s = _SAME_EXPOSURE_S if is_stream else 0.0
        self.colours: deque[Image] = deque(maxlen=_KEPT)
        self.depths: deque[Image] = deque(maxlen=_KEPT)

    def take(self) -> tuple[Image, Image] | None:
        """The newest colour that has its depth. All that came before the two is dropped."""
        for colour in reversed(self.colours):
            for depth in reversed(self.depths):
                apart_s = to_seconds(colour.header.stamp) - to_seconds(depth.header.stamp)
                if abs(apart_s) <= self._apart_s:
                    _drop_through(self.colours, colour)
                    _drop_through(self.depths, depth)
                    return colour, depth
        return None

    def take_colour(self) -> tuple[Image, None]:
        """The newest, where no depth is wanted."""
        _drop_through(self.colours, newest := self.colours[-1])
        return newest, None


def _drop_through(frames: deque[Image], last: Image) -> None:
    while frames.popleft() is not last:
        pass
