"""The truth about a tray from straight above: heights, and which grasps they allow."""

from typing import NamedTuple

import cv2
import numpy as np

from grasp_core.arrays import Floats, Pixels, compiled
from grasp_core.control.limits import lowest_point
from grasp_core.robot.gripper import GripperModel
from grasp_core.robot.kinematics import pointing_down, rotation
from grasp_core.tasks.tray_grid import ANGLES, STEP_M, TrayGrid
from grasp_sim.randomization.visual import APPEARANCE
from grasp_sim.render.cpu import raster
from grasp_sim.render.geometry import geometry, without_robot
from grasp_sim.render.things import things_of
from grasp_sim.world import scene

FINER = 4
_PIXEL_M, _EYE_M = STEP_M / FINER, 50.0
_WALL, _DIVIDER, _FIRST_OBJECT, _NOTHING = 0, 1, 2, 255
_OVERLAP_M = 0.012  # of a pad with the object, beyond which more is no better
_SHARPNESS = 4  # the power of the chance of a lift: the best grasps should stand out
#: Of the log-odds of a lift, from a logistic fit to simulated grasps of training objects.
#: `src/grasp_learn/fit_grip.py` makes such a fit, and compares these with it.
GRIP_WEIGHTS = {
    "constant": 0.0,
    "third_line": 0.3,
    "overlap": 3.8,
    "least_overlap": 0.7,
    "wedge": -0.8,
    "skew": -1.4,
    "lever_m": -27.0,
    "width_m": -11.0,
    "top_m": -35.0,
}
_WEIGHTS = np.array([*GRIP_WEIGHTS.values()])


class _Jaws(NamedTuple):
    """The open gripper, as it comes down on a heightmap. Lengths are in m."""

    face: float  # half the stroke
    half_pad: float
    arc: float
    #: What descends, with some room, pads first: half its width, from and to along the closing
    #: axis, and its height over the closed fingertips.
    solids: Floats


def _jaws(gripper: GripperModel) -> _Jaws:
    (_, face, _), (half_pad, back, _) = gripper.pad.min_m, gripper.pad.max_m
    solids = [(half_pad + 0.003, face - 0.002, back + 0.004, gripper.arc_m - 0.002)]
    for (_, start, _), (half, end, lowest) in gripper.envelope_m:
        solids.append((half, max(start, 0.0), end, gripper.closed_tip_m - lowest))
    return _Jaws(face, half_pad, gripper.arc_m, np.array(solids))


