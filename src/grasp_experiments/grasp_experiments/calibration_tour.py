"""Takes the arm through the calibration tour, and keeps what the camera saw."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from grasp_core.arrays import Floats
from grasp_core.calibration.boards import Board
from grasp_core.calibration.pictures import TOUR_CELL_FILE, Pairs
from grasp_core.calibration.poses import write_poses
from grasp_core.calibration.tour import plan_tour
from grasp_core.cell import Camera
from grasp_core.errors import GraspError, errors_of
from grasp_core.files.settings import write_yaml
from grasp_core.robot.kinematics import tool_pose
from grasp_experiments.frame_grabber import FrameGrabber
from grasp_experiments.trials.scorers import ask
from grasp_ros.client import SILENT_S

_PATIENCE = 5  # stops without a sight of the board before the tour is given up
_QUESTION = """\
The arm will rise, then visit {count} poses over the pick area, slowly. The gripper is left alone.
{board} Clear the table and stand back.
Type yes to move the arm:"""
_BOARD = {
    "fixed": """\
The board must be fixed to the flange, face the camera at home, stay above the fingertips, and
reach no further than 25 cm from the gripper's axis.""",
    "wrist": "The board must lie flat and still in the middle of the pick area, with no bin.",
}


def tour(grabber: FrameGrabber, board: Board, folder: Path) -> tuple[Pairs, Camera]:
    """The pairs, and the camera with its true lens. `folder` gets images, poses and cell."""
    client, cell, goals = grabber.client, grabber.cell, plan_tour(grabber.cell)
    client.wait_until_ready(SILENT_S)
    camera = grabber.shoot().camera
    client.wait(lambda: client.truth, 0.5)
    emulated = client.truth and client.truth.all_emulated
    question = _QUESTION.format(count=len(goals), board=_BOARD[cell.camera.mount])
    if not emulated and ask(question) not in ("y", "yes"):
        raise GraspError("not confirmed, so nothing has moved")
    folder.mkdir(parents=True, exist_ok=True)
    write_yaml(cell.model_copy(update={"camera": camera}), folder / TOUR_CELL_FILE)

    flanges: list[Floats] = []
    boards: dict[int, Floats] = {}
    names = [f"stop_{number:02}.jpg" for number in range(len(goals))]
    try:
        for number, (goal, name) in enumerate(zip(goals, names, strict=True)):
            with errors_of("the tour ended early"):
                grabber.go_to(goal)
            shot = grabber.shoot()
            flanges.append(tool_pose(shot.joints, cell.robot.to_flange))
            Image.fromarray(shot.frame).save(folder / name, quality=95)
            write_poses(folder / "poses.txt", np.array(flanges))
            if (pose := board.find(shot.frame, camera)) is not None:
                boards[number] = pose
            print(
                f"pose {number + 1}/{len(goals)}: board {'not ' * (pose is None)}found", flush=True
            )
            if number + 1 == _PATIENCE and not boards:
                raise GraspError(f"the board was never found; check --board, and look at {folder}")
    finally:
        with suppress(GraspError):
            client.command("stop")
    found = list(boards)
    return Pairs(np.array(flanges)[found], np.array(list(boards.values())), found, names), camera
