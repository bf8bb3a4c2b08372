"""Takes a cell through the steps of `grasp setup` on a graph. Each is skipped once it is done."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from grasp_bringup.options import read_options
from grasp_core.arrays import Floats
from grasp_core.calibration.boards import Board
from grasp_core.calibration.hand_eye import calibrate, describe
from grasp_core.calibration.pictures import read_pairs
from grasp_core.calibration.tour import plan_tour
from grasp_core.cell import Camera, Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.findings import Finding
from grasp_core.robot.kinematics import tool_pose
from grasp_core.setup.folder import Plan, SetupFolder, Start, Touch, write_cell, write_settings
from grasp_core.setup.layout import rounded
from grasp_core.setup.measurement import check_registration, measure_cell, needs_touch
from grasp_core.setup.random_cell import touching_table
from grasp_core.setup.scans import Scan
from grasp_core.setup.survey import (
    ACROSS_M,
    ALONG_M,
    UP_M,
    plan_scans,
    plan_wrist_tour,
    survey_cell,
)
from grasp_description.surfaces import body_of
from grasp_experiments.diagnostics import check_devices
from grasp_experiments.frame_grabber import FrameGrabber, Shot, open_frame_grabber
from grasp_experiments.interrupts import deferred_interrupt
from grasp_ros.client import SILENT_S

_SCENES = {"bin": "the empty bin", "lift": "the cube"}
_CAPTURE_MARGIN = 1.25
_JOG = """\
Put {scene} where it is to be, and clear the table around it.
Print {sheet}, glue it to a stiff plate, and {board}
Jog the gripper over the middle of {scene}, pointing down, with the fingertips 10 to 15 cm above
everything there. Then let the arm's driver run. Nothing moves yet.
Type yes when that is done:"""
_CARRIED = """\
fix that to the flange, facing the camera.
It must stay above the fingertips, and reach no further than 25 cm from the gripper's axis."""
_LYING = "lay that in the bin, where the camera sees all of it."
_TOUCH = """\
Jog the open gripper straight down onto bare table, until its fingertips just hold a sheet of paper
on the table. Then let the arm's driver run. Nothing will move.
Type yes when that is done:"""
_SPACE = (
    f"The fingertips go up to {100 * ACROSS_M:.0f} cm to either side of where you jogged them, "
    f"{100 * ALONG_M:.0f} cm in and out and {100 * UP_M:.0f} cm up,\nand never lower. "
)
_TOUR = f"""\
The arm will visit {{count}} poses for pictures of the board, slowly, tilted by up to 20°.
{_SPACE}Check that the arm and all that it carries have that room, and stand back.
Type yes to move the arm:"""
_SCAN = f"""\
Take the board away, and empty the gripper. It will open, after a sweep of its whole stroke if it is
not active yet. The arm will then visit {{count}} poses, slowly, tilted by up to 35°.
{_SPACE}Check that the arm has that room, and stand back.
Type yes to move the arm and the gripper:"""


