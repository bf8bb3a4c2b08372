"""From a depth image to a heightmap. What the camera cannot see counts as occupied."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats, Pixels, compiled
from grasp_core.collision.bin_model import BinModel, Margins
from grasp_core.collision.depth_holes import fill_holes
from grasp_core.collision.heightmap import (
    CELL_M,
    FIXED,
    GUESSED,
    MEASURED,
    UNSEEN,
    Heightmap,
    widened,
)
from grasp_core.collision.registration import Pinhole
from grasp_core.sensors.observation import project, rays

_LEAST_HEIGHT_M, _MOST_NOISE_M = 0.0025, 0.03  # under the first, a thing is taken for the floor
_UNSEEN_SLOPE = 3.0  # how steeply something may rise from the edge of what is seen
_NEIGHBOURHOOD_M, _HIDING_M = 0.012, 0.004
_NOTHING_M = 1000.0
# What is this near to the robot in the image, and this far over any heap, hangs on the robot.
_CABLES_M, _OVER_M = 0.1, 0.02
_MASK_SCALE, _AROUND_ROBOT_M = 4, 0.025
_DIVIDER_HALF_M, _DIVIDER_RAD = 0.009, 0.3
_SQUARE = np.ones((3, 3), np.uint8)


class Layers(NamedTuple):
    """What is known of each cell of a heightmap, before any margin. Heights are in metres."""

    surface_m: Floats
    upper_m: Floats  # the most that may stand there
    kinds: Pixels
    seen: Bools
    least_m: float  # the height under which a thing passes for the floor


def merge(views: Sequence[Layers]) -> Layers:
    """Each cell from the view that measures it highest; or else from the one that bounds it best.

    So one view fills another's holes, and nothing that any has measured is lost.
    """
    surface_m, upper_m, kinds, seen, least_m = (np.array(each) for each in zip(*views, strict=True))
    is_sure = seen & ((kinds == FIXED) | (kinds == MEASURED))
    best = np.where(is_sure, _NOTHING_M + surface_m, -upper_m).argmax(axis=0)[None]
    chosen = (np.take_along_axis(each, best, 0)[0] for each in (surface_m, upper_m, kinds, seen))
    surface_m, upper_m, kinds, seen = chosen
    return Layers(surface_m, upper_m, kinds, seen, float(least_m.max()))


class Mapper:
    """Makes the heightmaps of one bin, as a camera sees it from one pose."""

    def __init__(
        self,
        camera: Pinhole,
        shape: tuple[int, ...],
        model: BinModel,
        bounds_m: Floats,
        margins: Margins,
        divider_m: float = 0.0,
    ) -> None:
        """`bounds_m` are the map's least and greatest x and y, (2, 2). `shape` is the images'."""
        self.camera, self.model, self._margins, self._divider_m = camera, model, margins, divider_m
        size = np.ceil((bounds_m[1] - bounds_m[0]) / CELL_M).astype(int)
        blank = np.zeros(size, np.float32)
        x_m, y_m = bounds_m[0].tolist()
        self._empty = Heightmap(x_m, y_m, model, blank, blank, blank.astype(np.uint8))
        self._places_m = self._empty.places(*np.indices(size))
        self._fixed_m = model.heights(self._places_m).astype(np.float32)
        # The outermost cells may hold a wall's edge.
        self._inside = model.beyond(self._places_m) < model.lean_m - CELL_M
        self._corner_m, self._eye_m = bounds_m[0].copy(), camera.to_base[:3, 3].copy()
        self._rays = rays(camera.to_base, camera.lens, shape)
        centre_m = np.array([model.x_m, model.y_m, model.floor_m])
        self._pixel_m = float(np.linalg.norm(centre_m - self._eye_m) / camera.lens[0])
        self._background_m = _cast(
            self._fixed_m, self._corner_m, self._eye_m, self._rays, model.table_m
        )
        # The edge of a wall may show a pixel or two from where it is expected.
        reach = 2 * round(margins.error_m / self._pixel_m) + 1
        self._expected_m = cv2.dilate(self._background_m, np.ones((reach, reach), np.uint8))
        along = (model.floor_m - self._eye_m[2]) / self._rays[2, ::3, ::3]
        on_floor_m = np.moveaxis(self._rays[:2, ::3, ::3] * along, 0, -1) + self._eye_m[:2]
        self._on_floor = (model.beyond(on_floor_m) < 0) & (along > 0)
        self._on_floor &= self._expected_m[::3, ::3] < model.floor_m + 1e-4

    def build(self, depth_m: Floats, colour: Pixels, robot_m: Floats | None = None) -> Heightmap:
        """`depth_m` has NaN holes. `robot_m`, (n, 3), is wherever the robot was meanwhile."""
        is_cable = self.over_heaps(depth_m) & self.behind(robot_m, _CABLES_M)
        hidden = cv2.dilate(is_cable.view(np.uint8), _SQUARE, iterations=3) > 0
        hidden |= self.behind(robot_m, _AROUND_ROBOT_M)
        return self.heightmap(self.layers(depth_m, colour, hidden))

    def over_heaps(self, depth_m: Floats) -> Bools:
        """The pixels that show something higher than the rim and any heap."""
        top_m = max(self.model.rim_m, self.model.floor_m + self._margins.unseen_m) + _OVER_M
        return np.asarray(self._heights(depth_m) > top_m)

    def layers(self, depth_m: Floats, colour: Pixels, hidden: Bools) -> Layers:
        """Of one capture, without its `hidden` pixels."""
        raw_m = self._heights(depth_m)
        raw_m[hidden] = np.nan
        smooth_m = _median(raw_m)
        least_m = self._least_height(smooth_m)
        # A lone high pixel may be all that shows of a thin edge, unless noise explains it.
        heights_m = np.where(raw_m > smooth_m + 2 * least_m, raw_m, smooth_m)
        heights_m[heights_m < self._expected_m + least_m] = -np.inf
        likeliest_m, greatest_m = fill_holes(
            heights_m,
            self._background_m,
            hidden,
            np.ascontiguousarray(colour),
            self._pixel_m,
            self.model.floor_m + CELL_M,
        )
        is_lone = cv2.blur((likeliest_m > -np.inf).astype(np.float32), (3, 3)) < 0.3
        likeliest_m[is_lone & (likeliest_m > -np.inf)] = -np.inf
        surface_m, upper_m, measured_m = (
            self._from_above(each) for each in (likeliest_m, greatest_m, heights_m)
        )

        unseen, most_m, apart_m = self._bound_unseen(upper_m, greatest_m)
        upper_m = np.fmax(np.where(unseen, most_m, upper_m), self._fixed_m)
        between_m = -cv2.dilate(-np.where(np.isneginf(surface_m), np.inf, surface_m), _SQUARE)
        is_gap = np.isneginf(surface_m) & (apart_m < 1.5 * CELL_M) & (between_m < _NOTHING_M)
        surface_m = np.fmax(np.where(is_gap, between_m, surface_m), self._fixed_m)

        kinds = np.zeros(surface_m.shape, np.uint8)
        may_hide_m = np.where(apart_m > 2 * CELL_M, least_m, least_m + _HIDING_M)
        kinds[
            self._inside
            & ((apart_m > 2 * CELL_M) | ~unseen)
            & (upper_m > self._fixed_m + may_hide_m)
        ] = UNSEEN
        divider = self._divider(surface_m)
        kinds[divider] = FIXED
        objects = self._inside & (surface_m > self._fixed_m + least_m) & ~divider
        kinds[objects] = np.where(measured_m > self._fixed_m + least_m, MEASURED, GUESSED)[objects]
        return Layers(surface_m.astype(np.float32), upper_m, kinds, ~unseen, least_m)

    def heightmap(self, layers: Layers) -> Heightmap:
        clearance_m = self._with_margins(layers.upper_m, layers.least_m + 0.001)
        return self._empty._replace(
            surface_m=layers.surface_m, clearance_m=clearance_m, kinds=layers.kinds
        )

    @property
    def empty(self) -> Heightmap:
        """Of the bin with nothing in it."""
        clearance_m = self._with_margins(self._fixed_m, 0.0)
        return self._empty._replace(surface_m=self._fixed_m, clearance_m=clearance_m)

    def _with_margins(self, heights_m: Floats, unknown_m: float) -> Floats:
        """Something up to `unknown_m` high may lie anywhere on the floor."""
        margins, floor_m = self._margins, self.model.floor_m
        raised_m = np.where(heights_m > floor_m + 1e-4, heights_m + margins.error_m, floor_m)
        lowest_m = floor_m + max(margins.floor_m, unknown_m)
        return widened(np.maximum(raised_m, lowest_m).astype(np.float32), margins.error_m)

    def _heights(self, depth_m: Floats) -> Floats:
        return np.asarray(np.float32(self._eye_m[2]) + depth_m * self._rays[2])

    def behind(self, robot_m: Floats | None, around_m: float) -> Bools:
        """The pixels that the robot may cover, with that much around it."""
        height, width = self._background_m.shape
        mask = np.zeros((-(-height // _MASK_SCALE), -(-width // _MASK_SCALE)), np.uint8)
        if robot_m is not None:
            lens = self.camera.lens / _MASK_SCALE
            pixels = project(robot_m, self.camera.to_base, lens)
            ranges_m = (robot_m - self._eye_m) @ self.camera.to_base[:3, 2]
            _paint_discs(mask, pixels, around_m * lens[0] / ranges_m.clip(0.1))
        return np.asarray(mask.repeat(_MASK_SCALE, 0).repeat(_MASK_SCALE, 1)[:height, :width] > 0)

    def _least_height(self, heights_m: Floats) -> float:
        """That of an object which stands out from the noise on the floor."""
        over_m = heights_m[::3, ::3][self._on_floor] - self.model.floor_m
        over_m, least_m = over_m[over_m > -_MOST_NOISE_M], _LEAST_HEIGHT_M
        if len(over_m) < 100:
            return least_m
        top_m = np.percentile(over_m, 10) + 2 * _LEAST_HEIGHT_M
        for _ in range(3):  # objects lie above the floor, so its lower half tells the noise
            low_m, middle_m = np.percentile(over_m[over_m < top_m], (16, 50))
            top_m = middle_m + max(3.5 * (middle_m - low_m), 1e-4)
        return float(np.clip(top_m, least_m, _MOST_NOISE_M))

    def _from_above(self, heights_m: Floats) -> Floats:
        """The highest of the pixels in each cell, or -inf for none. Background is far below."""
        cells_m = np.full(self._fixed_m.shape, -np.inf, np.float32)
        _scatter(heights_m, self._background_m, self._eye_m, self._rays, self._corner_m, cells_m)
        return cells_m

    def _bound_unseen(self, upper_m: Floats, pixels_m: Floats) -> tuple[Bools, Floats, Floats]:
        """The cells with no pixel, how high something may stand there, and their way to a seen one.

        That is as high as the things nearby, and higher the larger the unseen patch is, but never
        where the camera sees past it.
        """
        floor_m, unseen = self.model.floor_m, np.isneginf(upper_m)
        apart_m = CELL_M * cv2.distanceTransform(unseen.astype(np.uint8), cv2.DIST_L2, 3)
        nearby_m = widened(np.fmax(upper_m, np.float32(floor_m)), _NEIGHBOURHOOD_M)
        rising_m = nearby_m + _UNSEEN_SLOPE * (apart_m - 1.5 * CELL_M).clip(0)
        most_m = np.minimum(rising_m, np.maximum(nearby_m, floor_m + self._margins.unseen_m))
        blocking_m = np.where(np.isneginf(pixels_m), self._background_m, pixels_m)
        cells = np.column_stack([self._places_m[unseen], most_m[unseen], self._fixed_m[unseen]])
        most_m[unseen] = _carve(cells, blocking_m, self.camera.to_base, self.camera.lens)
        return unseen, most_m, apart_m

    def _divider(self, surface_m: Floats) -> Bools:
        """The straight band across the bin, along its x, that is most nearly of that height."""
        if not self._divider_m:
            return np.zeros(surface_m.shape, bool)
        local_m = self.model.local(self._places_m)
        level = np.abs(surface_m - self.model.floor_m - self._divider_m) < self._margins.error_m
        x, y = local_m[level & (np.abs(local_m) < self.model.half_m).all(axis=-1)].T
        slopes = np.tan(np.arange(-_DIVIDER_RAD, _DIVIDER_RAD, 0.01))
        edges_m = np.arange(-self.model.half_y_m, self.model.half_y_m, CELL_M)
        votes = np.array([np.histogram(y - slope * x, edges_m)[0] for slope in slopes], np.float32)
        votes = np.asarray(cv2.GaussianBlur(votes, (7, 1), 0))
        turn, place = np.unravel_index(votes.argmax(), votes.shape)
        off_m = local_m[..., 1] - slopes[turn] * local_m[..., 0] - edges_m[place] - CELL_M / 2
        return np.asarray(np.abs(off_m) < _DIVIDER_HALF_M)


def _median(heights_m: Floats) -> Floats:
    """Of each 3×3 pixels. Holes stay, and count as the mean of their measured neighbours."""
    known = np.isfinite(heights_m)
    total, share = (
        cv2.blur(each, (3, 3))
        for each in (np.where(known, heights_m, np.float32(0)), known.astype(np.float32))
    )
    filled_m = np.where(known, heights_m, total / np.maximum(share, np.float32(0.01)))
    return np.where(known, cv2.medianBlur(filled_m, 3), np.float32(np.nan))


@compiled
def _paint_discs(mask: Pixels, centres: Floats, radii: Floats) -> None:
    for i in range(len(centres)):
        (x, y), radius = centres[i], radii[i] + 0.7
        if np.isfinite(x + y):
            for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, mask.shape[0])):
                half = np.sqrt(max(radius**2 - (row + 0.5 - y) ** 2, 0.0))
                mask[row, max(int(x - half), 0) : max(int(x + half) + 1, 0)] = 1


@compiled
def _cast(cells_m: Floats, corner_m: Floats, eye_m: Floats, rays: Floats, table_m: float) -> Floats:
    """The height at which each pixel's ray meets a heightmap, or the table around it."""
    found, top_m = np.full(rays.shape[1:], table_m, np.float32), cells_m.max()
    for y, x in np.ndindex(found.shape):
        across, along = rays[0, y, x] / rays[2, y, x], rays[1, y, x] / rays[2, y, x]
        step_m = CELL_M / 2 / max(np.hypot(across, along), 0.1)
        height_m = top_m if rays[2, y, x] < 0 else -np.inf
        while height_m > table_m - step_m:
            row = (eye_m[0] + across * (height_m - eye_m[2]) - corner_m[0]) / CELL_M
            column = (eye_m[1] + along * (height_m - eye_m[2]) - corner_m[1]) / CELL_M
            inside = 0 <= row < cells_m.shape[0] and 0 <= column < cells_m.shape[1]
            if inside and cells_m[int(row), int(column)] >= height_m:
                found[y, x] = min(cells_m[int(row), int(column)], height_m + step_m)
                break
            height_m -= step_m
    return found


