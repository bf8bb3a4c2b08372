"""`grasp up`."""

import time
from argparse import Namespace
from contextlib import suppress

from grasp_bringup.graph import Graph
from grasp_bringup.options import parse_arguments, read_options
from grasp_bringup.processes import Processes
from grasp_cli.commands import Result


def graph_arguments(arguments: Namespace) -> dict[str, str]:
    cell = {"cell": str(arguments.cell)} if arguments.cell else {}
    return cell | parse_arguments(arguments.arguments)


def run(arguments: Namespace) -> Result:
    graph = Graph(read_options(arguments.graph, graph_arguments(arguments)))
    print(*graph.notes, graph.how_to_watch, graph.how_to_run_trials, sep="\n", flush=True)
    with suppress(KeyboardInterrupt), Processes(graph) as processes:
        while True:
            processes.check()
            time.sleep(0.05)
    return Result("All nodes have stopped.", {})
