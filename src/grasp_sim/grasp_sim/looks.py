"""A look says how a world appears to the camera: fixed values, or ranges to draw from."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.kinematics import displace
from grasp_core.policy_card import CAMERA_SHIFT_M, CAMERA_TURN_RAD, DELAY_SPREAD_S, ZOOM_SHARE
from grasp_core.settings import Settings, check, find_shipped, read_yaml
from grasp_description.parts import PAINTS
from grasp_sim.dynamics import Records
from grasp_sim.render.textures import PATTERNS

_LATENCY_S = 0.02  # the graph's own, on top of the capture time
MAX_DELAY_S = 1.0

Gain = Annotated[float, Field(ge=0, le=8)]
Offset = Annotated[float, Field(ge=-0.5, le=0.5)]

# Surfaces are the table, the wall and the floor; each blends two colours by a texture.
STYLE = np.dtype(
    [
        ("camera", "f8", (4, 4)),  # optical frame to base
        ("zoom", "f8"),
        ("delay_s", "f8"),
        ("paints", "f8", (len(PAINTS) + 1, 3)),  # the robot's, then the object's
        ("texture", "i8", 3),
        ("texture_axes", "f8", (3, 2, 3)),  # surface coordinates and 1, to repeats of the texture
        ("surface_colours", "f8", (3, 2, 3)),
        ("light", "f8", 3),  # unit vector toward the lamp that casts shadows
        ("lighting", "f8", 4),  # ambient, the lamp, the projector at the camera, gloss
        ("falloff", "f8", 2),  # brightness change across the image, right and down
        ("gain", "f8", 3),
        ("gamma", "f8"),
        ("noise", "f8"),
    ]
)


class Look(Settings):
    """`spread` scales all visual randomisation; each other key that is given replaces its draw."""

    scheme: Literal["random", "published"] = "random"
    spread: float = Field(0.0, ge=0, le=1)
    table_texture: Path | None = None
    wall_texture: Path | None = None
    gain: tuple[Gain, Gain, Gain] | None = None
    gamma: float | None = Field(None, ge=0.2, le=5)
    noise: float | None = Field(None, ge=0, le=1)
    camera_offset_m: tuple[Offset, Offset, Offset] | None = None
    camera_delay_s: float | None = Field(None, ge=0, le=MAX_DELAY_S)

    def longest_delay_s(self, cell: Cell) -> float:
        usual = cell.camera.capture_2d_s + _LATENCY_S + DELAY_SPREAD_S
        return usual if self.camera_delay_s is None else self.camera_delay_s


def load_look(look: str | Path | Look) -> Look:
    """A shipped look or a YAML file, whose image paths count from its own folder."""
    if isinstance(look, Look):
        return look
    path = find_shipped(look, "looks", "look")
    found = check(Look, read_yaml(path), path)
    photos = {key: getattr(found, key) for key in ("table_texture", "wall_texture")}
    return found.model_copy(
        update={key: path.parent / photo.expanduser() for key, photo in photos.items() if photo}
    )


def draw_styles(cell: Cell, look: Look, rng: np.random.Generator, count: int) -> Records:
    """`count` records of STYLE."""

    def around(*shape: int) -> Floats:
        return look.spread * rng.uniform(-1, 1, (count, *shape))

    styles = np.zeros(count, STYLE)
    shifts = np.column_stack([CAMERA_SHIFT_M * around(3), CAMERA_TURN_RAD * around(3)])
    if look.camera_offset_m is not None:
        shifts[:, :3] = look.camera_offset_m
    calibrated = cell.camera.to_base
    for style, shift in zip(styles, shifts, strict=True):
        style["camera"] = displace(calibrated, shift)
    styles["zoom"] = 1 + ZOOM_SHARE * around()
    delay = cell.camera.capture_2d_s + _LATENCY_S + DELAY_SPREAD_S * around()
    styles["delay_s"] = delay.clip(0) if look.camera_delay_s is None else look.camera_delay_s

    paints = np.array([*PAINTS.values(), cell.object.colour])
    paints = paints * (0.87 + 0.13 * around(len(paints), 1)) + 0.06 * around(len(paints), 1)
    styles["paints"] = (paints + 0.07 * around(paints.shape[1], 3)).clip(0.02, 1)
    _draw_surfaces(styles, cell, look, rng)

    light = np.column_stack([(0.35, 0.15) + 0.9 * around(2), np.ones(count)])
    styles["light"] = light / np.linalg.norm(light, axis=1, keepdims=True)
    styles["lighting"] = (0.38, 0.4, 0.3, 0.25) + around(4) * (0.2, 0.3, 0.25, 0.25)
    styles["falloff"] = 0.4 * around(2)
    styles["gain"] = look.gain or 1.4 ** around(1) * 1.2 ** around(3)
    styles["gamma"] = look.gamma or 1.35 ** around()
    styles["noise"] = 0.02 * np.abs(around()) if look.noise is None else look.noise
    if look.scheme == "published":
        _as_published(styles, cell, look, rng)
    for surface, photo in enumerate((look.table_texture, look.wall_texture)):
        if photo:
            styles["texture"][:, surface] = PATTERNS + surface
            styles["surface_colours"][:, surface] = [[0, 0, 0], [1, 1, 1]]
            styles["texture_axes"][:, surface] = [[0, 1, 0.5], [(1, -1)[surface], 0, 0.85]]
    return styles


def _as_published(styles: Records, cell: Cell, look: Look, rng: np.random.Generator) -> None:
    """The published scene: each colour blends toward a random one, and lights go out."""
    count = len(styles)

    def around(*shape: int) -> Floats:
        return look.spread * rng.uniform(-1, 1, (count, *shape))

    def blended(colours: Floats, *shape: int) -> Floats:
        return colours + 0.2 * look.spread * (rng.random((count, *shape, 3)) - colours)

    paints = np.array([*(PAINTS | {"silver": PAINTS["grey"]}).values(), cell.object.colour])
    styles["paints"] = blended(paints, len(paints))
    styles["surface_colours"] = blended(np.array([[0.7] * 3, [0.8] * 3]), 3, 1)
    styles["texture"], styles["texture_axes"] = 1, np.eye(2, 3)
    styles["zoom"], styles["falloff"] = 1 + 0.029 * around(), 0.0  # a degree of the field
    light = np.array([0.625, 0.0, 0.781]) + 0.115 * around(3)
    styles["light"] = light / np.linalg.norm(light, axis=1, keepdims=True)
    ceiling, projector = rng.random((2, count)) >= look.spread / 2
    # MuJoCo's own headlight gives 0.1 of ambient and 0.4 from the camera, and never goes out.
    styles["lighting"] = np.column_stack(
        [
            0.1 + (0.1 * around()).clip(0) * (ceiling | projector),
            (0.2 + 0.1 * around()) * ceiling,
            0.4 + (0.5 + 0.1 * around()) * projector,
            0.15 * (1 + around()),
        ]
    )
    styles["gain"], styles["gamma"] = look.gain or 1.0, look.gamma or 1.0
    styles["noise"] = look.noise or 0.0


def _draw_surfaces(styles: Records, cell: Cell, look: Look, rng: np.random.Generator) -> None:
    count = len(styles)
    grey = rng.uniform(0.05, 0.95, (count, 3, 1, 1)) + rng.normal(0, 0.17, (count, 3, 2, 1))
    tint = rng.uniform(0, 0.5, (count, 3, 1, 1)) * rng.uniform(-1, 1, (count, 3, 1, 3))
    colours = (grey + tint + rng.normal(0, 0.04, (count, 3, 2, 3))).clip(0, 1)
    # An object on a table of its own colour could not be seen by any camera.
    hue = np.array(cell.object.colour) - np.mean(cell.object.colour)
    likeness = (colours @ hue / max(hue @ hue, 1e-6) - 0.3).clip(0)
    colours = (colours - likeness[..., None] * hue).clip(0, 1)
    plain = np.array([0.75, 0.85, 0.4])[:, None, None]
    styles["surface_colours"] = plain + look.spread * (colours - plain)
    styles["texture"] = rng.integers(PATTERNS, size=(count, 3))

    angle = rng.uniform(0, 2 * np.pi, (count, 3))
    repeats = 2 ** rng.uniform(-0.7, 2, (count, 3))
    cos, sin, (u, v) = repeats * np.cos(angle), repeats * np.sin(angle), rng.random((2, count, 3))
    styles["texture_axes"] = np.stack([cos, -sin, u, sin, cos, v], axis=-1).reshape(count, 3, 2, 3)
