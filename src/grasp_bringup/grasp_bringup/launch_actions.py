"""Turns the graph into `launch_ros` actions."""

import atexit

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from grasp_bringup.graph import RESTART_DELAY_S, Graph
from grasp_bringup.options import GraphName, Options, read_options
from grasp_bringup.shared_memory import free_dead_segments

_UNSET = "auto"


def describe(name: GraphName) -> LaunchDescription:
    defaults = read_options(name, {}).model_dump() | {"autostart": _UNSET}
    arguments = [
        DeclareLaunchArgument(key, default_value=str(defaults[key]), description=field.description)
        for key, field in Options.model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes, args=[name])])


def _nodes(context: LaunchContext, name: GraphName) -> list[Action]:
    # Typed arguments are checked even if unknown: `shaddow:=true` must not move an arm.
    typed = {word.partition(":=")[0] for word in context.argv if ":=" in word}
    given = {
        key: value
        for key, value in context.launch_configurations.items()
        if key in Options.model_fields or key in typed
    }
    if given["autostart"] == _UNSET:
        del given["autostart"]
    graph = Graph(read_options(name, given))
    atexit.register(graph.close)
    nodes = [
        Node(
            package=node.package,
            executable=node.executable,
            arguments=graph.command_line(node),
            env=node.environment,
            output="screen",
            on_exit=Shutdown(reason=f"{node.executable} ended") if node.essential else _tidy,
            respawn=node.restarts,
            respawn_delay=RESTART_DELAY_S,
        )
        for node in graph.nodes
    ]
    notes = *graph.notes, graph.how_to_watch, graph.how_to_run_trials
    return [*(LogInfo(msg=note) for note in notes), *nodes]


def _tidy(*_: object) -> None:
    free_dead_segments()
