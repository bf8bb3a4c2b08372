"""An appearance is one draw from a look: all that decides how a world appears for an episode."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Bools, Floats, Records
from grasp_core.cell import Cell
from grasp_core.policy_card import CAMERA_SHIFT_M, CAMERA_TURN_RAD, DELAY_SPREAD_S, ZOOM_SHARE
from grasp_core.robot.kinematics import displace
from grasp_description.parts import PAINTS, palette
from grasp_description.tray import TRAY_COLOUR
from grasp_sim.randomization.looks import LATENCY_S, MOST_EXTRA_DELAY_S, Look
from grasp_sim.render.textures import COLLAGES, PATTERNS, Textures, unlike
from grasp_sim.render.things import things_of

# Surfaces are the table, wall, floor and a tray's floor; each blends two colours by a texture.
APPEARANCE = np.dtype(
    [
        ("camera", "f8", (4, 4)),  # optical frame to base
        ("zoom", "f8"),
        ("delay_s", "f8"),
        ("paints", "f8", (PAINTS + 1, 3)),  # the robot's, then the object's
        ("texture", "i8", 4),
        ("texture_axes", "f8", (4, 2, 3)),  # surface coordinates and 1, to repeats of the texture
        ("surface_colours", "f8", (4, 2, 3)),
        ("tray", "f8", (2, 3)),  # the paint of its walls and of its divider
        ("light", "f8", 3),  # unit vector toward the lamp that casts shadows
        ("lighting", "f8", 4),  # ambient, the lamp, the projector at the camera, gloss
        ("falloff", "f8", 2),  # brightness change across the image, right and down
        ("gain", "f8", 3),
        ("gamma", "f8"),
        ("noise", "f8"),
        ("mottle", "f8"),  # how much the brightness of the robot's and the object's facets varies
        ("glare", "f8"),  # of a highlight on the object, up to 1
        ("blur_px", "f8"),
        ("saturation", "f8"),
        ("photo", "i8"),  # the backdrop that covers all surfaces, or -1
        ("distractors", "i8"),
        ("blotches", "f8"),  # the depth of soft shadows on the backdrop
        ("seed", "i8"),  # of the facets, distractors and blotches
    ]
)


class Level(NamedTuple):
    """How much a named level varies. All four vary the camera's pose and delay alike."""

    patterns: int = 0  # grey textures, coloured at random
    collages: int = 0  # coloured textures
    paint: float = 0.0
    light: float = 0.0
    camera: float = 0.0
    distractors: int = 0  # at most


LEVELS = {
    "canonical": Level(),
    "mild": Level(patterns=12, paint=0.7, light=0.7),
    "medium": Level(patterns=PATTERNS, collages=64, paint=0.7, light=0.7),
    "heavy": Level(PATTERNS, COLLAGES, paint=1.0, light=1.0, camera=1.0, distractors=10),
}
_LEVEL_SHIFT_M, _LEVEL_TURN_RAD, _LEVEL_ZOOM = 0.015, 0.022, 0.025
_PHOTO_SHARE = 0.5  # of the appearances, when the look has backdrops


class Dice(NamedTuple):
    """Random numbers for `rows` appearances, scaled by how widely a look varies."""

    rng: np.random.Generator
    rows: int
    spread: float

    def around(self, *shape: int) -> Floats:
        """Values from -spread to spread, (rows, *shape)."""
        return self.spread * self.rng.uniform(-1, 1, (self.rows, *shape))

    def times(self, factor: float) -> "Dice":
        return self._replace(spread=self.spread * factor)


def sample_appearances(
    cell: Cell, look: Look, textures: Textures, rng: np.random.Generator, count: int
) -> Records:
    """`count` records of APPEARANCE."""
    appearances, dice = np.zeros(count, APPEARANCE), Dice(rng, count, look.spread)
    appearances["saturation"], appearances["photo"], level = 1.0, -1, LEVELS.get(look.scheme)
    _draw_camera(appearances, cell, look, dice, wide=bool(level))
    _draw_paints(appearances, cell, dice.times(level.paint if level else 1))
    _draw_surfaces(appearances, cell, dice.times(not level or bool(level.patterns)))
    _draw_light(appearances, dice.times(level.light if level else 1))
    _draw_exposure(appearances, dice.times(level.camera if level else 1))
    if level:
        _draw_level(appearances, cell, level, dice)
    elif look.scheme == "published":
        _as_published(appearances, cell, dice)

    if look.camouflage:
        _camouflage(appearances, cell, rng.random(count) < look.camouflage, rng)
    for key in ("gain", "gamma", "noise"):
        if (given := getattr(look, key)) is not None:
            appearances[key] = given
    things = things_of(cell)
    by_surface = textures.table_photos, textures.wall_photos, (), textures.tray_photos
    for surface, photos in enumerate(by_surface[: things.surfaces]):
        if photos:
            appearances["texture"][:, surface] = rng.choice(photos, count)
            appearances["surface_colours"][:, surface] = [[0, 0, 0], [1, 1, 1]]
            appearances["texture_axes"][:, surface] = [[0, 1, 0.5], [(-1) ** surface, 0, 0.85]]
    things.paint(appearances, textures, dice.times(not level or bool(level.patterns)))
    if textures.backdrops:
        shown = rng.random(count) < (_PHOTO_SHARE if look.spread else 1)
        appearances["photo"] = np.where(
            shown, rng.integers(len(textures.backdrops), size=count), -1
        )
    return appearances


