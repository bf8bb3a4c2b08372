"""Ctrl-C and SIGTERM end any command with exit code 130, and never with a traceback."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from grasp_core.errors import GraspError

INTERRUPTED = 130
_AGAIN_AFTER_S = 0.05


def _handle(handler: Callable[[int, FrameType | None], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def exit_at_once() -> None:
    """While there is nothing to clean up. An exception in an extension's import can abort it."""
    _handle(lambda *_: os._exit(INTERRUPTED))


def let_python_exit() -> None:
    """The command is over. Exit handlers stop its child processes, and must not be cut short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def as_keyboard_interrupt() -> Iterator[None]:
    """Either signal raises `KeyboardInterrupt`, even where a library wraps or drops that."""
    signalled, other_hook = threading.Event(), sys.unraisablehook

    def interrupt(*_: object) -> None:
        signalled.set()
        raise KeyboardInterrupt

    def on_unraisable(dropped: "sys.UnraisableHookArgs") -> None:
        # Python prints and drops what a finaliser or a callback from C raises.
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            again = threading.Timer(_AGAIN_AFTER_S, os.kill, (os.getpid(), signal.SIGINT))
            again.daemon = True
            again.start()
        else:
            other_hook(dropped)

    sys.unraisablehook = on_unraisable
    _handle(interrupt)
    try:
        yield
    except (GraspError, OSError):
        raise  # these say what could not be saved or stopped
    except Exception:
        if signalled.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = other_hook
