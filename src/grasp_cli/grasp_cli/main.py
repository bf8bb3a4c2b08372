"""The `grasp` command."""

import argparse
import atexit
import gc
import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from grasp_cli import interrupts
from grasp_cli.extras import to_install
from grasp_core.errors import GraspError, describe_os_error
from grasp_core.files.folders import with_home


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def _whole(least: int, most: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}, not {text}")
        return int(text)

    return whole_number


def _path(text: str) -> Path:
    try:
        return with_home(text)
    except GraspError as error:
        raise argparse.ArgumentTypeError(error) from None


def _cell(text: str) -> Path:
    from grasp_core.cell import find_cell  # too slow an import for --help

    try:
        return find_cell(text)
    except GraspError as error:
        raise argparse.ArgumentTypeError(error) from None


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="grasp", description="Teach a robot arm to pick things up from camera images."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    seeds, counts = _whole(0, 2**32 - 1), _whole(1, 100_000)
    policy_help = "a policy folder, a run folder, or a shipped name such as lift"
    graph_help = "arguments of the graph, as for ros2 launch"
    changes: dict[str, object] = {"action": "append", "default": [], "metavar": "KEY=VALUE"}
    changes["help"] = "change a key of the recipe"

    def add(name: str, does: str, example: str, reports: bool = True) -> Callable[..., object]:
        command = commands.add_parser(
            name, help=does, description=does, epilog=f"example: grasp {name} {example}"
        )
        command.add_argument(
            "--cell", type=_cell, metavar="FILE", help="a cell file, or a shipped name such as ur5e"
        )
        if reports:
            command.add_argument("--json", action="store_true", help="print one JSON object")
        return command.add_argument

    option = add("train", "Train a policy.", "lift-quick --out runs/first")
    option("recipe", nargs="?", help="a YAML file, or a shipped name such as lift-quick or lift")
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")
    option("--seed", type=seeds, help="(default: 0)")
    option("--engine", help="in place of the recipe's")
    option(
        "--resume",
        type=_path,
        nargs="?",
        const=True,
        metavar="DIR",
        help="continue that run, or the one in --out",
    )
    option(
        "--wandb", nargs="?", const="grasp", metavar="PROJECT", help="also log to Weights & Biases"
    )
    option("--set", **changes)

    option = add("eval", "Score a policy in simulation.", "lift --episodes 500")
    option("policy", help=policy_help)
    option("--episodes", type=counts, help="(default: 200, or 48 for each point of a sweep)")
    option("--seed", type=seeds, default=0)
    option(
        "--protocol",
        choices=("random", "clear"),
        help="clear empties whole bins, as the graph would",
    )
    option("--bins", type=counts, help="to empty (default: 20)")
    option(
        "--sweep", action="store_true", help="score against each error of a real cell, and plot it"
    )
    option(
        "--plot", type=_path, metavar="FILE", help="the sweep's new PNG file (default: under runs/)"
    )
    option("--engine", help="(default: warp where it can use a GPU, else mujoco)")
    option("--rules", choices=("cell", "published"), help="(default: those that it was trained by)")
    option("--sample", action="store_true", help="draw a PPO policy's actions, as published")
    option(
        "--objects",
        help="a tray's set, such as ycb, or a folder (default: unseen); none for no cube",
    )
    option("--geometric", action="store_true", help="rank the picker's grasps by geometry alone")
    option("--random", action="store_true", help="in a tray: score blind grasps, as a baseline")
    option(
        "--look",
        action="append",
        help="a shipped name, such as random, plain or black, or a YAML file; repeatable",
    )
    option(
        "--video",
        type=_path,
        metavar="FILE",
        help="film the first few episodes into a new MP4 file",
    )

    option = add(
        "act",
        "Say what a policy would do on one photo.",
        "lift --image a.png --joints 0,0.88,0,-1.3,0,0.9,0",
    )
    option("policy", help=policy_help)
    option(
        "--image",
        type=_path,
        required=True,
        metavar="FILE",
        help="a full frame or its centred square",
    )
    option("--depth", type=_path, metavar="FILE", help="for the picker: as for grasp plan")
    option("--joints", metavar="Q1,Q2,…", help="in radians; the picker needs none")
    option(
        "--picture",
        type=_path,
        metavar="FILE",
        help="draw what it attends to, and where it takes the cube to be, into a new PNG file",
    )

    option = add(
        "plan", "Rank the grasps in one depth image or cloud.", "--cell euro-box --depth a.npy"
    )
    option("--depth", type=_path, metavar="FILE", help=".npy in metres, or 16-bit PNG in mm")
    option("--cloud", type=_path, metavar="FILE", help="PLY, PCD or .npy, in place of --depth")
    option("--intrinsics", metavar="FX,FY,CX,CY", help="in pixels of the depth image")
    option("--camera-pose", type=_path, metavar="FILE", help="4×4, from optical to base frame")
    option("--region", metavar="X0,Y0,X1,Y1", help="where the objects lie, in the base frame (m)")
    option("--floor", type=float, metavar="Z", help="the height of what they lie on (m)")
    option("--image", type=_path, metavar="FILE", help="colour, aligned with the depth")
    option("--mask", type=_path, metavar="FILE", help="an image that is black but for what to take")
    option("--policy", default="bin", help="a picker (default: bin)")
    option("--picture", type=_path, metavar="FILE", help="a new PNG file (default: under runs/)")

    option = add("preview", "Draw a contact sheet of what a policy will see.", "--look heavy")
    option("recipe", nargs="?", default="lift", help="whose look, crop and sensor (default: lift)")
    option("--look", action="append", help="in place of the recipe's; repeatable")
    option("--engine", default="mujoco")
    option("--seed", type=seeds, default=0)
    option("--out", type=_path, metavar="FILE", help="a new PNG file (default: under runs/)")
    option("--set", **changes)

    option = add(
        "transfer", "Train each way across the reality gap, and score them.", "--out runs/transfer"
    )
    option("--out", type=_path, metavar="DIR", help="a new folder, or one to go on with")
    option("--task", choices=("lift", "bin"), help="(default: that of the cell, else lift)")
    option("--episodes", type=counts, default=120, help="for each score")
    option("--seed", type=seeds, default=0)
    option("--set", **changes)

    def add_graph(option: Callable[..., object]) -> None:
        option("graph", nargs="?", metavar="real|sim_only", help="the graph to start")
        option("arguments", nargs="*", metavar="name:=value", help=graph_help)
        option("--attach", action="store_true", help="join the graph in this shell's ROS domain")

    option = add("setup", "Measure a new cell and write its file.", "sim_only --yes")
    option("graph", nargs="?", metavar="real|sim_only", help="sim_only tries it on a random cell")
    option("arguments", nargs="*", metavar="name:=value", help=graph_help)
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")
    option("--resume", type=_path, metavar="DIR", help="continue that one, with its own settings")
    option("--board", help="squares and their mm (default: 9x6:20); may change with --resume")
    option("--set", **changes | {"help": "answer a question; docs/setup.md lists them"})
    option(
        "--yes", action="store_true", help="take the default answers; real devices still need a yes"
    )
    option("--seed", type=seeds, help="of the random emulated cell (default: 0)")

    option = add(
        "calibrate",
        "Find the camera's pose from pose files, board images, or a tour of the arm.",
        "--robot-poses robot.txt --board-poses board.txt --format kuka",
    )
    option("--robot-poses", type=_path, metavar="FILE", help="the flange in the base frame")
    option("--board-poses", type=_path, metavar="FILE", help="the board in the camera's frame")
    option(
        "--format",
        help="of poses whose file does not show it: kuka, quat, wxyz, rotvec, rpy or matrix, "
        "with units if need be, as in quat,mm or kuka,rad",
    )
    option("--board-format", metavar="FORMAT", help="of the board's poses, if it is another")
    option("--images", type=_path, metavar="DIR", help="of the board, in place of --board-poses")
    option("--board", help="squares and their mm, as 9x6:25; for ChArUco, 9x6:25:4x4_50:18")
    add_graph(option)
    option("--eye-in-hand", action="store_true", help="the camera is on the flange")
    option("--write", action="store_true", help="put the result into the cell file")
    option("--policy", help="to check against the result (default: that of the cell's task)")
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")

    option = add("align", "Lay the twin over the camera's image. Moves nothing.", "--attach")
    add_graph(option)
    option("--image", type=_path, metavar="FILE", help="a whole frame, in place of the live one")
    option("--joints", metavar="Q1,Q2,…", help="in radians, at which it was taken")
    option("--out", type=_path, metavar="FILE", help="a new PNG file (default: under runs/)")

    option = add("doctor", "Check the installation and the devices. Moves nothing.", "sim_only")
    add_graph(option)
    option("--policy", help="to check against the cell (default: the graph's or its task's)")

    option = add("up", "Run the node graph until Ctrl-C.", "sim_only look:=random", reports=False)
    option("graph", choices=("sim_only", "real"))
    option("arguments", nargs="*", metavar="name:=value", help=graph_help)

    option = add(
        "trial", "Run episodes through the node graph and write a report.", "--protocol grid"
    )
    option("arguments", nargs="*", metavar="name:=value", help=graph_help)
    option("--episodes", type=counts, help="(default: 20)")
    option("--bins", type=counts, help="with --protocol clear: to empty, in place of --episodes")
    option("--seed", type=seeds, default=0)
    option(
        "--protocol",
        choices=("random", "grid", "clear"),
        default="random",
        help="where the cube goes; clear empties a tray into its drop zone",
    )
    option("--attach", action="store_true", help="join the graph in this shell's ROS domain")
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")
    option("--resume", type=_path, metavar="DIR", help="continue that trial, with its own settings")
    option(
        "--videos",
        type=_whole(0, 1000),
        default=20,
        metavar="N",
        help="film at most N, failures first",
    )

    option = add(
        "finetune", "Improve a policy on the running graph.", "lift --attach --attempts 300"
    )
    option("policy", nargs="?", help=policy_help)
    option("arguments", nargs="*", metavar="name:=value", help=graph_help)
    option("--attempts", type=_whole(4, 100_000), default=300, help="in all, both checks included")
    option("--seed", type=seeds, default=0)
    option("--attach", action="store_true", help="join the graph in this shell's ROS domain")
    option("--rehearse", action="store_true", help="no graph: the same steps on simulated time")
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")
    option("--resume", type=_path, metavar="DIR", help="continue that one, with its own settings")
    option("--set", **changes | {"help": "change a setting; docs/finetune.md lists them"})

    option = add(
        "replay", "Show where a policy's actions differ from recorded ones.", "runs/trial lift"
    )
    option("recording", type=_path, help="a trial's folder, a recording, or one episode's bag")
    option("policy", nargs="?", default="lift", help=policy_help)

    option = add("report", "Compare training runs.", "runs/first runs/second")
    option("runs", type=_path, nargs="+", metavar="RUN", help="a folder of grasp train")
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")
    option(
        "--episodes", type=_whole(0, 100_000), default=0, help="also score each policy on so many"
    )
    option("--seed", type=seeds, default=0, help="of those episodes")

    option = add(
        "sweep",
        "Train recipes × seeds × settings on Ray.",
        "lift-quick --seeds 0 1 --vary batch=64,128",
    )
    option("recipes", nargs="*", metavar="RECIPE", help="YAML files, or shipped names")
    option("--seeds", type=seeds, nargs="+", default=[0], metavar="S")
    option("--vary", **changes | {"metavar": "KEY=A,B", "help": "a run for each value"})
    option("--set", **changes)
    option("--address", metavar="HOST:PORT", help="of a Ray cluster (default: this machine alone)")
    option("--cores", type=_whole(1, 1024), default=1, help="for each run")
    option(
        "--episodes", type=_whole(0, 100_000), default=0, help="also score each policy on so many"
    )
    option("--out", type=_path, metavar="DIR", help="a new folder (default: under runs/)")
    option("--resume", type=_path, metavar="DIR", help="finish that sweep's runs")

    option = add("export", "Write a policy's network as ONNX.", "lift --out lift.onnx")
    option("policy", help=policy_help)
    option("--out", type=_path, required=True, metavar="FILE", help="a new file")

    option = add("bench", "Time every feature, and stock robosuite beside them.", "peer")
    option(
        "parts",
        nargs="*",
        metavar="PART",
        help="peer, simulation, learning, commands, graph or gpu (default: all)",
    )
    option("--seconds", type=_whole(1, 3600), default=3, help="for each repeated measurement")
    return parser