def as_canonical(appearances: Records, cell: Cell, textures: Textures) -> Records:
    """The canonical look from the same cameras."""
    look, rng = Look(scheme="canonical"), np.random.default_rng(0)
    canonical = sample_appearances(cell, look, textures.without_photos(), rng, 1).repeat(
        len(appearances)
    )
    for key in ("camera", "zoom", "delay_s"):
        canonical[key] = appearances[key]
    return canonical


def _draw_camera(appearances: Records, cell: Cell, look: Look, dice: Dice, wide: bool) -> None:
    shift_m, turn_rad, zoom, late_s = (
        (_LEVEL_SHIFT_M, _LEVEL_TURN_RAD, _LEVEL_ZOOM, MOST_EXTRA_DELAY_S)
        if wide
        else (CAMERA_SHIFT_M, CAMERA_TURN_RAD, ZOOM_SHARE, DELAY_SPREAD_S)
    )
    shifts = np.column_stack([shift_m * dice.around(3), turn_rad * dice.around(3)])
    if look.camera_offset_m is not None:
        shifts[:, :3] = look.camera_offset_m
    calibrated = cell.camera_pose(cell.home)
    for appearance, shift in zip(appearances, shifts, strict=True):
        appearance["camera"] = displace(calibrated, shift)
    appearances["zoom"] = 1 + zoom * dice.around()
    delay = cell.camera.capture_2d_s + LATENCY_S + late_s * dice.around()
    appearances["delay_s"] = delay.clip(0) if look.camera_delay_s is None else look.camera_delay_s


def _draw_paints(appearances: Records, cell: Cell, dice: Dice) -> None:
    paints = np.array([*palette(cell.robot), cell.object.colour])
    paints = paints * (0.87 + 0.13 * dice.around(len(paints), 1)) + 0.06 * dice.around(
        len(paints), 1
    )
    appearances["paints"] = (paints + 0.07 * dice.around(paints.shape[1], 3)).clip(0.02, 1)


def _draw_light(appearances: Records, dice: Dice) -> None:
    light = np.column_stack([(0.35, 0.15) + 0.9 * dice.around(2), np.ones(dice.rows)])
    appearances["light"] = light / np.linalg.norm(light, axis=1, keepdims=True)
    appearances["lighting"] = (0.38, 0.4, 0.3, 0.25) + dice.around(4) * (0.2, 0.3, 0.25, 0.25)


def _draw_exposure(appearances: Records, dice: Dice) -> None:
    appearances["falloff"] = 0.4 * dice.around(2)
    appearances["gain"] = 1.4 ** dice.around(1) * 1.2 ** dice.around(3)
    appearances["gamma"], appearances["noise"] = 1.35 ** dice.around(), 0.02 * np.abs(dice.around())


def _draw_level(appearances: Records, cell: Cell, level: Level, dice: Dice) -> None:
    """What a level adds to the draws above."""
    rng, count, paint, camera = (
        dice.rng,
        dice.rows,
        dice.times(level.paint),
        dice.times(level.camera),
    )
    appearances["seed"] = rng.integers(2**31, size=count)
    appearances["texture"] %= max(level.patterns, 1)
    if level.collages:
        coloured = np.zeros((count, 4), bool)
        coloured[:, : things_of(cell).surfaces] = (
            rng.random((count, things_of(cell).surfaces)) < 0.45 * dice.spread
        )
        appearances["texture"][coloured] = PATTERNS + rng.integers(
            level.collages, size=coloured.sum()
        )
        ends = np.sort(rng.random((coloured.sum(), 2, 1)), axis=1) * [[0.6], [0.7]] + [[0], [0.3]]
        appearances["surface_colours"][coloured] = ends
        appearances["texture_axes"] *= np.where(coloured, 0.7, 1.0)[..., None, None]

    # Real paint is duller or darker than its name, and a lab's arm may be any colour.
    paints = appearances["paints"]
    any_colour = rng.random((count, PAINTS, 3)) * palette(cell.robot).max(1)[:, None]
    paints[:, :-1] += (any_colour - paints[:, :-1]) * np.abs(paint.around(PAINTS, 1)) ** 3
    paints[:, :-1] += 0.15 * paint.around(PAINTS, 1).clip(0) ** 2
    paints[:, -1] += 0.45 * paint.around(1).clip(0) ** 2 * (1 - paints[:, -1])
    paints[:, -1] *= 1 - 0.55 * paint.around(1).clip(0)
    appearances["mottle"] = 0.45 * np.abs(paint.around())

    appearances["gain"] *= 0.5 ** camera.around(1).clip(0) * 1.2 ** camera.around(3)
    appearances["falloff"] *= 1 + 0.8 * np.abs(camera.around(2))
    appearances["noise"] *= 1 + np.abs(camera.around())
    appearances["blur_px"] = camera.around().clip(0)
    appearances["saturation"] = 1 - 0.1 * camera.spread + 0.3 * camera.around()
    appearances["glare"] = (1.4 * camera.around() - 0.4).clip(0)
    appearances["blotches"] = 0.8 * camera.around().clip(0)
    appearances["distractors"] = np.rint(level.distractors * np.abs(dice.around()))


