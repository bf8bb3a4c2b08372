"""When to take a frame, and when one is overdue. All times are monotonic seconds.

A Zivid's projector flashes at each capture, and each image costs the policy a decision. So a frame
is taken only for sim_twin, for a snapshot or a measurement, or to check the camera.
"""

from collections import deque
from math import inf

from grasp_core.sensors.frame_rate import frame_timeout_s

_RETRY_S = 2.0  # between checks of a camera whose last frame was bad
_STATUS_FRESH_S = 0.5
_MISSING_S = 0.25  # DDS may lose sight of a driver for a moment when it forgets a dead one
_GIVE_UP_S = 1.0  # a restarted driver never answers the call that it lost
_DECISION_S = 0.15  # from a capture's reply to its frame, or from a frame to the twin's decision


class Schedule:
    """What triggered and streaming cameras share: who needs a frame, and when."""

    #: After a late frame the next follows no sooner than this share of a period.
    _LEAST_GAP: float

    def __init__(self, period_s: float, capture_s: float) -> None:
        self._period_s = period_s
        self.timeout_s = frame_timeout_s(period_s, capture_s)
        #: Whether the driver is there, and whether its last frame was good.
        self.present = self.good = False
        self._wanted_until = self._measure_until = -inf
        self._missed_at = inf
        self._resets: int | None = None
        self._asked_at = inf  # of a single frame that is yet to be taken
        self._taken_at = self._next_at = -inf

    def hear_status(self, now: float, wants_images: bool, resets: int, decisions: int) -> None:
        if wants_images and now >= self._wanted_until:
            self._start_run(now, decisions)
        self._wanted_until = now + _STATUS_FRESH_S if wants_images else -inf
        if self._resets is not None and resets != self._resets:
            self.ask(now, now)
        self._resets = resets

    def see_driver(self, now: float, found: bool) -> None:
        if found:
            if not self.present:
                self.ask(now, now)
            self.present, self._missed_at = True, inf
            return
        self._missed_at = min(self._missed_at, now)
        if now - self._missed_at >= _MISSING_S:
            self.present = self.good = False

    def ask(self, now: float, after: float) -> None:
        """For one frame, unless that time is yet to come or one has been taken since."""
        if self._taken_at <= after <= now:
            self._asked_at = after

    def measure(self, now: float, seconds: float) -> None:
        """Take a frame each period for that long."""
        self._measure_until = now + seconds

    def due_at(self, now: float) -> float:
        """When the next frame should be taken; infinite if nothing needs one."""
        times = [self._asked_at]
        if self._running(now):
            times.append(self._next_at)
        if not self.good:
            times.append(self._taken_at + _RETRY_S)
        return min(times)

    def _running(self, now: float) -> bool:
        return now < max(self._wanted_until, self._measure_until)

    def _start_run(self, now: float, decisions: int) -> None:
        self._asked_at = self._next_at = now

    def _take(self, now: float) -> None:
        soonest = now + self._LEAST_GAP * self._period_s
        self._next_at = max(min(self._next_at, now) + self._period_s, soonest)
        self._asked_at, self._taken_at = inf, now


class StreamSchedule(Schedule):
    """Picks from the frames of a camera that runs by itself."""

    _LEAST_GAP = 0.6  # frames come at the camera's pace, so the gaps must vary to keep the rate
    _arrived_at = -inf

    def take(self, now: float, exposed_at: float) -> bool:
        """Note a frame's arrival, and say whether to use it."""
        self._arrived_at = now
        too_old = now - exposed_at > self.timeout_s  # it is taken, so that this is reported
        if exposed_at < self._asked_at <= now and not too_old:
            return False
        # A stream's frames cost no flash, so one that has been bad is checked each period.
        if now < (self.due_at(now) if self.good else min(self._next_at, self._asked_at)):
            return False
        self._take(now)
        return True

    def check_silence(self, now: float) -> float | None:
        """If frames are overdue, the start of the silence; the camera is then no longer good."""
        if now - self._arrived_at <= self.timeout_s:
            return None
        self.good = False
        # The last frame's camera_info may have come just after it.
        return max(self._arrived_at + self.timeout_s / 2, now - _RETRY_S)


class TriggerSchedule(Schedule):
    """Triggers a camera, one call at a time, and matches its frames to their triggers.

    In settle mode the twin wants one image, and in stream mode many. Which it is shows at its next
    decision, so the second capture of a run waits for that.
    """

    _LEAST_GAP = 0.9

    def __init__(self, period_s: float, capture_s: float) -> None:
        super().__init__(period_s, capture_s)
        self._calling = False
        self._unanswered: deque[float] = deque(maxlen=8)  # triggers whose frames have not come
        self._owed_since = inf
        self._run_began_at = self._held_until = -inf
        self._decisions_before: int | None = None  # None once the run has had a decision

    def hear_status(self, now: float, wants_images: bool, resets: int, decisions: int) -> None:
        if not wants_images and self._wanted_until > -inf:
            self._owed_since = inf  # nobody will miss a frame that is still on its way
        super().hear_status(now, wants_images, resets, decisions)
        if not wants_images or decisions != self._decisions_before:
            self._decisions_before, self._held_until = None, -inf

    def due_at(self, now: float) -> float:
        if not self.present:
            return inf
        free_at = self._taken_at + self.timeout_s + _GIVE_UP_S if self._calling else -inf
        return max(super().due_at(now), free_at, self._held_until)

    def trigger(self, now: float) -> bool:
        """Whether to call the driver now. Any call that is still open is then given up."""
        if now < self.due_at(now):
            return False
        while self._unanswered and now - self._unanswered[0] > self.timeout_s + _GIVE_UP_S:
            self._unanswered.popleft()
        self._take(now)
        self._unanswered.append(now)
        self._calling, self._owed_since = True, min(self._owed_since, now)
        return True

    def hear_reply(self, now: float, success: bool) -> None:
        self._calling = False
        self._hold(now)
        if not success:
            self._unanswered.clear()
            self.good, self._owed_since = False, inf

    def match(self, now: float, stamped_at: float) -> float | None:
        """When a frame that has just come was triggered; None if another program asked for it."""
        if not self._unanswered:
            return None
        # The driver stamps after the capture, and the reply may overtake the frame.
        triggered_at = min(self._unanswered.popleft(), stamped_at)
        while self._unanswered and self._unanswered[0] < stamped_at:
            triggered_at = self._unanswered.popleft()
        streaming = self._running(now) and self._decisions_before is None
        waiting = self._unanswered and self._owed_since < inf
        self._owed_since = now if streaming or waiting else inf
        self._hold(now)
        return triggered_at

    def check_silence(self, now: float) -> float | None:
        """If a frame has just become overdue, since when; the camera is then no longer good."""
        if not self._unanswered and not self._calling and not self._running(now):
            self._owed_since = inf  # the run ended before the next trigger
        if now - self._owed_since <= self.timeout_s:
            return None
        since = max(self._owed_since, self._unanswered[0] if self._unanswered else now)
        self.good, self._owed_since = False, inf
        return since

    def _start_run(self, now: float, decisions: int) -> None:
        super()._start_run(now, decisions)
        self._run_began_at, self._decisions_before, self._held_until = now, decisions, -inf
        self._owed_since = min(self._owed_since, now)

    def _hold(self, now: float) -> None:
        if self._decisions_before is not None and self._taken_at >= self._run_began_at:
            self._held_until = now + _DECISION_S
