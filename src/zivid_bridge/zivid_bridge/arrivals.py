"""What has come from the camera's driver: how fast its frames arrive, and why none can be used."""

import numpy as np

from grasp_core.problems import Problem
from grasp_core.sensors.frame_rate import FrameRate

_TRANSPORT = "run grasp doctor, which gives the settings that large frames need"


class Arrivals:
    """The newest message of each kind. Times are monotonic seconds.

    The kinds are "colour", "depth", "info", and "reply" for a capture that succeeded.
    """

    def __init__(self, stream_topic: str, service: str, info_topic: str, depth_topic: str) -> None:
        """`depth_topic` is empty if no depth is needed."""
        self._stream, self._service, self._info_topic = stream_topic, service, info_topic
        self._depth_topic = depth_topic
        self._newest: dict[str, float] = {}

    def note(self, kind: str, now: float) -> None:
        self._newest[kind] = now

    def explain(self, since: float) -> Problem:
        """Why no whole frame has come since that time."""
        came = {kind for kind, at in self._newest.items() if at >= since}
        if "colour" in came and self._depth_topic and "depth" not in came:
            cause = f"its colour frames arrive, but no depth on {self._depth_topic}"
            remedy = "give it 3D settings with colour, and check that the topic is not remapped"
            if self._stream:
                remedy = "turn on its driver's aligned depth, and check camera.depth_topic"
        elif "depth" in came and "colour" not in came:
            cause, remedy = "its depth arrives, but no colour", "turn on colour in its settings"
        elif (
            "colour" in came
            and "info" not in self._newest
            and not (self._stream and self._depth_topic)
        ):
            cause = f"its frames arrive, but nothing on {self._info_topic} yet"
            remedy = "if this lasts, make its driver publish camera_info with each frame"
        elif "colour" in came and self._depth_topic:
            cause = "its colour and depth frames arrive, but never with the same stamp"
            remedy = "both must come from one exposure; turn on the driver's synchronisation"
        elif self._stream and "info" in came:
            cause = f"no frames on {self._stream}, though its camera_info arrives"
            remedy = f"check camera.stream_topic, then {_TRANSPORT}"
        elif "reply" in came:
            cause, remedy = f"no frames arrive, though /{self._service} succeeds", _TRANSPORT
        else:
            return self.absence()
        return Problem("camera", cause, remedy)

    def absence(self) -> Problem:
        if self._stream:
            return Problem("camera", f"no frames on {self._stream}", "start or restart its driver")
        remedy = "connect the Zivid, and restart zivid_camera unless the graph started it"
        return Problem("camera", f"no frames from /{self._service}", remedy)


class RateMeter:
    """Counts the frames of one stretch of time. Times are monotonic seconds."""

    def __init__(self, began_at: float, seconds: float, timeout_s: float) -> None:
        self._began_at, self._ends_at, self._timeout_s = began_at, began_at + seconds, timeout_s
        self._arrivals: list[float] = []
        self._late = 0
        self._made: dict[float, float] = {}
        self._received: set[float] = set()

    def expect(self, now: float, key: float) -> None:
        """The driver has made a frame. The key is its trigger's time, or its stamp."""
        if now <= self._ends_at:
            self._made[key] = now

    def receive(self, now: float, key: float, taken_at: float) -> None:
        if now <= self._ends_at + self._timeout_s:
            self._received.add(key)
        if now <= self._ends_at:
            self._arrivals.append(now)
            self._late += abs(now - taken_at) > self._timeout_s

    def result(self) -> FrameRate:
        """Complete one timeout after the stretch has ended."""
        # The first may be of a frame that arrived before the stretch began.
        lost = len(set(list(self._made)[1:]) - self._received)
        if self._received and self._received.isdisjoint(self._made):
            lost = 0  # this driver stamps its camera_info apart from its frames
        gaps_s = np.diff([self._began_at, *self._arrivals, self._ends_at])
        rate_hz = len(self._arrivals) / (self._ends_at - self._began_at)
        if len(self._arrivals) > 2 and max(gaps_s[0], gaps_s[-1]) < self._timeout_s:
            rate_hz = 1 / float(gaps_s[1:-1].mean())  # not rounded to whole frames
        return FrameRate(rate_hz, float(gaps_s.max()), lost, self._late)
