"""What an appearance adds to a backdrop in image space: a photo, soft shadows and distractors."""

from typing import NamedTuple

import cv2
import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.sensors.observation import full_lens, project
from grasp_description.parts import palette
from grasp_sim.render.textures import unlike
from grasp_sim.render.things import things_of

_CLEARANCE_M = 0.05  # between the pick area and whatever could be taken for the object
_AROUND_M = 0.35
_SUBPIXEL_BITS = 3
_CORNERS = np.array([[x, y, z] for z in (0, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
_ALONG = np.linspace(0, 1, 16)[:, None]
_BEZIER = [1, 3, 3, 1] * (1 - _ALONG) ** [3, 2, 1, 0] * _ALONG ** [0, 1, 2, 3]


class Thing(NamedTuple):
    """A box or a cable, as pixels with `_SUBPIXEL_BITS` of fraction."""

    outline: Floats
    top: Floats | None  # None for a cable
    shadow: Floats
    colour: Floats
    depth_m: float
    width_px: int


def distractors(appearance: np.void, cell: Cell, lens: Floats) -> list[Thing]:
    """Boxes stand clear of the pick area; cables and flat scraps in other colours lie anywhere."""
    count, rng = appearance["distractors"], np.random.default_rng(appearance["seed"])
    if not count:
        return []
    sizes = 0.012 * 6 ** rng.random((count, 1, 3)) * (1, 1, 1.3)
    offsets = rng.uniform(-_AROUND_M, _AROUND_M, (count, 2))
    clear = (
        np.array(cell.object.area_size_m) / 2 + _CLEARANCE_M + 1.5 * sizes[:, 0, :2].max(1)[:, None]
    )
    is_cable, is_clear = rng.random(count) < 0.35, (np.abs(offsets) > clear).any(axis=1)
    sizes[~is_clear, :, 2] = 0.0
    shown = is_cable | is_clear | things_of(cell).allows_scraps
    colours = (
        rng.random((count, 1)) + rng.normal(0, 0.25, (count, 3)) * rng.random((count, 1))
    ).clip(0, 1)
    colours = unlike(colours, cell.task.object_colour)
    most_vivid = max(palette(cell.robot), key=np.ptp)
    lures = np.where(rng.random((count, 1)) < 0.5, cell.task.object_colour, most_vivid)
    luring = (is_clear | is_cable) & (rng.random(count) < 0.35)
    colours[luring] = (lures * rng.uniform(0.6, 1, (count, 1)) + 0.15 * rng.random((count, 3)))[
        luring
    ]

    points = np.tile(_CORNERS * sizes, (1, 2, 1))
    turned = (points[..., 0] + 1j * points[..., 1]) * np.exp(7j * rng.random((count, 1)))
    points[..., :2] = np.stack([turned.real, turned.imag], axis=-1) + offsets[:, None]
    points[is_cable, :, :2] = _BEZIER @ rng.uniform(-_AROUND_M, _AROUND_M, (is_cable.sum(), 4, 2))
    points[is_cable, :, 2] = 0.006
    placed = (points[..., 0] + 1j * points[..., 1]) * np.exp(
        1j * np.radians(cell.object.area_yaw_deg)
    )
    points[..., :2] = np.stack([placed.real, placed.imag], axis=-1) + cell.object.area_centre_m
    shadows = points - points[..., 2:] * appearance["light"] / appearance["light"][2]
    both = np.stack([points, shadows]) + np.array([0, 0, cell.table.height_m])
    zoomed = lens * (appearance["zoom"], appearance["zoom"], 1, 1)
    pixels = np.nan_to_num(project(both, appearance["camera"], zoomed) - 0.5).clip(-1e4, 1e4)
    fine = np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
    depths = (both[0, :, 4:8].mean(axis=1) - appearance["camera"][:3, 3]) @ appearance["camera"][
        :3, 2
    ]
    widths = (rng.uniform(0.003, 0.012, count) * lens[0] / depths.clip(0.1)).clip(1)
    return [
        Thing(
            fine[0, i],
            None if is_cable[i] else fine[0, i, 4:8],
            fine[1, i],
            255 * colours[i].clip(0, 1),
            depths[i],
            int(widths[i]),
        )
        for i in np.argsort(-depths)
        if shown[i]
    ]


def paint_photo(
    backdrop: Pixels, photo: Pixels, cell: Cell, lens: Floats, appearance: np.void
) -> None:
    """A photo shaped like the camera's frame lines up with it; any other fills the image."""
    (height, width), camera = backdrop.shape[:2], cell.camera
    if abs(photo.shape[1] / photo.shape[0] * camera.height / camera.width - 1) < 0.02:
        whole = full_lens(camera) * photo.shape[1] / camera.width
        scale = whole[0] / lens[0]
        corner = whole[2:] - scale * lens[2:]
    else:
        scale, corner = min(photo.shape[0] / height, photo.shape[1] / width), np.zeros(2)
    corner = corner + 3 * scale * np.random.default_rng(appearance["seed"]).uniform(
        -1, 1, 2
    ) * bool(appearance["seed"])
    to_photo = np.column_stack([np.eye(2) * scale / 2, corner + scale / 4 - 0.5])
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    fine = cv2.warpAffine(photo, to_photo, (2 * width, 2 * height), None, flags, cv2.BORDER_REFLECT)
    backdrop[..., :3] = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)


def paint_things(backdrop: Pixels, things: list[Thing], appearance: np.void) -> None:
    """Distractors and soft shadows over unlit colours, (height, width, 4)."""
    ground = backdrop[::8, ::8, :3].mean(axis=(0, 1))
    for thing in things:
        _fill(backdrop, thing, thing.shadow, (*(0.55 * ground), 1), cv2.LINE_AA)
        _fill(backdrop, thing, thing.outline, (*(0.7 * thing.colour), 1), cv2.LINE_AA)
        if thing.top is not None:
            _fill(backdrop, thing, thing.top, (*thing.colour, 1), cv2.LINE_AA)
    if depth := appearance["blotches"]:
        rng = np.random.default_rng(appearance["seed"])
        coarse = rng.normal(size=rng.integers(3, 12, 2)).astype(np.float32)
        smooth = cv2.resize(coarse, backdrop.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        light = 1 + 0.6 * depth * np.tanh(smooth * 2 ** rng.uniform(-1, 3))[..., None]
        backdrop[..., :3] = np.minimum(backdrop[..., :3] * light, 255)


def paint_depths(depth_m: Floats, things: list[Thing]) -> None:
    """Boxes at the depth of their tops; cables and scraps are too low to show."""
    for thing in things:
        if thing.top is not None and (thing.top != thing.outline[:4]).any():
            _fill(depth_m, thing, thing.outline, (thing.depth_m,), cv2.LINE_8)


def _fill(
    image: Pixels | Floats, thing: Thing, points: Floats, colour: tuple[float, ...], edges: int
) -> None:
    if thing.top is None:
        cv2.polylines(image, [points], False, colour, thing.width_px, edges, _SUBPIXEL_BITS)
    else:
        cv2.fillConvexPoly(image, cv2.convexHull(points), colour, edges, _SUBPIXEL_BITS)
