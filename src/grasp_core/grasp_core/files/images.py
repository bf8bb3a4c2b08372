"""Reading users' image files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from grasp_core.arrays import Bools, Pixels
from grasp_core.errors import GraspError
from grasp_core.files.folders import list_files

MAX_PIXELS = 64_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def list_images(folder: Path, most: int) -> list[Path]:
    return list_files(folder, _SUFFIXES, most, "images")


def read_image(path: Path) -> Pixels:
    """An image file as upright RGB, (height, width, 3)."""
    with open_image(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them
            upright = Image.fromarray((np.array(upright) >> 8).astype(np.uint8))
        return np.array(upright.convert("RGB"))


def read_mask(path: Path) -> Bools:
    """Where an upright image is neither black nor transparent, (height, width)."""
    with open_image(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):  # labels, which 8 bits would lose
            levels = np.array(upright)
        else:
            rgba = np.array(upright.convert("RGBA"))
            levels = rgba[..., :3].max(axis=2) * (rgba[..., 3] > 0)
        black = levels.max() // 4 if image.format == "JPEG" else 0  # its edges ring
    if not (marked := levels > black).any():
        raise GraspError(f"{path} is all black; a mask is white on the objects to take")
    return np.asarray(marked)


@contextmanager
def open_image(path: Path, most_pixels: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so damage that the block meets is a `GraspError` too."""
    too_large = GraspError(f"{path} is over the limit of {most_pixels // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"):  # of its own limit, which is above ours
            image = Image.open(path)
        with image:
            if image.width * image.height > most_pixels:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "not a whole image file"
        raise GraspError(f"cannot read {path}: {cause}") from None
