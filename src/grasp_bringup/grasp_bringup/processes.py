"""Runs the graph's nodes as child processes, where `ros2 launch` is not installed."""

import ctypes
import signal
import subprocess
from pathlib import Path
from typing import IO, Self

from ament_index_python import get_package_prefix

from grasp_bringup.graph import Graph, NodeSpec
from grasp_core.errors import GraspError

_PR_SET_PDEATHSIG = 1
_GRACE_S = 3.0


class Processes:
    """As a context manager: all nodes run inside it, and none after it."""

    def __init__(self, graph: Graph, log: Path | None = None) -> None:
        self.graph, self._log_path = graph, log
        self.by_name: dict[str, subprocess.Popen[bytes]] = {}
        self._log: IO[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self._log = self._log_path.open("ab") if self._log_path else None
            for node in self.graph.nodes:
                self.start(node)
        except BaseException:
            self.__exit__()
            raise
        return self

    def start(self, node: NodeSpec) -> None:
        prctl = ctypes.CDLL(None).prctl
        program = Path(get_package_prefix(node.package), "lib", node.package, node.executable)
        self.by_name[node.executable] = subprocess.Popen(
            [program, *self.graph.command_line(node)],
            env=node.environment,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            # Ctrl-C comes to this process alone; if it is killed, the nodes still end.
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )

    def check(self) -> None:
        """Raise `GraspError` if an essential node has ended."""
        for node in self.graph.nodes:
            status = self.by_name[node.executable].poll()
            if node.essential and status is not None:
                lines = (
                    self._log_path.read_text("utf-8", "replace").splitlines()
                    if self._log_path
                    else []
                )
                said = [
                    line.removeprefix("error: ")
                    for line in lines[-20:]
                    if line.startswith("error: ")
                ]
                raise GraspError(
                    f"{node.executable} ended with status {status}, so the graph was stopped: "
                    + (
                        said[-1]
                        if said
                        else f"see {self._log_path or 'its output'}, then restart it"
                    )
                )

    def __exit__(self, *_: object) -> None:
        # A second Ctrl-C must not leave nodes behind.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        for process in self.by_name.values():
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        for process in self.by_name.values():
            try:
                process.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        if self._log:
            self._log.close()
        self.graph.close()
        signal.signal(signal.SIGINT, handler)
