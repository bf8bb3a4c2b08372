"""The commands that need no ROS, each in a new process."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from grasp_cli.benchmarks import Bench, Row
from grasp_cli.benchmarks.timing import at_two_sizes, grasp, python, timed_command
from grasp_core.calibration.poses import write_poses
from grasp_core.cell import Cell, load_cell
from grasp_core.robot.kinematics import displace, tool_pose
from grasp_core.tasks.success import describe_lifts

TO_SIMULATE = "torch, mujoco, numba, cv2"
_MOVES, _NOISE = np.repeat([0.1, 0.35], 3), np.repeat([0.0004, 0.002], 3)  # m and rad


def measure(bench: Bench) -> Iterator[Row]:
    cell, folder = load_cell(), bench.scratch
    yield timed_command("grasp --help", ["--help"], "argparse")

    Image.new("RGB", (cell.camera.width, cell.camera.height), "tan").save(photo := folder / "a.png")
    joints = ",".join(map(str, cell.home))
    yield timed_command("grasp act", ["act", "lift", "--image", photo, "--joints", joints], "torch")
    yield from at_two_sizes(
        "grasp eval, {} episodes", lambda count: ["eval", "lift", "--episodes", count], TO_SIMULATE
    )

    def calibration(count: int) -> list[object]:
        words: list[object] = ["calibrate", "--format", "quat", "--out", folder / f"poses{count}"]
        for name, poses in zip(("robot", "board"), _pose_pairs(cell, count), strict=True):
            write_poses(path := folder / f"{name}{count}.txt", poses)
            words += [f"--{name}-poses", path]
        return words

    yield from at_two_sizes(
        "grasp calibrate, {} poses", calibration, "scipy.optimize, matplotlib.figure"
    )

    trained = timed_training("lift-quick", run := folder / "run")
    note = trained.note
    if peer := bench.metrics.get("steps_per_s"):
        note += f"; the time of {trained.seconds * peer['robosuite']:.0f} robosuite steps"
    yield trained._replace(bare_seconds=python("-c", f"import {TO_SIMULATE}").seconds, note=note)
    yield timed_command(
        "grasp report", ["report", run, "--out", folder / "report"], "matplotlib.figure"
    )


def timed_training(recipe: str, run: Path) -> Row:
    """A whole run, with its score on the `mujoco` engine."""
    trained = grasp("train", recipe, "--out", run)
    score = grasp("eval", run, "--engine", "mujoco", "--episodes", 200, "--json").metrics
    note = describe_lifts(score["lifted"], score["episodes"])
    return Row(f"grasp train {recipe}", "run", trained.seconds, None, trained.megabytes, note)


def _pose_pairs(cell: Cell, count: int) -> np.typing.NDArray[np.float64]:
    """The flange, and a board on it as the camera measures it, (2, count, 4, 4)."""
    rng, home = np.random.default_rng(0), tool_pose(cell.home, cell.limits().chain)
    flanges = [displace(home, _MOVES * rng.uniform(-1, 1, 6)) for _ in range(count)]
    from_base = np.linalg.inv(cell.camera.to_base)
    return np.array(
        [flanges, [displace(from_base @ each, rng.normal(0, _NOISE)) for each in flanges]]
    )
