"""A child process through which a node reaches a device's DDS domain.

A process reads its DDS settings once. The graph's keep it on loopback, and a real device's link
needs the user's own, so the link has a process to itself. Both share `time.monotonic`.
"""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from grasp_core.errors import GraspError

_ENDING_S = 1.0


class RelayProcess:
    """Runs a module's `main`, whose standard input is its end of a `multiprocessing` pipe.

    `changes` to this process's environment are the link's DDS settings; None unsets one.
    """

    def __init__(self, module: str, device: str, changes: Mapping[str, str | None]) -> None:
        self._device, environment = device, {**os.environ, **changes}
        self._pipe, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {module} import main; main()"],
            env={name: value for name, value in environment.items() if value is not None},
            stdin=theirs.fileno(),
            start_new_session=True,  # it must outlive Ctrl-C, to pass on the last command
        )
        theirs.close()

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # `require_running` reports it
            self._pipe.send(message)

    def receive(self, timeout_s: float) -> Any:
        """The next message, or None if none comes in that time."""
        try:
            return self._pipe.recv() if self._pipe.poll(timeout_s) else None
        except (EOFError, ConnectionError):
            time.sleep(timeout_s)  # as in `send`
            return None

    def require_running(self) -> None:
        if (status := self._process.poll()) is not None:
            raise GraspError(
                f"the link to the {self._device} ended with status {status}; "
                "check this shell's RMW_IMPLEMENTATION and other DDS settings"
            )

    def close(self) -> None:
        self._pipe.close()
        try:
            self._process.wait(_ENDING_S)
        except subprocess.TimeoutExpired:
            self._process.kill()


def join_domain(name: str, domain: int, namespace: str = "") -> Node:
    """In the child: start ROS in the device's domain, with a node that adds nothing to it."""
    rclpy.init(args=[], domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
    return Node(
        name, namespace=namespace or "/", enable_rosout=False, start_parameter_services=False
    )