def _command(name: str) -> ModuleType:
    gc.disable()  # collections would take a fifth of the imports' time
    try:
        return import_module(f"grasp_cli.commands.{name}")
    finally:
        gc.enable()


def _parse(words: list[str]) -> argparse.Namespace:
    for name in {"--joints", "--region"}.intersection(words[:-1]):
        at = words.index(name)  # argparse would take a leading minus for an option
        words[at : at + 2] = [f"{name}={words[at + 1]}"]
    parser = _parser()
    arguments, rest = parser.parse_known_args(words)
    if rest and not (hasattr(arguments, "arguments") and all(":=" in word for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.arguments = [*getattr(arguments, "arguments", ()), *rest]
    if (graph := getattr(arguments, "graph", None)) and ":=" in graph:
        arguments.graph, arguments.arguments = None, [graph, *arguments.arguments]
    elif graph not in (None, "real", "sim_only"):
        parser.error(f"the graph is real or sim_only, not '{graph}'")
    return arguments


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code. Without `words`, this is the whole program."""
    is_program = words is None
    try:
        if is_program:
            interrupts.exit_at_once()
        return _run(_parse(list(sys.argv[1:] if words is None else words)))
    except KeyboardInterrupt:
        return interrupts.INTERRUPTED
    finally:
        if is_program:
            interrupts.let_python_exit()


def _run(arguments: argparse.Namespace) -> int:
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # our matrices are tiny; its threads only spin
    atexit.register(gc.freeze)  # or Python spends half a second on collecting torch's modules
    try:
        with redirect_stdout(sys.stderr):
            command = _command(arguments.command)
            with interrupts.as_keyboard_interrupt():
                result = command.run(arguments)
        _print(json.dumps(result.metrics) if getattr(arguments, "json", False) else result.text)
    except ModuleNotFoundError as error:
        cause = f"grasp {arguments.command} needs {to_install(error.name or '')}"
    except GraspError as error:
        cause = str(error)
    except OSError as error:
        cause = describe_os_error(error)
    else:
        return int(result.exit_code)
    print(f"error: {cause}", file=sys.stderr)
    return 1


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        # Python would try again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # as with `| head`
            raise
