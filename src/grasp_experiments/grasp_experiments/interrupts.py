"""Ctrl-C and SIGTERM, held back until the program is at a point where it can stop cleanly."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def signals_handled_by(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    numbers = signal.SIGINT, signal.SIGTERM
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], None]]:
    """Gives a function that raises `KeyboardInterrupt` if a signal has come.

    Raised at any bytecode, it would break rclpy's executor or cut a file short. It is raised only
    once, so that a second Ctrl-C cannot get in the way of stopping the arm.
    """
    due = raised = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal due
        due = True

    def check() -> None:
        nonlocal raised
        if due and not raised:
            raised = True
            raise KeyboardInterrupt

    with signals_handled_by(note):
        yield check
