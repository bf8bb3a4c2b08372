"""Textures for the table, wall and floor: made-up ones, and a lab's own photos."""

import copy
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels
from grasp_core.files.images import read_image
from grasp_sim.randomization.looks import Look, list_photos

PATTERNS, COLLAGES = 96, 4000
SIDE = 128
_BACKDROP_SIDE = 640  # the longer one, in memory


class Textures:
    """The grey patterns, the collages, then a look's photos. Each is made when first needed."""

    def __init__(self, look: Look, object_colour: tuple[float, float, float]) -> None:
        table, wall, tray = map(
            list_photos, (look.table_texture, look.wall_texture, look.tray_texture)
        )
        first = PATTERNS + COLLAGES
        self.table_photos = range(first, first + len(table))
        self.wall_photos = range(self.table_photos.stop, self.table_photos.stop + len(wall))
        self.tray_photos = range(self.wall_photos.stop, self.wall_photos.stop + len(tray))
        #: (n, SIDE, SIDE, 3); the system gives it memory only where it is written.
        self.pixels: Pixels = np.zeros((self.tray_photos.stop, SIDE, SIDE, 3), np.uint8)
        self._made, self._object_colour = np.arange(len(self.pixels)) >= first, object_colour
        for slot, photo in enumerate([*table, *wall, *tray], first):
            self.pixels[slot] = cv2.resize(
                read_image(photo), (SIDE, SIDE), interpolation=cv2.INTER_AREA
            )
        self.pixels[:PATTERNS], self._made[:PATTERNS] = _patterns(), True
        self.backdrops = [_reduced(photo) for photo in list_photos(look.backdrops)]

    def make(self, slots: Ints) -> None:
        for slot in np.unique(slots[~self._made[slots]]):
            self.pixels[slot] = _collage(np.random.default_rng(slot), self._object_colour)
            self._made[slot] = True

    def without_photos(self) -> Self:
        plain = copy.copy(self)
        plain.table_photos = plain.wall_photos = plain.tray_photos = range(0)
        plain.backdrops = []
        return plain


def unlike(colours: Floats, object_colour: tuple[float, float, float]) -> Floats:
    """Colours (..., 3) with most of the object's hue taken out: on its own it could not be seen."""
    hue = np.array(object_colour) - np.mean(object_colour)
    likeness = (colours @ hue / max(hue @ hue, 1e-6) - 0.3).clip(0)
    return np.asarray((colours - likeness[..., None] * hue).clip(0, 1))


def _reduced(photo: Path) -> Pixels:
    image = read_image(photo)
    scale = _BACKDROP_SIDE / max(image.shape)
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def _collage(rng: np.random.Generator, object_colour: tuple[float, float, float]) -> Pixels:
    """Overlapping shapes and strokes of all sizes, which have the statistics of photos."""
    base, count = rng.random(3), int(2 ** rng.uniform(2, 7))
    shades = rng.normal(0, rng.uniform(0.05, 0.35), (count + 1, 1))
    colours = base + shades + rng.normal(0, rng.uniform(0, 0.25), (count + 1, 3))
    colours = 255 * unlike(colours.clip(0, 1), object_colour)
    tile, strokes = np.full((SIDE, SIDE, 3), colours[-1], np.uint8), rng.random()
    sizes = np.sort(SIDE / 2 * rng.uniform(0.15, 1, (count, 1, 1)) ** 2, axis=0)[::-1]
    shapes = rng.uniform(0, SIDE, (count, 1, 2)) + sizes * rng.uniform(-1, 1, (count, 4, 2))
    for shape, colour, dice in zip(
        shapes.astype(np.int32), colours.tolist(), rng.random(count), strict=False
    ):
        if dice < strokes:
            cv2.polylines(tile, [shape], False, colour, 1 + int(4 * dice**3))
        else:
            cv2.fillConvexPoly(tile, cv2.convexHull(shape), colour)
    blurred = cv2.GaussianBlur(tile, (0, 0), rng.uniform(0.4, 1.5) ** 3)
    grained = cv2.addWeighted(blurred, 1, _patterns()[rng.integers(PATTERNS)], 0.2, -25)
    return np.asarray(grained, np.uint8)


@cache
def _patterns() -> Pixels:
    rng = np.random.default_rng(0)
    patterns = np.array([_pattern(rng, kind % 6) for kind in range(PATTERNS)])
    return np.repeat((255 * patterns.clip(0, 1)).astype(np.uint8)[..., None], 3, axis=-1)


def _pattern(rng: np.random.Generator, kind: int) -> Floats:
    """A grey tile: clouds, grain, blotches, veins, checks or rings."""
    stretch = rng.uniform(4, 16) if kind == 1 else 1.0
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * stretch, np.fft.rfftfreq(SIDE))
    spectrum = np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / (frequency + 0.01) ** rng.uniform(
        1, 2.5
    )
    noise = np.fft.irfft2(spectrum)
    noise = (noise - noise.mean()) / noise.std()
    wave = np.sin(np.arange(SIDE) / SIDE * 2 * np.pi * rng.integers(2, 8, (2, 1)))
    variants = (
        0.5 + 0.25 * noise,
        0.5 + 0.25 * noise,
        3 * (noise - rng.uniform(0, 1.2)),
        5 * np.abs(noise),
        0.5 + 4 * wave[0][:, None] * wave[1] + 0.1 * noise,
        0.5 + 0.5 * np.sin(4 * noise),
    )
    return np.asarray(variants[kind])
