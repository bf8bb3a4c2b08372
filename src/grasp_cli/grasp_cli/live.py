"""The graph that `calibrate`, `align` and `doctor` look through."""

from argparse import Namespace
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from grasp_core.errors import GraspError

if TYPE_CHECKING:
    from grasp_experiments.frame_grabber import FrameGrabber


def frame_grabber_for(
    arguments: Namespace, moving: bool = False, **defaults: str
) -> "AbstractContextManager[FrameGrabber]":
    """The running graph with `--attach`; else the named one, by default `real`."""
    # Imported late, because the other uses of these commands need no ROS.
    from grasp_cli.commands.up import graph_arguments
    from grasp_experiments.frame_grabber import open_frame_grabber

    given = graph_arguments(arguments)
    if arguments.attach and (given or arguments.graph):
        raise GraspError("--attach takes no graph, --cell or name:=value; those are already set")
    return open_frame_grabber(
        None if arguments.attach else arguments.graph or "real", defaults | given, moving
    )