class Heightmap:
    """Renders true heightmaps of trays, and works out the grasps that they allow."""

    def __init__(self, grid: TrayGrid) -> None:
        self._grid, cell = grid, grid.cell
        self._geometry, (rows, columns) = (
            without_robot(geometry(cell, "coarse")),
            np.multiply(grid.shape, FINER),
        )
        appearances, turn = np.zeros(1, APPEARANCE), rotation(0.0, 0.0, grid.yaw_rad)
        appearances["camera"], appearances["zoom"] = turn[:, [1, 0, 2, 3]] * (1, 1, -1, 1), 1.0
        appearances["camera"][0, :3, 3] = *cell.object.area_centre_m, cell.floor_height_m + _EYE_M
        lens = np.array([_EYE_M / _PIXEL_M] * 2 + [columns / 2, rows / 2])
        unused = np.zeros((1, 1, 1, 4), np.uint8), np.zeros((1, 3, 1), np.uint8)
        self._buffers = raster.CameraBuffers(lens, appearances, *unused, np.zeros(1, np.float32))

        # How far over the floor the closed fingertips stop, for each heading and cell.
        self._jaws = _jaws(cell.robot.gripper)
        limits, centres = cell.limits(), grid.centres()
        self._tips_m = np.full((ANGLES, *grid.shape), np.inf)
        inside = (2 * np.abs(centres) < cell.object.area_size_m).all(axis=-1)
        for angle, heading in enumerate(grid.headings):
            pose = pointing_down(heading)
            for row, column in np.argwhere(inside):
                pose[:3, 3] = *grid.to_base(centres[row, column]), limits.tip_m
                wall_m = -lowest_point(pose, limits)
                self._tips_m[angle, row, column] = cell.lowest_tips_m + 0.001 + wall_m

    def render_ground_truth(self, scenes: Floats, props: Floats) -> tuple[Floats, Pixels]:
        """Heights (m) over the floor of objects and divider, and which thing each pixel shows.

        Each is (n, FINER × rows, FINER × columns).
        """
        buffers, shape = self._buffers, np.multiply(self._grid.shape, FINER)
        things = things_of(self._grid.cell).place(
            scenes, props, buffers.appearances.repeat(len(scenes))
        )
        things["kind"] = np.arange(things.shape[1])
        depths_m = np.full((len(scenes), *shape), _EYE_M, np.float32)
        owners, worlds = np.full(depths_m.shape, _NOTHING, np.uint8), np.zeros(len(scenes), int)
        raster.render_ground_truth(
            worlds, scenes, things, self._geometry, buffers, depths_m, owners, _NOTHING
        )
        return np.where(owners == _WALL, 0, _EYE_M - depths_m), owners

    def coarse(self, scenes: Floats, props: Floats) -> Pixels:
        """Each cell's height, up to 6 cm, and its share of objects, (n, rows, columns, 2)."""
        heights_m, owners = self.render_ground_truth(scenes, props)
        is_object = (owners >= _FIRST_OBJECT) & (owners < _NOTHING)
        fine = np.stack(
            [(heights_m * (255 / 0.06)).clip(0, 255).astype(np.uint8), is_object * np.uint8(255)],
            -1,
        )
        size = self._grid.shape[::-1]
        return np.array([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in fine])

    def grasps(self, scenes: Floats, props: Floats) -> Floats:
        """What `GraspMaps` should give, as chances: (n, rows, columns, 2 ANGLES)."""
        heights_m, owners = self.render_ground_truth(scenes, props)
        centres = self._grid.cell.object.from_centre(scene.object_poses(scenes)[..., :2])
        maps = np.zeros((len(scenes), *self._grid.shape, 2 * ANGLES), np.float32)
        _judge_all(heights_m, owners, centres + self._grid.half_m, self._tips_m, self._jaws, maps)
        return maps

    def terms(self, scene_row: Floats, props: Floats, row: int, column: int, angle: int) -> Floats:
        """What `GRIP_WEIGHTS` names, for one grasp to which `grasps` gives a chance."""
        (heights_m,), (owners,) = self.render_ground_truth(scene_row[None], props[None])
        grid, terms = self._grid, np.zeros(len(_WEIGHTS))
        centres = grid.cell.object.from_centre(scene.object_poses(scene_row)[:, :2]) + grid.half_m
        turn_rad, tip_m = angle * np.pi / ANGLES, self._tips_m[angle, row, column]
        frame = (row + 0.5) * STEP_M, (column + 0.5) * STEP_M, np.cos(turn_rad), np.sin(turn_rad)
        _grip(heights_m, owners, centres, frame, tip_m, self._jaws, np.empty((2, 3)), terms)
        return terms


@compiled
def _judge_all(
    heights: Floats, owners: Pixels, centres: Floats, tips: Floats, jaws: _Jaws, out: Floats
) -> None:
    ends, terms = np.empty((2, 3)), np.empty(len(_WEIGHTS))
    for n in range(len(out)):
        heightmap, owner, centre = heights[n], owners[n], centres[n]
        tallest = heightmap.max()
        for angle in range(ANGLES):
            cos, sin = np.cos(angle * np.pi / ANGLES), np.sin(angle * np.pi / ANGLES)
            for row in range(out.shape[1]):
                for column in range(out.shape[2]):
                    tip = tips[angle, row, column]
                    if tip < 1:
                        frame = (row + 0.5) * STEP_M, (column + 0.5) * STEP_M, cos, sin
                        if _lands(heightmap, frame, tip, tallest, jaws.solids):
                            out[n, row, column, ANGLES + angle] = 1.0
                            continue
                        grip = _grip(heightmap, owner, centre, frame, tip, jaws, ends, terms)
                        out[n, row, column, angle + ANGLES * (grip < 0)] = abs(grip)


