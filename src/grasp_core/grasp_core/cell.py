"""The cell file: what stands where, and the limits that hold there. See docs/cell.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from grasp_core.arrays import Floats
from grasp_core.control.limits import Limits, Walls
from grasp_core.errors import GraspError, errors_of, suggest
from grasp_core.files.folders import with_home
from grasp_core.files.settings import CONFIG, Settings, check, read_yaml
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import tool_pose
from grasp_core.robot.model_folder import Kind, shipped_models
from grasp_core.robot.robot_model import RobotModel, robot_model
from grasp_core.robot.settings import Arm, Gripper, Tool
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.feasibility import flaws
from grasp_core.tasks.lift import LiftSpec
from grasp_core.tasks.spec import TaskSpec

DEFAULT_CELL, BIN_CELL = CONFIG / "cell.yaml", CONFIG / "bin_cell.yaml"
SHIPPED_CELLS = {"iiwa14": DEFAULT_CELL, "tray": BIN_CELL} | {
    path.stem: path for path in sorted(CONFIG.glob("cells/*.yaml"))
}
PICKER_CELL = "euro-box"
TASKS: dict[str, type[TaskSpec]] = {each.name: each for each in (LiftSpec, BinSpec)}
_DEXTEROUS_SHARE = 0.38  # of the arm's best manipulability
_MOST_FROM_FLANGE_M = 0.5

Metres = Annotated[float, Field(ge=-10, le=10)]
Share = Annotated[float, Field(ge=0, le=1)]
Point2 = tuple[Metres, Metres]
Point3 = tuple[Metres, Metres, Metres]
Row3 = tuple[float, float, float]


class _Box(Settings):
    min_m: tuple[float, ...]
    max_m: tuple[float, ...]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not np.less(self.min_m, self.max_m).all():
            raise ValueError("each value of min_m must be below that of max_m")
        return self


class Table(_Box):
    """The cell file's `table` group: the extent and height of its top."""

    min_m: Point2
    max_m: Point2
    height_m: float = Field(ge=-1, le=1)


class Obstacle(_Box):
    """One of the cell file's `obstacles`: a box along the base frame's axes."""

    name: str = Field(min_length=1, max_length=60)
    min_m: Point3
    max_m: Point3


class Workspace(_Box):
    """The cell file's `workspace` group: where the gripper may go, and how fast near objects."""

    min_m: Point3
    max_m: Point3
    floor_margin_m: float = Field(ge=0.004, le=0.1)
    slow_height_m: float = Field(gt=0, le=1)
    slow_speed_m_s: float = Field(gt=0, le=0.25)
    max_tilt_deg: float = Field(ge=5, le=45)


class Object(Settings):
    """The cube and where it may lie. A tray's objects have only the density, and its floor."""

    size_m: float = Field(0.04, ge=0.015, le=0.055)
    colour: tuple[Share, Share, Share] = (0.5, 0.5, 0.5)
    density_kg_m3: float = Field(ge=20, le=8000)
    area_centre_m: Point2
    area_size_m: tuple[Share, Share]
    area_yaw_deg: float = Field(ge=-180, le=180)

    def in_area(self, shares: Floats, margin_m: float = 0.0) -> Floats:
        """Base-frame x and y, (n, 2), of points given from -1 to 1 across the pick area."""
        half = np.array(self.area_size_m) / 2 + margin_m
        return np.asarray(self.area_centre_m + (shares * half) @ _turn(self.area_yaw_deg).T)

    def from_centre(self, points_m: Floats) -> Floats:
        """Base-frame x and y, (..., 2), along the pick area's own axes and from its centre."""
        return np.asarray((points_m - self.area_centre_m) @ _turn(self.area_yaw_deg))

    def corners(self, margin_m: float = 0.0) -> Floats:
        """The pick area's corners, (4, 2)."""
        return self.in_area(np.array([[-1.0, -1], [-1, 1], [1, 1], [1, -1]]), margin_m)


