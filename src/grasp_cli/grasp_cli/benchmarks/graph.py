"""The emulated graph's start and loop, and the commands that read a trial's folder."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from grasp_bringup.graph import Graph
from grasp_bringup.options import read_options
from grasp_cli.benchmarks import Bench, Row
from grasp_cli.benchmarks.timing import at_two_sizes, python
from grasp_core.errors import GraspError
from grasp_experiments.connection import connect
from grasp_experiments.trials.log import Plan, TrialLog
from grasp_experiments.trials.runner import Trial

_EPISODES, _STARTS = 3, 5
_ANY_PORT = "page:=127.0.0.1:0"


def measure(bench: Bench) -> Iterator[Row]:
    ready_s = median(_seconds_to_ready() for _ in range(_STARTS))
    yield Row("a ready graph", "start", ready_s, python("-c", "import torch, rclpy").seconds)
    plan = Plan(protocol="random", episodes=_EPISODES, seed=0, attach=False, arguments={})
    log = TrialLog.create(bench.scratch / "trial", plan)
    graph = Graph(read_options("sim_only", {"page": "off", "autostart": False}))
    with connect(graph, log.folder / "graph.log") as client:
        client.wait_for_graph(attached=False)
        list(Trial(client, log, attached=False).run())
    for share in (50, 99):
        if latency_ms := log.summary()[f"latency_ms_p{share}"]:
            yield Row(f"frame to command, p{share}", "step", latency_ms / 1000)

    folders = {count: _repeated(log, count) for count in (20, 200)}
    yield from at_two_sizes(
        "grasp replay, {} episodes", lambda count: ["replay", folders[count]], "torch, rosbags"
    )
    yield from at_two_sizes(
        "a trial's report, {} episodes",
        lambda count: ["trial", "--resume", folders[count]],
        "rclpy, numba, cv2",
    )


def _seconds_to_ready() -> float:
    """From the command to `sim_twin`'s word, with the operator page."""
    line = [sys.executable, "-m", "grasp_cli", "up", "sim_only", "autostart:=false", _ANY_PORT]
    started, said = time.perf_counter(), ""
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as up:
        assert up.stdout
        try:
            for said in up.stdout:
                if "idle: ready" in said:
                    return time.perf_counter() - started
                if "[ERROR]" in said:
                    break
        finally:
            up.terminate()
            up.communicate()
    raise GraspError(f"the graph did not get ready: {said.strip()}")


def _repeated(log: TrialLog, count: int) -> Path:
    """A finished trial of that many episodes, which are those of the log over and over."""
    plan = log.plan.model_copy(update={"episodes": count})
    longer = TrialLog.create(log.folder.with_name(f"trial{count}"), plan)
    for number in range(1, count + 1):
        record, bag = log.records[number % len(log.records)], f"episode_{number:04d}"
        shutil.copytree(log.folder / "recording" / record.bag, longer.folder / "recording" / bag)
        longer.add(record.model_copy(update={"episode": number, "bag": bag}))
    return longer.folder