Frame = tuple[float, float, float, float]  # a grasp's place from the grid's corner, cos and sin


@compiled
def _pixel(frame: Frame, across: float, along: float, shape: tuple[int, ...]) -> tuple[int, int]:
    x, y, cos, sin = frame
    row = int((x + cos * across - sin * along) * (1 / _PIXEL_M))
    column = int((y + sin * across + cos * along) * (1 / _PIXEL_M))
    return min(max(row, 0), shape[0] - 1), min(max(column, 0), shape[1] - 1)


@compiled
def _lands(heights: Floats, frame: Frame, tip: float, tallest: float, solids: Floats) -> bool:
    """Whether the open gripper comes down on something."""
    for solid in range(len(solids)):
        half, start, end, bottom = solids[solid]
        for i in range(5 if tip + bottom < tallest else 0):
            for j in range(4):
                across, along = half * (i / 2 - 1), start + (end - start) * j / 3
                for side in (-1, 1):
                    if heights[_pixel(frame, across, side * along, heights.shape)] > tip + bottom:
                        return True
    return False


@compiled
def _grip(
    heights: Floats,
    owners: Pixels,
    centres: Floats,
    frame: Frame,
    tip: float,
    jaws: _Jaws,
    ends: Floats,
    terms: Floats,
) -> float:
    """From 0 to 1, by where three points of each pad first meet something; -1 on the divider.

    If that is over 0, it fills `terms` with what `GRIP_WEIGHTS` names.
    """
    owner, lines, overlap, least, top = np.int64(-1), 0, 0.0, 1.0, 0.0
    ends[:] = np.nan
    for line in range(3):
        across = 0.8 * jaws.half_pad * (line - 1)
        for side in range(2):
            for step in range(int(2 * jaws.face / _PIXEL_M)):
                along = jaws.face - step * _PIXEL_M
                at = _pixel(frame, across, (2 * side - 1) * along, heights.shape)
                if heights[at] > tip + 0.002:
                    if owners[at] == _DIVIDER:
                        return -1.0
                    owner, ends[side, line] = np.int64(owners[at]), along
                    inner = _pixel(frame, across, (2 * side - 1) * (along - 0.005), heights.shape)
                    reached = tip + jaws.arc * (max(along, 0.0) / jaws.face) ** 2
                    share = min(max((heights[inner] - reached) / _OVERLAP_M, 0.0), 1.0)
                    overlap, least = overlap + share, min(least, share)
                    break
            else:
                break
        lines += not np.isnan(ends[1, line])
    if lines < 2 or np.isnan(ends[1, 1]) or not _FIRST_OBJECT <= owner < _NOTHING:
        return 0.0
    first, last = int(np.isnan(ends[1, 0])), 2 - int(np.isnan(ends[1, 2]))
    span = 0.8 * jaws.half_pad * (last - first)
    one, other = (ends[0, last] - ends[0, first]) / span, (ends[1, last] - ends[1, first]) / span
    wedge, skew, off = (one + other) / 2, (one - other) / 2, (ends[0, 1] - ends[1, 1]) / 2
    centre = centres[owner - _FIRST_OBJECT]
    lever = np.hypot(centre[0] - frame[0], centre[1] - frame[1])
    for step in range(-8, 9):
        top = max(top, heights[_pixel(frame, 0.0, jaws.face * step / 8.5, heights.shape)])
    terms[0], terms[1], terms[2], terms[3] = 1.0, lines - 2, overlap / (2 * lines), least
    terms[4], terms[5], terms[6] = abs(wedge), abs(skew), lever
    terms[7], terms[8] = ends[0, 1] + ends[1, 1], top
    logit = (_WEIGHTS * terms).sum()
    return float((1 + np.exp(-logit)) ** -_SHARPNESS * np.exp(-((off / 0.03) ** 2)))
