"""Time that never steps, and its relation to the wall clock that stamps messages."""

import time

_STEP_S = 0.02  # a slew moves both clocks alike, so only a step parts them by this much


class Clock:
    """Converts between monotonic seconds and stamps, which are seconds on the wall clock."""

    def __init__(self) -> None:
        self._offset_s = time.time() - time.monotonic()
        #: How often the wall clock has been seen to step.
        self.steps = 0

    def now(self) -> float:
        """Monotonic seconds. Also takes note of a step of the wall clock."""
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        interrupted = after - before > _STEP_S / 10
        if not interrupted and abs(wall - after - self._offset_s) > _STEP_S:
            self._offset_s = wall - after
            self.steps += 1
        return after

    def from_stamp(self, stamp_s: float) -> float:
        return stamp_s - self._offset_s

    def to_stamp(self, monotonic_s: float) -> float:
        return monotonic_s + self._offset_s