class GuidedSetup:
    """`confirm` puts a question to the user, and raises unless the answer is yes."""

    def __init__(self, folder: SetupFolder, plan: Plan, confirm: Callable[[str], None]) -> None:
        self._folder, self._plan, self._confirm = folder, plan, confirm
        self._board = Board.parse(plan.board)
        self._real = read_options(plan.graph, plan.arguments).real

    def measure(self) -> None:
        """Do whatever is missing for the folder's cell file, and write that."""
        folder = self._folder
        if folder.cell.exists():
            return
        draft = load_cell(folder.draft)
        if "arm" in self._real:
            _require_confirmed(draft, folder.draft)
        if not folder.start.exists():
            scene, board = _SCENES[self._plan.task], _LYING if draft.camera.on_wrist else _CARRIED
            self._confirm(_JOG.format(scene=scene, sheet=folder.sheet, board=board))
            write_settings(self._look(draft), folder.start)
        start = folder.read_start()
        joints = np.array(start.joints_rad)
        camera, count = self._survey(survey_cell(_with_camera(draft, start.camera), joints), start)

        saved = [folder.read_scan(number) for number in range(count)]
        if not camera.stream_topic:  # a stream's frames are not waited for
            capture_s = _CAPTURE_MARGIN * max(took_s for *_, took_s in saved)
            capture_s = max(round(capture_s, 2), camera.capture_3d_s)
            camera = camera.model_copy(update={"capture_3d_s": capture_s})
        draft, scans = _with_camera(draft, camera), [Scan(*each[:2]) for each in saved]
        touch = self._touch(draft) if needs_touch(camera) else None
        try:
            cell = measure_cell(draft, self._plan.task, body_of(draft.robot), scans, joints, touch)
        except GraspError as error:
            kept = f"{folder.scans} or {folder.touch}" if touch else folder.scans
            raise GraspError(f"{error}. To measure again, delete {kept}") from None
        write_cell(cell, folder.cell, "Measured by grasp setup.")

    def inspect(self) -> tuple[Cell, Shot, list[Finding]]:
        """The folder's cell, a live frame, and doctor's findings. It moves nothing."""
        folder, cell = self._folder, load_cell(self._folder.cell)
        with self._graph(cell) as grabber:
            findings, shot = list(check_devices(grabber)), grabber.shoot()
        count = len(list(folder.scans.glob("scan_*.npz")))
        if cell.tray and count and not cell.camera.on_wrist:
            scans = [Scan(*folder.read_scan(n)[:2]) for n in range(count)]
            findings.append(check_registration(cell, body_of(cell.robot), scans))
        return cell, shot, findings

    def _look(self, draft: Cell, resized: bool = False) -> Start:
        """Read the joints and the lens, with the devices only listened to."""
        camera = draft.camera
        with self._graph(draft, board=True, until_ready=False) as grabber:
            width, height = grabber.frame_size()
            if is_known := resized or (width, height) == (camera.width, camera.height):
                grabber.client.wait_until_ready(6 * SILENT_S)
                shot = grabber.shoot()
        if not is_known:  # any true lens shows the view of so narrow a one
            lens = {"fx": 2.0 * width, "fy": 2.0 * width, "cx": width / 2, "cy": height / 2}
            camera = camera.model_copy(update=lens | {"width": width, "height": height})
            return self._look(_with_camera(draft, camera), resized=True)
        if not shot.has_info:
            raise GraspError("camera_info has no lens; give the camera's driver its calibration")
        survey_cell(_with_camera(draft, shot.camera), shot.joints)  # refuses a bad pose
        if (board := self._board.find(shot.frame, shot.camera)) is None:
            raise GraspError(
                f"the camera does not see the board {self._plan.board}; "
                "it must be in view as a whole, sharp, and free of glare"
            )
        joints, board_m = tuple(shot.joints.tolist()), float(np.linalg.norm(board[:3, 3]))
        return Start(joints_rad=joints, camera=shot.camera, board_m=board_m)

    def _touch(self, draft: Cell) -> Touch:
        folder = self._folder
        if not folder.touch.exists():
            self._confirm(_TOUCH)
            with self._graph(draft) as grabber:
                if "arm" not in self._real:  # as the user was asked to
                    joints = touching_table(load_cell(folder.emulated))
                    grabber.client.set_fault("arm_at", values=tuple(joints.tolist()))
                joints, opening_m = grabber.at_rest()
            write_settings(
                Touch(joints_rad=tuple(joints.tolist()), opening_m=opening_m), folder.touch
            )
        return folder.read_touch()

    def _survey(self, survey: Cell, start: Start) -> tuple[Camera, int]:
        """The calibrated camera and the number of scans. A graph runs only if one is missing."""
        folder = self._folder
        tour = (
            plan_wrist_tour(survey, start.board_m) if start.camera.on_wrist else plan_tour(survey)
        )
        stops = {n: goal for n, goal in enumerate(tour) if not folder.stop(n).exists()}
        with ExitStack() as stack:
            grabber = None
            if stops:
                grabber = stack.enter_context(self._graph(survey, moving=True, board=True))
                self._tour(grabber, stops)
            camera = self._calibrated(start.camera)
            goals = plan_scans(survey, camera)
            if missing := {n: goal for n, goal in enumerate(goals) if not folder.scan(n).exists()}:
                self._scan(
                    grabber or stack.enter_context(self._graph(survey, moving=True)), missing
                )
        return camera, len(goals)

    def _tour(self, grabber: FrameGrabber, stops: dict[int, Floats]) -> None:
        grabber.client.wait_until_ready(SILENT_S)
        self._confirm(_TOUR.format(count=len(stops)))
        for done, (number, goal) in enumerate(stops.items(), 1):
            grabber.go_to(goal)
            shot = grabber.shoot()
            flange = tool_pose(shot.joints, grabber.cell.robot.to_flange)
            self._folder.write_stop(number, shot.frame, flange)
            print(f"board {done}/{len(stops)}", flush=True)

    def _calibrated(self, camera: Camera) -> Camera:
        try:
            pairs = read_pairs(self._folder.tour, None, "quat", self._board, camera)
            found = calibrate(pairs.flanges, pairs.boards, camera.on_wrist)
        except GraspError as error:
            raise GraspError(f"{error}. To tour again, delete {self._folder.tour}") from None
        print(f"The camera is known to within {describe(found.uncertainty)}.", flush=True)
        rows = found.camera_pose[:3]
        pose = {"position_m": rounded(rows[:, 3], 6), "rotation": rounded(rows[:, :3], 6)}
        return Camera.model_validate(camera.model_dump() | pose)

    def _scan(self, grabber: FrameGrabber, goals: dict[int, Floats]) -> None:
        client = grabber.client
        client.wait_until_ready(SILENT_S)
        self._confirm(_SCAN.format(count=len(goals)))
        if self._plan.task == "lift" and self._folder.emulated.exists():  # as the user was asked to
            client.place_object(0, (*grabber.cell.object.area_centre_m, 0.0))
        grabber.open_gripper()
        for done, (number, goal) in enumerate(goals.items(), 1):
            grabber.go_to(goal)
            self._folder.write_scan(number, *grabber.shoot_depth())
            print(f"scan {done}/{len(goals)}", flush=True)

    @contextmanager
    def _graph(
        self, cell: Cell, moving: bool = False, board: bool = False, **options: Any
    ) -> Iterator[FrameGrabber]:
        """Only a graph that moves takes depth. The arm is stopped however it ends."""
        plan, emulated = self._plan, self._folder.emulated
        with TemporaryDirectory(prefix="grasp-") as scratch, deferred_interrupt() as check:
            write_settings(cell, path := Path(scratch, "cell.yaml"))
            given = plan.arguments | {"cell": str(path), "board": plan.board if board else ""}
            if not moving:
                given.pop("zivid_settings", None)  # they are for 3D captures
            options |= {"depth": moving, "emulated_cell": emulated if emulated.exists() else None}
            options |= {"log": self._folder.log, "check": check}
            with open_frame_grabber(plan.graph, given, moving, **options) as grabber:
                try:
                    yield grabber
                finally:
                    with suppress(GraspError):
                        grabber.client.command("stop")
            check()


def _with_camera(cell: Cell, camera: Camera) -> Cell:
    return cell.model_copy(update={"camera": camera})


def _require_confirmed(draft: Cell, path: Path) -> None:
    if not (draft.arm.collision_stop_confirmed and draft.arm.load_data_confirmed):
        raise GraspError(
            "a real arm moves only once you have confirmed its collision stop and its load data. "
            "Check both as docs/real-robot.md describes, and set arm.collision_stop_confirmed and "
            f"arm.load_data_confirmed in {path}. Put the cabinet's arm.joint_limits_deg there too"
        )
