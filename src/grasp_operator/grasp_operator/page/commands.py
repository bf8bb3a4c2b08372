"""Passes the page's presses on to sim_twin. A command to move expires; Stop never does."""

import time
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any, NamedTuple

from std_srvs.srv import Trigger

EXPIRY_S = 1.0
_REPLY_S = 1.0  # how long sim_twin's reply is awaited
_ACCEPTED_SHOWN_S, _REFUSED_SHOWN_S = 3.0, 10.0


def clock() -> float:
    """Seconds on a clock that is never set, and that runs on while the computer sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Press(NamedTuple):
    """One press of a button on the page."""

    command: str  # one of `topics.COMMANDS`
    pressed_at: float  # by `clock`; the true time is no earlier


class Answer(NamedTuple):
    """What the page shows of a command's result."""

    text: str
    refused: bool


class _Call(NamedTuple):
    command: str
    sent_at: float
    reply: Any  # an rclpy future


class CommandRelay:
    """Calls sim_twin's services for the page's presses.

    Any thread may `put` a press. The node's thread calls `update`, then and periodically.
    """

    def __init__(self, services: Mapping[str, Any], now: Callable[[], float] = clock) -> None:
        self._services, self._now = services, now
        self._presses: SimpleQueue[Press] = SimpleQueue()
        self._call: _Call | None = None  # the newest command but Stop, until its reply
        self._stops: list[_Call] = []
        self._stop_owed = False
        self._answer: Answer | None = None
        self._answer_until = 0.0

    def put(self, press: Press) -> None:
        self._presses.put(press)

    @property
    def answer(self) -> Answer | None:
        """What became of the last press, while that is news."""
        if self._stop_owed:
            return Answer("Stop is not confirmed yet. It is sent again until it is.", refused=True)
        return self._answer if self._now() < self._answer_until else None

    def update(self) -> None:
        presses = [self._presses.get() for _ in range(self._presses.qsize())]
        self._collect_replies()
        if any(press.command == "stop" for press in presses):
            # Every other press that waited with it is dropped.
            self._stop_owed = True
            self._forget_stops()
        if self._stop_owed:
            self._send_stop()
            return
        for press in presses:
            self._send_if_fresh(press)

    def _send_if_fresh(self, press: Press) -> None:
        age_s = self._now() - press.pressed_at
        if not 0 <= age_s <= EXPIRY_S:
            self._refuse(press.command, f"the press was {age_s:.1f} s old; press again")
        elif not self._services[press.command].service_is_ready():
            self._refuse(press.command, "sim_twin does not answer")
        elif self._call:
            self._refuse(press.command, "the last command has no answer yet; press again")
        else:
            self._call = self._send(press.command)

    def _send_stop(self) -> None:
        due = not self._stops or self._now() - self._stops[-1].sent_at > _REPLY_S
        if due and self._services["stop"].service_is_ready():
            self._stops.append(self._send("stop"))

    def _collect_replies(self) -> None:
        if call := self._call:
            if call.reply.done():
                self._show_reply(call)
            elif self._now() - call.sent_at > _REPLY_S:
                self._services[call.command].remove_pending_request(call.reply)
                self._show(f"{_label(call.command)}: sim_twin has not answered", refused=True)
            else:
                return
            self._call = None
            # Services keep no order among them, so a Stop may have overtaken that command.
            self._forget_stops()
        if answered := [stop for stop in self._stops if stop.reply.done()]:
            self._show_reply(answered[0])
            self._stop_owed = False
            self._forget_stops()

    def _forget_stops(self) -> None:
        """Heed no reply to the Stops sent so far. If one is owed, it is sent anew."""
        while self._stops:
            self._services["stop"].remove_pending_request(self._stops.pop().reply)

    def _send(self, command: str) -> _Call:
        return _Call(command, self._now(), self._services[command].call_async(Trigger.Request()))

    def _show_reply(self, call: _Call) -> None:
        reply = call.reply.result()
        if reply.success:
            self._show(f"{_label(call.command)}: {reply.message}", refused=False)
        else:
            self._refuse(call.command, reply.message)

    def _refuse(self, command: str, why: str) -> None:
        self._show(f"{_label(command)} was refused: {why}", refused=True)

    def _show(self, text: str, refused: bool) -> None:
        self._answer = Answer(text, refused)
        self._answer_until = self._now() + (_REFUSED_SHOWN_S if refused else _ACCEPTED_SHOWN_S)


def _label(command: str) -> str:
    """The name on a command's button."""
    return command.partition("_")[0].capitalize()
