"""Reading users' image files."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from grasp_core.arrays import Pixels
from grasp_core.errors import GraspError

MAX_PIXELS = 64_000_000


def read_image(path: Path) -> Pixels:
    """An image file as upright RGB, (height, width, 3)."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise GraspError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels")
            return np.array(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "not a whole image file"
        raise GraspError(f"cannot read {path}: {cause}") from None
