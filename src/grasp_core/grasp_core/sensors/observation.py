"""What a policy sees: the same code in training and on the arm."""

import math
from typing import Literal, NamedTuple, Self, TypedDict

import cv2
import numpy as np
from pydantic import Field, model_validator

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera, Cell
from grasp_core.control.limits import Limits
from grasp_core.errors import GraspError
from grasp_core.files.settings import Settings
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.kinematics import tool_poses
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.published import FIELD_OF_VIEW_DEG

STATE_NAMES = (
    *("x", "y", "z"),
    *("closing_axis_x", "closing_axis_y", "closing_axis_z"),
    *("approach_x", "approach_y", "approach_z"),
    *("opening", "closing", "holding"),
)
CLOSING, HOLDING = STATE_NAMES.index("closing"), STATE_NAMES.index("holding")

_LINEAR = np.arange(256) / 255
_SRGB = np.where(_LINEAR > 0.0031308, 1.055 * _LINEAR ** (1 / 2.4) - 0.055, 12.92 * _LINEAR)
LINEAR_TO_SRGB = np.rint(255 * _SRGB).astype(np.uint8)

Crop = Literal["pick_area", "centre", "published"]
Sensor = Literal["rgb", "rgbd", "depth"]
# Depth reaches a policy as height over the table: 0 in a hole, else 1 and up in these steps.
HEIGHT_STEP_M, LOWEST_HEIGHT_M = 0.0015, -0.06
_MAPPED_PIXEL_M = 0.0016  # the most, on the tray's floor
_MOST_WIDE_PX = 900


class Capture(NamedTuple):
    """Colour and depth through `View.for_heightmaps`."""

    taken_at: float  # when it was triggered
    colour: Pixels  # (height, width, 3), sRGB
    depth_m: Floats  # (height, width), with NaN for holes


class Observation(TypedDict):
    """A batch of policy inputs."""

    image: Pixels  # (n, size, size, 3 or 4): sRGB, then any height; top row first
    state: Floats  # (n, 12), float32, as in STATE_NAMES


class Observed(Settings):
    """The parts of an observation that a network uses."""

    image: bool = True
    position: bool = True
    orientation: bool = True
    opening: bool = True
    closing: bool = True
    holding: bool = True

    @model_validator(mode="after")
    def _not_nothing(self) -> Self:
        if not (self.image or self.columns):
            raise ValueError("a policy must observe something")
        return self

    @property
    def columns(self) -> list[int]:
        """Of the state."""
        used = [self.position] * 3 + [self.orientation] * 6
        used += [self.opening, self.closing, self.holding]
        return [column for column, is_used in enumerate(used) if is_used]


