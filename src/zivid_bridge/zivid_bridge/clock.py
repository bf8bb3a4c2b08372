"""Converts between message stamps and the monotonic clock, across steps of the wall clock."""

import time

_LEAST_STEP_S = 0.005
_IN_FLIGHT_S = 2.0  # for this long after a step, stamps from before it may still arrive


class Clock:
    def __init__(self) -> None:
        self._offset_s = self._old_offset_s = time.time() - time.monotonic()
        self._stepped_at = time.monotonic()

    def now(self) -> float:
        """Monotonic seconds."""
        before, wall, now = time.monotonic(), time.time(), time.monotonic()
        if now - before < _LEAST_STEP_S / 10:  # else this process was interrupted between them
            if abs(wall - now - self._offset_s) > _LEAST_STEP_S:
                self._old_offset_s, self._stepped_at = self._offset_s, now
            self._offset_s = wall - now
        return now

    def to_wall(self, at: float) -> float:
        self.now()
        return at + self._offset_s

    def from_wall(self, stamp_s: float) -> float:
        """The monotonic time of a recent stamp, made on either side of a step."""
        now = self.now()
        readings = [stamp_s - self._offset_s]
        if now - self._stepped_at < _IN_FLIGHT_S:
            readings.append(stamp_s - self._old_offset_s)
        return min(readings, key=lambda at: abs(now - at))
