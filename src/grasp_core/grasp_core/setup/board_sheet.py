"""A calibration board as a page to print."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from grasp_core.calibration.boards import Board
from grasp_core.errors import GraspError
from grasp_core.files.folders import replacing

_PX_M = 20_000
_PAGES_M = {"A4": (0.297, 0.21), "A3": (0.42, 0.297)}
_CAPTION_M, _RULER_M = 0.02, 0.1


def write_sheet(board: Board, path: Path) -> str:
    """Write a PDF at true scale, and return the name of its paper."""
    needed_m = np.add(board.squares, 2) * board.square_m + (0, _CAPTION_M)  # with its margin
    fitting = [name for name, size_m in _PAGES_M.items() if np.less_equal(needed_m, size_m).all()]
    if not fitting:
        raise GraspError("the board does not fit on A3 paper; give it fewer or smaller squares")
    width_m, height_m = _PAGES_M[paper := fitting[0]]
    square_px = round(board.square_m * _PX_M)
    pattern, px_m = Image.fromarray(board.picture(square_px)), square_px / board.square_m
    page = Image.new("L", (round(width_m * px_m), round(height_m * px_m)), 255)
    top = (page.height - round(_CAPTION_M * px_m) - pattern.height) // 2
    page.paste(pattern, ((page.width - pattern.width) // 2, top))
    draw, left, line = ImageDraw.Draw(page), 0.03 * px_m, page.height - _CAPTION_M * px_m
    draw.line((left, line, left + _RULER_M * px_m, line), 0, width=10)
    caption = f"Print at 100%. This line is then {1000 * _RULER_M:.0f} mm long."
    draw.text((left, line + 30), caption, 0, font_size=80)
    with replacing(path) as file:
        page.convert("1", dither=Image.Dither.NONE).save(file, "PDF", resolution=0.0254 * px_m)
    return paper
