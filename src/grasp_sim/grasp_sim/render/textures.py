"""Textures for the table, wall and floor: made-up patterns, and a lab's own photos."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.images import read_image

PATTERNS = 96
SIDE = 128


def texture_bank(*photos: Path | None) -> Pixels:
    """The patterns, then the photos in the order given, (n, SIDE, SIDE, 3)."""
    extra = np.zeros((len(photos), SIDE, SIDE, 3), np.uint8)
    for slot, photo in enumerate(photos):
        if photo:
            extra[slot] = cv2.resize(read_image(photo), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.concatenate([_patterns(), extra])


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
