"""A client of a graph that is started for it, or of the one that already runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grasp_bringup.graph import Graph
from grasp_bringup.processes import Processes
from grasp_ros.client import Client


@contextmanager
def connect(
    graph: Graph | None, log: Path, check: Callable[[], None] = lambda: None, frames: bool = False
) -> Iterator[Client]:
    """Start that graph, and stop it afterwards; with None, join the one in this shell's domain.

    The nodes write to `log`. `check` is called whenever the client waits, and may raise. With
    `frames` the client gets the DDS settings through which whole camera frames arrive.
    """
    if not graph:
        with Client(watch=check) as client:
            yield client
        return
    print("Starting the graph…", *graph.notes, graph.how_to_watch, sep="\n", flush=True)
    with Processes(graph, log) as processes:

        def watch() -> None:
            check()
            processes.check()

        bridge = next(node for node in graph.nodes if node.package == "zivid_bridge")
        with Client(bridge.environment if frames else graph.environment, watch) as client:
            yield client
