"""Pictures that the commands write for people to look at."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from grasp_core.arrays import Pixels
from grasp_core.errors import GraspError
from grasp_core.files.folders import replacing

_LABEL_PX = 22


def enlarged(picture: Pixels, times: int) -> Pixels:
    return picture.repeat(times, axis=0).repeat(times, axis=1)


def labelled(picture: Pixels, label: str) -> Pixels:
    """The picture under a line of text."""
    strip = Image.new("RGB", (picture.shape[1], _LABEL_PX), "white")
    ImageDraw.Draw(strip).text((4, 3), label, "black", font_size=14)
    return np.vstack([np.asarray(strip), picture])


def write_picture(path: Path, picture: Pixels) -> None:
    """Into a new file."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise GraspError(f"{path} must end in .png or .jpg")
    if path.exists():
        raise GraspError(f"{path} exists; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        Image.fromarray(picture).save(file, "PNG" if path.suffix.lower() == ".png" else "JPEG")