@compiled
def _scatter(
    heights_m: Floats,
    background_m: Floats,
    eye_m: Floats,
    rays: Floats,
    corner_m: Floats,
    cells_m: Floats,
) -> None:
    for y, x in np.ndindex(heights_m.shape):
        is_background = heights_m[y, x] == -np.inf
        height_m = background_m[y, x] if is_background else heights_m[y, x]
        along = (height_m - eye_m[2]) / rays[2, y, x]
        row = (eye_m[0] + along * rays[0, y, x] - corner_m[0]) / CELL_M
        column = (eye_m[1] + along * rays[1, y, x] - corner_m[1]) / CELL_M
        if along > 0 and 0 <= row < cells_m.shape[0] and 0 <= column < cells_m.shape[1]:
            cell = int(row), int(column)
            cells_m[cell] = max(cells_m[cell], -_NOTHING_M if is_background else height_m)


@compiled
def _carve(cells: Floats, blocking_m: Floats, to_base: Floats, lens: Floats) -> Floats:
    """For rows of x, y, a top and a bottom: the greatest height that is not seen to be free."""
    heights_m, (rows, columns) = cells[:, 2].copy(), blocking_m.shape
    up_x, up_y, up_z = to_base[2, 0], to_base[2, 1], to_base[2, 2]
    for i in range(len(cells)):
        x, y = cells[i, 0] - to_base[0, 3], cells[i, 1] - to_base[1, 3]
        right, down = x * to_base[0, 0] + y * to_base[1, 0], x * to_base[0, 1] + y * to_base[1, 1]
        ahead = x * to_base[0, 2] + y * to_base[1, 2]
        while heights_m[i] > cells[i, 3]:
            z = heights_m[i] - to_base[2, 3]
            column = lens[2] + lens[0] * (right + z * up_x) / (ahead + z * up_z)
            row = lens[3] + lens[1] * (down + z * up_y) / (ahead + z * up_z)
            inside = 0 <= row < rows and 0 <= column < columns
            if not (inside and blocking_m[int(row), int(column)] < heights_m[i] - 1e-4):
                break
            heights_m[i] -= CELL_M
    return heights_m
