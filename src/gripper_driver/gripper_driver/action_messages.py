"""What `action_link` and `action_relay` tell each other. Times are monotonic seconds."""

from typing import NamedTuple

from gripper_driver.action_gripper import Progress

#: Marks the driver's own joint states; their echo would make a dead server look alive.
OWN_FRAME = "gripper_driver"


class Route(NamedTuple):
    """The first thing that the relay is sent. Goals follow."""

    domain: int
    action: str
    state_topic: str
    joint: str


class Goal(NamedTuple):
    """A goal for the server, in its own unit of position."""

    number: int
    position: float
    effort_n: float
    sent_at: float


class News(NamedTuple):
    """Of a goal. One that the server rejects has none."""

    number: int
    progress: Progress


class Position(NamedTuple):
    """The server's joint, and when it came."""

    position: float
    at: float


class ServerSeen(NamedTuple):
    """Whether the action has a server. Sent when it changes."""

    seen: bool
