"""A clock for frames, which may be stamped before a step of the wall clock and arrive after it."""

from math import inf

from grasp_core.clock import Clock

_IN_FLIGHT_S = 2.0  # for this long after a step, stamps from before it may still arrive


class FrameClock(Clock):
    """A `Clock` that also reads stamps from just before a step."""

    _stepped_at, _step_s = -inf, 0.0

    def now(self) -> float:
        before_s = self.to_stamp(0.0)
        now = super().now()
        if step_s := self.to_stamp(0.0) - before_s:
            self._stepped_at, self._step_s = now, step_s
        return now

    def from_stamp(self, stamp_s: float) -> float:
        """The monotonic time of a recent stamp, from whichever side of a step is more likely."""
        now = self.now()
        readings = [super().from_stamp(stamp_s)]
        if now - self._stepped_at < _IN_FLIGHT_S:
            readings.append(readings[0] + self._step_s)
        return min(readings, key=lambda at: abs(now - at))
