"""Reading users' image files."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from grasp_core.arrays import Pixels
from grasp_core.errors import GraspError
from grasp_core.files.folders import list_files

MAX_PIXELS = 64_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def list_images(folder: Path, most: int) -> list[Path]:
    return list_files(folder, _SUFFIXES, most, "images")


def read_image(path: Path) -> Pixels:
    """An image file as upright RGB, (height, width, 3)."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise GraspError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels")
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # Pillow would clip it, not scale it
                upright = Image.fromarray((np.array(upright) >> 8).astype(np.uint8))
            return np.array(upright.convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "not a whole image file"
        raise GraspError(f"cannot read {path}: {cause}") from None
