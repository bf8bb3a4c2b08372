"""`grasp calibrate`."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from grasp_cli.commands import Result
from grasp_cli.live import frame_grabber_for
from grasp_cli.reports.calibration import describe_calibration, draw_calibration, metrics_of
from grasp_core.arrays import Floats
from grasp_core.calibration.boards import Board
from grasp_core.calibration.hand_eye import apart, calibrate, describe
from grasp_core.calibration.pictures import Pairs, read_pairs
from grasp_core.calibration.pose_formats import Format
from grasp_core.calibration.poses import read_poses
from grasp_core.cell import DEFAULT_CELL, Camera, Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.cell_editing import write_camera
from grasp_core.files.folders import dated_folder, require_unused
from grasp_core.files.settings import check
from grasp_core.policy_card import NO_POLICY, load_card
from grasp_core.sensors.observation import View

_WAYS = (
    "give one source of poses: --robot-poses FILE --board-poses FILE; "
    "or --images DIR --board BOARD; "
    "or real, sim_only or --attach, with --board BOARD"
)


def run(arguments: Namespace) -> Result:
    _check(arguments)
    out = arguments.out or dated_folder("calibrate")
    if arguments.policy:
        load_card(arguments.policy)  # a wrong name must show before the arm moves
    require_unused(out)
    pairs, cell_file, camera = _gather(arguments, out)
    eye_in_hand = arguments.eye_in_hand or camera.on_wrist
    try:
        found = calibrate(pairs.flanges, pairs.boards, eye_in_hand)
    except GraspError as error:
        if pairs.read_as:
            raise GraspError(f"{error} (read {pairs.read_as})") from None
        if not (out / "poses.txt").exists():
            raise
        folder = shlex.quote(str(out))
        again = f"grasp calibrate --images {folder} --cell {folder}/cell.yaml --format quat"
        raise GraspError(f"{error}. To try again without moving: {again} --board …") from None

    metrics, lines = metrics_of(found, pairs, eye_in_hand), describe_calibration(found, pairs)
    if pairs.read_as:
        metrics["read_as"] = pairs.read_as
        lines.insert(0, f"Read {pairs.read_as}.")
    (out / "report").mkdir(parents=True, exist_ok=True)
    draw_calibration(found, pairs, picture := out / "report" / "calibration.png")
    metrics["picture"] = str(picture)
    lines.append(f"Picture: {picture}")
    if eye_in_hand == camera.on_wrist:
        cell = load_cell(cell_file)
        moved = cell.model_copy(update={"camera": _at(camera, found.camera_pose)})
        lines += _consequences(cell, moved, arguments.policy or cell.task.name, metrics)
        if arguments.write:
            View.of(moved)  # a camera that cannot see the pick area is not this cell's
            metrics["backup"] = str(write_camera(cell_file, moved.camera))
            lines.append(f"Written to {cell_file}; the old file is {metrics['backup']}")
        else:
            lines.append("Nothing was written; --write puts the pose into the cell file.")
    return Result("\n".join(lines), metrics)


def _check(arguments: Namespace) -> None:
    live = bool(arguments.graph or arguments.attach)
    sources = [bool(arguments.board_poses), bool(arguments.images), live]
    complete = arguments.robot_poses if arguments.board_poses else arguments.board
    if sum(sources) != 1 or not complete or (not live and arguments.arguments):
        raise GraspError(_WAYS)
    if arguments.board_format and not arguments.board_poses:
        raise GraspError("--board-format is for --board-poses; leave it out")
    Format.parse(arguments.format)  # a wrong one must show before the arm moves
    if arguments.write and not live:
        _require_mount(arguments, load_cell(arguments.cell).camera)


def _require_mount(arguments: Namespace, camera: Camera) -> None:
    if arguments.eye_in_hand and not camera.on_wrist:
        raise GraspError(
            "the cell file has a fixed camera; leave out --eye-in-hand, or give it camera.mount: "
            "wrist and a rough pose in the flange's frame, as ur5e-wrist has"
        )


def _gather(arguments: Namespace, out: Path) -> tuple[Pairs, Path, Camera]:
    """The pairs, the cell's file, and its camera with the lens that the pairs were seen through."""
    if arguments.graph or arguments.attach:
        from grasp_experiments.calibration_tour import tour

        board = Board.parse(arguments.board)
        with frame_grabber_for(arguments, moving=True, board=arguments.board) as grabber:
            _require_mount(arguments, grabber.cell.camera)
            if (running := grabber.client.setting("policy")) != NO_POLICY:
                arguments.policy = arguments.policy or running
            pairs, camera = tour(grabber, board, out)
        return pairs, grabber.cell_file, camera
    cell_file, camera = arguments.cell or DEFAULT_CELL.resolve(), load_cell(arguments.cell).camera
    if arguments.images:
        board = Board.parse(arguments.board)
        pairs = read_pairs(arguments.images, arguments.robot_poses, arguments.format, board, camera)
    else:
        robot = read_poses(arguments.robot_poses, arguments.format)
        seen = read_poses(arguments.board_poses, arguments.board_format or arguments.format)
        read_as = f"robot poses as {robot.read_as} and board poses as {seen.read_as}"
        count = len(robot.poses)
        pairs = Pairs(robot.poses, seen.poses, list(range(count)), [""] * count, read_as)
    return pairs, cell_file, camera


def _at(camera: Camera, pose: Floats) -> Camera:
    rows = np.round(pose[:3], 6) + 0.0
    values = {"position_m": rows[:, 3].tolist(), "rotation": rows[:, :3].tolist()}
    return check(Camera, camera.model_dump() | values, "the result")


def _consequences(old: Cell, new: Cell, name: str, metrics: dict[str, Any]) -> list[str]:
    moved = apart(old.camera.to_mount, new.camera.to_mount)
    metrics |= {"moved_mm": 1000 * moved[0], "moved_deg": np.degrees(moved[1]), "policy_fits": True}
    metrics["policy"] = name
    verdict = f"Policy {name} still covers that."
    try:
        load_card(name).require_fit(new)
    except GraspError as error:
        metrics["policy_fits"], verdict = False, f"Policy {name} does not cover that: {error}"
    return [f"The camera is {describe(moved)} from where the cell file has it.", verdict]