class View(Settings):
    """A square of the camera's frame, in its pixels, and the size that it is reduced to."""

    left: int = Field(ge=0)
    top: int = Field(ge=0)
    side: int = Field(ge=16)
    size: int = Field(ge=16, le=1024)
    sensor: Sensor = "rgb"

    @classmethod
    def of(
        cls, cell: Cell, size: int = 84, crop: Crop = "pick_area", sensor: Sensor = "rgb"
    ) -> Self:
        """The square around the pick area and the gripper over it, or one in the middle."""
        camera = cell.camera
        frame = np.array([camera.width, camera.height])
        side, centre = int(frame.min()), frame / 2
        if camera.on_wrist:  # it has no place of its own to crop to
            left, top = ((frame - side) // 2).tolist()
            return cls(left=left, top=top, side=side, size=size, sensor=sensor)
        seen = _area_pixels(cell, 0.0, 0.0)
        if not ((seen >= 0) & (seen <= frame)).all():
            raise GraspError(
                "the camera does not see the whole pick area; "
                "check camera.position_m, camera.rotation and object.area_centre_m"
            )
        if crop == "pick_area":
            margin_m, top_m = cell.task.view_m
            pixels = np.vstack([_area_pixels(cell, margin_m, h) for h in (0, top_m)])
            low, high = np.nanmin(pixels, axis=0), np.nanmax(pixels, axis=0)
            # A whole number of camera pixels to each policy pixel keeps the resize fast.
            side, centre = min(side, size * max(round(max(high - low) / size), 1)), (low + high) / 2
        elif crop == "published":
            spanning = round(2 * camera.fy * np.tan(np.radians(FIELD_OF_VIEW_DEG / 2)))
            side, centre = min(side, spanning), full_lens(camera)[2:]
        left, top = np.rint(np.clip(centre - side / 2, 0, frame - side)).astype(int).tolist()
        return cls(left=left, top=top, side=side, size=size, sensor=sensor)

    @classmethod
    def for_heightmaps(cls, cell: Cell) -> "View":
        """Colour and depth around the tray and the drop zone, with a pixel or more to each cell."""
        task, camera = BinSpec(cell), cell.camera
        if camera.on_wrist:
            return WideView.of_frame(camera)
        tray, frame = cls.of(cell), np.array([camera.width, camera.height])
        corners_m = [
            (*at, z) for z in (task.model.floor_m, task.model.rim_m) for at in task.mapped_m
        ]
        pixels = project(np.array(corners_m), camera.to_base, full_lens(camera))
        low, high = np.nanmin(pixels, axis=0), np.nanmax(pixels, axis=0)
        side = int(np.clip(max(high - low), tray.side, frame.min()))
        # If the square cannot hold both, the tray comes first.
        tray_corner = np.array([tray.left, tray.top])
        corner = ((low + high - side) / 2).clip(tray_corner + tray.side - side, tray_corner)
        left, top = corner.clip(0, frame - side).astype(int).tolist()
        range_m = math.dist(camera.position_m, (*cell.object.area_centre_m, cell.floor_height_m))
        factor = max(int(_MAPPED_PIXEL_M * camera.fx / range_m), -(-side // 1024))
        size = side // factor
        return cls(left=left, top=top, side=size * factor, size=size, sensor="rgbd")

    @property
    def window(self) -> tuple[slice, slice]:
        """Its rows and columns of the frame."""
        return np.s_[self.top : self.top + self.side, self.left : self.left + self.side]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of an image. Colour comes with depth also for a policy that ignores it."""
        return self.size, self.size, 3 if self.sensor == "rgb" else 4

    def capture_s(self, camera: Camera) -> float:
        return camera.capture_2d_s if self.sensor == "rgb" else camera.capture_3d_s

    def at_scale(self, times: int) -> Self:
        """The same view, of an image that shows only it at that many times its size."""
        return self.model_copy(update={"left": 0, "top": 0, "side": times * self.size})

    def lens(self, camera: Camera) -> Floats:
        """fx, fy, cx, cy of the reduced image, in pixels from its top left corner."""
        corner = np.array([0, 0, self.left, self.top])
        return np.asarray((full_lens(camera) - corner) * self.size / self.side)

    def reduce(self, frame: Pixels, colour_space: str = "srgb") -> Pixels:
        """The policy's image, (size, size, 3), from a full RGB or RGBA frame."""
        square = frame[self.window]
        encoded = cv2.LUT(square, LINEAR_TO_SRGB) if colour_space == "linear_rgb" else square
        small = cv2.resize(encoded, self.shape[1::-1], interpolation=cv2.INTER_AREA)
        return np.ascontiguousarray(small[..., :3], dtype=np.uint8)

    def reduce_depth(self, frame_m: Floats) -> Floats:
        """Depth, (size, size), from a full frame; NaN where over half of a pixel's is missing."""
        square = frame_m[self.window]
        known = np.isfinite(square) & (square > 0)
        total, share = (
            cv2.resize(each, self.shape[1::-1], interpolation=cv2.INTER_AREA)
            for each in (np.where(known, square, np.float32(0)), known.astype(np.float32))
        )
        return np.asarray(total / np.where(share >= 0.5, share, np.nan), np.float32)

    def with_depth(self, images: Pixels, depths_m: Floats, cell: Cell) -> Pixels:
        """Images, (..., size, size, 4), from reduced colour and depth.

        A wrist camera's, which are only for people, have the heights that hold at home.
        """
        camera = cell.camera_pose(cell.home)
        rise = rays(camera, self.lens(cell.camera), (self.size, self.size))[2]
        lowest_m = cell.table.height_m + LOWEST_HEIGHT_M - float(camera[2, 3])
        steps = depths_m * (rise / HEIGHT_STEP_M)
        steps += 1.5 - lowest_m / HEIGHT_STEP_M
        rows = np.ascontiguousarray(images).reshape(-1, self.size, 3)
        both = cv2.cvtColor(rows, cv2.COLOR_RGB2RGBA) if len(rows) else rows  # NumPy is far slower
        result = np.asarray(both, np.uint8).reshape(*images.shape[:-1], 4)
        result[..., 3] = np.fmax(steps.clip(1, 255, out=steps), 0, out=steps)  # NaN becomes 0
        return result


class WideView(View):
    """A whole frame, which a wrist camera needs to see a bin from near by.

    `side` and `size` are its height before and after the reduction.
    """

    columns: int  # after it

    @classmethod
    def of_frame(cls, camera: Camera) -> Self:
        factor = -(-max(camera.width, camera.height) // _MOST_WIDE_PX)
        size, columns = camera.height // factor, camera.width // factor
        return cls(left=0, top=0, side=size * factor, size=size, columns=columns, sensor="rgbd")

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[0 : self.side, 0 : self.columns * self.side // self.size]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.columns, 4


def for_people(image: Pixels) -> list[Pixels]:
    """A policy's image as RGB pictures: its colour, and any height with the holes in black."""
    pictures = [image[..., :3]]
    if image.shape[-1] == 4:
        heights = cv2.applyColorMap(np.ascontiguousarray(image[..., 3]), cv2.COLORMAP_TURBO)
        pictures.append(np.asarray(heights[..., ::-1] * (image[..., 3:] > 0), np.uint8))
    return pictures


def rays(camera_to_base: Floats, lens: Floats, shape: tuple[int, ...]) -> Floats:
    """Each pixel's way in the base frame for a metre of depth, (3, height, width)."""
    right = ((np.arange(shape[1]) + 0.5 - lens[2]) / lens[0]).astype(np.float32)
    down = ((np.arange(shape[0]) + 0.5 - lens[3]) / lens[1]).astype(np.float32)[:, None]
    x, y, z = camera_to_base[:3, :3].T.astype(np.float32)[..., None, None]
    return np.asarray(x * right + (y * down + z))


def full_lens(camera: Camera) -> Floats:
    """fx, fy, cx, cy from the frame's corner; ROS counts from the first pixel's centre."""
    return np.array([camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5])


def project(points: Floats, camera_to_base: Floats, lens: Floats) -> Floats:
    """Pixels (..., 2) of base-frame points (..., 3); NaN behind the camera."""
    offsets = points - camera_to_base[..., :3, 3]
    local = np.einsum("...ij,...i->...j", camera_to_base[..., :3, :3], offsets)
    depth = np.where(local[..., 2:] > 0, local[..., 2:], np.nan)
    return np.asarray(local[..., :2] / depth * lens[..., :2] + lens[..., 2:])


def observe(images: Pixels, joints: Floats, gripper: GripperReading, limits: Limits) -> Observation:
    """Observations from reduced images, rows of measured joints and the gripper's status."""
    poses = tool_poses(joints, limits.chain)
    state = np.empty((len(joints), len(STATE_NAMES)), np.float32)
    state[:, 0:3], state[:, 3:6], state[:, 6:9] = poses[:, :3, 3], poses[:, :3, 1], poses[:, :3, 2]
    state[:, 9] = gripper.opening_m / limits.stroke_m
    state[:, 10], state[:, 11] = gripper.closing, gripper.holding
    return {"image": images, "state": state}


def state_poses(state: Floats) -> Floats:
    """The grip point's poses, (n, 4, 4), that states hold."""
    poses = np.tile(np.eye(4), (len(state), 1, 1))
    poses[:, :3, 3], poses[:, :3, 1], poses[:, :3, 2] = state[:, 0:3], state[:, 3:6], state[:, 6:9]
    poses[:, :3, 0] = np.cross(state[:, 3:6], state[:, 6:9])
    return poses


def _area_pixels(cell: Cell, margin_m: float, height_m: float) -> Floats:
    heights = np.full(4, cell.table.height_m + height_m)
    points = np.column_stack([cell.object.corners(margin_m), heights])
    return project(points, cell.camera.to_base, full_lens(cell.camera))