def _camouflage(appearances: Records, cell: Cell, which: Bools, rng: np.random.Generator) -> None:
    """Both colours of those tables become shades of the object's, more or less washed out."""
    shape = which.sum(), 2, 1
    own = np.multiply(
        cell.task.object_colour, rng.uniform(0.3, 1, (shape[0], 1, 1)) * rng.uniform(0.6, 1, shape)
    )
    wash = rng.uniform(0, 0.35, (shape[0], 1, 1)) * rng.uniform(0.5, 1.5, (*shape[:2], 3))
    appearances["surface_colours"][which, 0] = (own + wash).clip(0, 1)


def _as_published(appearances: Records, cell: Cell, dice: Dice) -> None:
    """The published scene: each colour blends toward a random one, and lights go out."""
    (rng, count, spread), around = dice, dice.around

    def blended(colours: Floats, *shape: int) -> Floats:
        return colours + 0.2 * spread * (rng.random((count, *shape, 3)) - colours)

    paints = np.array([*palette(cell.robot), cell.object.colour])
    paints[0] = 0.4  # robosuite's arm is grey where the real one is silver
    appearances["paints"] = blended(paints, len(paints))
    appearances["surface_colours"][:, :3] = blended(np.array([[0.7] * 3, [0.8] * 3]), 3, 1)
    appearances["texture"], appearances["texture_axes"] = 1, np.eye(2, 3)
    appearances["zoom"], appearances["falloff"] = 1 + 0.029 * around(), 0.0  # a degree of the field
    light = np.array([0.625, 0.0, 0.781]) + 0.115 * around(3)
    appearances["light"] = light / np.linalg.norm(light, axis=1, keepdims=True)
    ceiling, projector = rng.random((2, count)) >= spread / 2
    # MuJoCo's own headlight gives 0.1 of ambient and 0.4 from the camera, and never goes out.
    appearances["lighting"] = np.column_stack(
        [
            0.1 + (0.1 * around()).clip(0) * (ceiling | projector),
            (0.2 + 0.1 * around()) * ceiling,
            0.4 + (0.5 + 0.1 * around()) * projector,
            0.15 * (1 + around()),
        ]
    )
    appearances["gain"], appearances["gamma"], appearances["noise"] = 1.0, 1.0, 0.0


def _draw_surfaces(appearances: Records, cell: Cell, dice: Dice) -> None:
    (rng, count, spread), used = dice, things_of(cell).surfaces
    shape = count, used
    grey = rng.uniform(0.05, 0.95, (*shape, 1, 1)) + rng.normal(0, 0.17, (*shape, 2, 1))
    tint = rng.uniform(0, 0.5, (*shape, 1, 1)) * rng.uniform(-1, 1, (*shape, 1, 3))
    colours = (grey + tint + rng.normal(0, 0.04, (*shape, 2, 3))).clip(0, 1)
    colours = unlike(colours, cell.task.object_colour)
    plain = np.array([[0.75] * 3, [0.85] * 3, [0.4] * 3, TRAY_COLOUR])[:used, None]
    appearances["surface_colours"][:, :used] = plain + spread * (colours - plain)
    appearances["texture"][:, :used] = rng.integers(PATTERNS, size=shape)

    angle, repeats = rng.uniform(0, 2 * np.pi, shape), 2 ** rng.uniform(-0.7, 2, shape)
    cos, sin, (u, v) = repeats * np.cos(angle), repeats * np.sin(angle), rng.random((2, *shape))
    axes = np.stack([cos, -sin, u, sin, cos, v], axis=-1)
    appearances["texture_axes"][:, :used] = axes.reshape(*shape, 2, 3)
