"""A command that was held up on its way must not move the arm when it finally arrives."""

from math import inf

from grasp_core.errors import GraspError

EXPIRY_S = 1.0


class Expiry:
    """Refuses commands that have waited too long. Times are seconds on a clock that never steps."""

    def __init__(self) -> None:
        self._stop_sent_at = -inf

    def admit(self, command: str, sent_at: float, now: float) -> None:
        """Raise `GraspError` for a command that is old, or older than a stop. Stop never is."""
        if command == "stop":
            self._stop_sent_at = max(self._stop_sent_at, min(sent_at, now))
        elif abs(now - sent_at) > EXPIRY_S:
            raise GraspError(
                f"it was sent {now - sent_at:.1f} s ago, or by a computer whose clock differs by "
                "that much; send it again"
            )
        elif sent_at < self._stop_sent_at:  # services keep no order among them
            raise GraspError("a stop was sent after it")
