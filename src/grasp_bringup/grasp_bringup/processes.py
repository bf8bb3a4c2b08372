"""Runs the graph's nodes as child processes, where `ros2 launch` is not installed."""

import ctypes
import signal
import subprocess
import threading
from pathlib import Path
from typing import IO, Self

from ament_index_python import get_package_prefix

from grasp_bringup.graph import RESTART_DELAY_S, Graph, NodeSpec
from grasp_bringup.shared_memory import free_dead_segments
from grasp_core.errors import GraspError
from grasp_ros.start import TERMINATION_LOG

_PR_SET_PDEATHSIG = 1
_GRACE_S = 3.0


class Processes:
    """As a context manager: all nodes run inside it, and none after it."""

    def __init__(self, graph: Graph, log: Path | None = None) -> None:
        self.graph, self._log_path = graph, log
        self.by_name: dict[str, subprocess.Popen[bytes]] = {}
        self._log: IO[bytes] | None = None
        self._ending, self._starting = threading.Event(), threading.Lock()

    def __enter__(self) -> Self:
        try:
            self._log = self._log_path.open("ab") if self._log_path else None
            for node in self.graph.nodes:
                self.start(node)
                if node.restarts:
                    threading.Thread(target=self._keep_running, args=(node,), daemon=True).start()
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
                error = Path(node.environment[TERMINATION_LOG])
                cause = f"see {self._log_path or 'its output'}, then restart it"
                if error.exists():
                    cause = error.read_text("utf-8")
                ending = f"{node.executable} ended with status {status}"
                raise GraspError(f"{ending}, so the graph was stopped: {cause}")

    def _keep_running(self, node: NodeSpec) -> None:
        while not self._ending.is_set():
            self.by_name[node.executable].wait()
            self._ending.wait(RESTART_DELAY_S)
            free_dead_segments()
            with self._starting:
                if not self._ending.is_set():
                    self.start(node)

    def __exit__(self, *_: object) -> None:
        # A second Ctrl-C must not leave nodes behind.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        with self._starting:
            self._ending.set()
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
