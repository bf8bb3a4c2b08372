"""The graph that `calibrate`, `align` and `doctor` look through, and the policy that they check."""

from argparse import Namespace
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from grasp_core.errors import GraspError

if TYPE_CHECKING:
    from grasp_core.cell import Cell
    from grasp_experiments.frame_grabber import FrameGrabber


def shipped_policy(cell: "Cell") -> str:
    """The one for that cell's task."""
    return "bin" if cell.tray else "lift"


def frame_grabber_for(
    arguments: Namespace, moving: bool = False, **defaults: str
) -> "AbstractContextManager[FrameGrabber]":
    """The running graph with `--attach`; else the named one, by default `real`."""
    from grasp_cli.commands.up import graph_arguments
    from grasp_experiments.frame_grabber import (
        open_frame_grabber,  # the other uses of these verbs need no ROS
    )

    given = graph_arguments(arguments)
    if arguments.attach and (given or arguments.graph):
        raise GraspError("--attach takes no graph, --cell or name:=value; those are already set")
    return open_frame_grabber(
        None if arguments.attach else arguments.graph or "real", defaults | given, moving
    )