class Tray(Settings):
    """The cell file's `tray` group. It stands on the table, and its floor is the pick area."""

    floor_m: float = Field(ge=0, le=0.05)
    wall_height_m: float = Field(ge=0, le=0.3)
    wall_lean_m: float = Field(ge=0, le=0.1)
    wall_thickness_m: float = Field(0.008, ge=0.001, le=0.05)
    divider_height_m: float = Field(ge=0, le=0.06)
    drop_zone_m: Point2
    count: int = Field(5, ge=1, le=30)
    meshes: str = ""


class Camera(Settings):
    """The cell file's `camera` group: its pose, lens and capture times."""

    mount: Literal["fixed", "wrist"] = "fixed"
    position_m: Point3
    rotation: tuple[Row3, Row3, Row3]
    # On the wrist: a box around it in its optical frame, by default a RealSense D435's.
    body_min_m: Point3 = (-0.0125, -0.0125, -0.021)
    body_max_m: Point3 = (0.0775, 0.0125, 0.0043)
    least_range_m: float = Field(0.28, ge=0.05, le=1)
    error_m: float = Field(0.003, ge=0.001, le=0.02)
    width: int = Field(ge=64, le=8192)
    height: int = Field(ge=64, le=8192)
    fx: float = Field(gt=10)
    fy: float = Field(gt=10)
    cx: float = Field(gt=0)
    cy: float = Field(gt=0)
    distortion: tuple[float, ...] = (0.0,) * 5
    colour_space: Literal["srgb", "linear_rgb"]
    capture_2d_s: float = Field(ge=0, le=2)
    capture_3d_s: float = Field(ge=0, le=10)
    depth_kind: Literal["structured_light", "stereo"] = "structured_light"
    serial_number: str
    stream_topic: str = Field(pattern=r"^(/[A-Za-z_]\w*)*$")
    depth_topic: str = Field("", pattern=r"^(/[A-Za-z_]\w*)*$")

    @model_validator(mode="after")
    def _topics_agree(self) -> Self:
        if self.depth_topic and self.stream_topic in ("", self.depth_topic):
            raise ValueError(
                "depth_topic needs a stream_topic for the colour that it is aligned to"
            )
        return self

    @model_validator(mode="after")
    def _mount_agrees(self) -> Self:
        if not np.less(self.body_min_m, self.body_max_m).all():
            raise ValueError("each value of body_min_m must be below that of body_max_m")
        if self.on_wrist and (away_m := np.linalg.norm(self.position_m)) > _MOST_FROM_FLANGE_M:
            raise ValueError(
                f"with mount: wrist, position_m is in the flange's frame, and {away_m:.2f} m "
                f"from the flange is over the {_MOST_FROM_FLANGE_M} m allowed"
            )
        return self

    @field_validator("rotation")
    @classmethod
    def _is_a_rotation(cls, rows: tuple[Row3, Row3, Row3]) -> tuple[Row3, Row3, Row3]:
        matrix = np.array(rows)
        if not np.allclose(matrix @ matrix.T, np.eye(3), atol=2e-3) or np.linalg.det(matrix) < 0:
            raise ValueError("not a rotation: rows must be orthonormal and right-handed")
        return rows

    @field_validator("distortion")
    @classmethod
    def _is_opencvs(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if len(values) not in (5, 8):
            raise ValueError("give the 5 values of plumb_bob or the 8 of rational_polynomial")
        return values

    @property
    def has_depth(self) -> bool:
        return bool(self.depth_topic or not self.stream_topic)

    @property
    def on_wrist(self) -> bool:
        return self.mount == "wrist"

    @property
    def to_mount(self) -> Floats:
        """The optical frame in the base frame, or on the wrist in the flange's, (4, 4)."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self.rotation, self.position_m
        return pose

    @property
    def to_base(self) -> Floats:
        """A fixed camera's optical frame in the base frame, (4, 4)."""
        if self.on_wrist:
            raise GraspError("this needs a fixed camera, and the cell has camera.mount: wrist")
        return self.to_mount


class Cell(Settings):
    """A whole cell file. Positions are in the robot's base frame."""

    format: Literal[1]
    control_period_s: float = Field(ge=0.02, le=0.2)
    arm: Arm
    tool: Tool
    gripper: Gripper
    table: Table
    workspace: Workspace
    object: Object
    tray: Tray | None = None
    obstacles: tuple[Obstacle, ...] = Field((), max_length=64)
    camera: Camera

    @field_validator("control_period_s")
    @classmethod
    def _in_whole_cycles(cls, period_s: float) -> float:
        if abs(round(period_s / CYCLE_S) * CYCLE_S - period_s) > 1e-9:
            raise ValueError(f"must be a multiple of {CYCLE_S} s")
        return period_s

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self.task.check_keys()
        corners = self.object.corners()
        for name, box in (("workspace", self.workspace), ("table", self.table)):
            if (corners < box.min_m[:2]).any() or (corners > box.max_m[:2]).any():
                raise ValueError(f"the object's pick area reaches outside the {name}")
        if self.workspace.min_m[2] > self.table.height_m + self.object.size_m / 2:
            raise ValueError("workspace.min_m keeps the grip point above the object's centre")
        if self.workspace.slow_height_m < self.object.size_m:
            raise ValueError("workspace.slow_height_m must be at least object.size_m")
        if self.arm.speed_fraction > self.arm.cabinet_speed_fraction:
            raise ValueError("arm.speed_fraction is above arm.cabinet_speed_fraction")
        return self

    @property
    def task(self) -> TaskSpec:
        """What is to be done in this cell."""
        return BinSpec(self) if self.tray else LiftSpec(self)

    @property
    def robot(self) -> RobotModel:
        carried = self.camera if self.camera.on_wrist else None
        return robot_model(self.arm, self.tool, self.gripper, carried)

    def camera_pose(self, joints: Floats) -> Floats:
        """The optical frame in the base frame, (4, 4), with the arm at those joints (rad)."""
        if not self.camera.on_wrist:
            return self.camera.to_base
        return np.asarray(tool_pose(joints, self.robot.to_flange) @ self.camera.to_mount)

    @property
    def floor_height_m(self) -> float:
        """Of what the objects lie on."""
        return self.task.floor_height_m

    @property
    def lowest_tips_m(self) -> float:
        """How near to what the objects lie on the limits let the closed fingertips come."""
        by_the_box_m = self.workspace.min_m[2] - self.robot.tip_m - self.floor_height_m
        return max(self.workspace.floor_margin_m, by_the_box_m)

    @property
    def home(self) -> Floats:
        """The start joints (rad)."""
        return np.array(self.arm.home_rad)

    def require_task(self, name: str, needed_by: str) -> None:
        if self.task.name != name:
            raise GraspError(f"{needed_by} needs a cell {TASKS[name].setting}")

    def require_like(self, actual: "Cell") -> None:
        """Refuse a simulated world that this cell file could not describe, however roughly."""
        self.require_task(actual.task.name, "the simulated world")
        if actual.camera.mount != self.camera.mount:
            raise GraspError(
                f"the simulated world has camera.mount: {actual.camera.mount}, and the policy's "
                f"cell has {self.camera.mount}; only the picker, bin, works with a wrist camera"
            )
        if not self.robot.arm.moves_like(actual.robot.arm, within_m=0.1):
            raise GraspError(
                f"the simulated world has the {actual.robot.arm.title}, "
                f"which cannot be driven as the {self.robot.arm.title}"
            )

    def limits(self, speed_scale: float = 1.0, mapped: bool = False) -> Limits:
        """The limits on one control period's motion, optionally slowed further.

        A motion that is `mapped` has been checked against the walls' true shape, with the gripper's
        true opening. The height floor then holds for the closed fingertips.
        """
        arm, space, period_s = self.arm, self.workspace, self.control_period_s * speed_scale
        robot, margin_rad = self.robot, np.radians(arm.joint_margin_deg)
        gripper = robot.gripper
        corners_m = [(*gripper.pad.max_m[:2], gripper.closed_tip_m), *gripper.envelope_m[:, 1]]
        if mapped:
            corners_m = [(gripper.pad.max_m[0], gripper.file.pad_m[1], gripper.closed_tip_m)]
        return Limits(
            chain=robot.to_grip_point,
            tip_m=robot.tip_m,
            stroke_m=gripper.stroke_m,
            corners_m=np.array(corners_m) - (0, 0, self.tool.grip_point_m),
            low_rad=robot.range_rad[0] + margin_rad,
            high_rad=robot.range_rad[1] - margin_rad,
            step_rad=robot.arm.speed_rad_s * arm.speed_fraction * period_s,
            dexterous=_DEXTEROUS_SHARE * robot.arm.best_manipulability,
            box_min_m=np.array(space.min_m),
            box_max_m=np.array(space.max_m),
            table_m=self.floor_height_m,
            floor_m=self.floor_height_m + space.floor_margin_m,
            slow_below_m=self.floor_height_m + space.slow_height_m,
            slow_step_m=space.slow_speed_m_s * period_s,
            tilt_rad=float(np.radians(space.max_tilt_deg)),
            period_s=self.control_period_s,
            walls=Walls() if mapped else self.task.walls,
        )


def _turn(degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def find_cell(name: str | Path | None = None) -> Path:
    """The file of a shipped name, or the path itself; by default the reference cell's."""
    if isinstance(name, str) and name in SHIPPED_CELLS:
        return SHIPPED_CELLS[name]
    path = with_home(name or DEFAULT_CELL)
    if not (path.suffix or len(path.parts) > 1 or path.exists()):
        raise GraspError(
            f"no cell '{name}': it is neither a file nor a shipped name; "
            + suggest(str(name), SHIPPED_CELLS)
        )
    return path


def load_cell(name: str | Path | None = None) -> Cell:
    """Read a cell to train or move in, from a file or by a shipped name."""
    path = find_cell(name)
    return _workable(load_stored_cell(path), path)


def load_stored_cell(path: Path) -> Cell:
    """Read the cell file that a run has kept, whether or not the arm could work in it."""
    cell = check(Cell, read_yaml(path), path)

    def beside(folder: str) -> str:
        return str((path.parent / with_home(folder)).resolve())

    if cell.tray and cell.tray.meshes:
        cell = with_meshes(cell, beside(cell.tray.meshes))
    return with_models(cell, {kind: beside(name) for kind, name in own_models(cell).items()})


def own_models(cell: Cell) -> dict[Kind, str]:
    """The folders of the cell's arm and gripper, where they are not shipped ones."""
    named: dict[Kind, str] = {"arm": cell.arm.model, "gripper": cell.gripper.model}
    return {kind: name for kind, name in named.items() if name not in shipped_models(kind)}


def with_models(cell: Cell, folders: Mapping[Kind, str]) -> Cell:
    groups = {
        str(kind): getattr(cell, kind).model_copy(update={"model": folder})
        for kind, folder in folders.items()
    }
    return cell.model_copy(update=groups)


def with_meshes(cell: Cell, folder: str) -> Cell:
    tray = cell.tray and cell.tray.model_copy(update={"meshes": folder})
    return cell.model_copy(update={"tray": tray})


def check_cell(values: dict[str, Any], source: object) -> Cell:
    """A cell from plain values, if the arm can work in it."""
    return _workable(check(Cell, values, source), source)


def _workable(cell: Cell, source: object) -> Cell:
    with errors_of(source):
        if flaw := next(flaws(cell), ""):
            raise GraspError(flaw)
    return cell
