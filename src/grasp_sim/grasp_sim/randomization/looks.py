"""A look says how a world appears to the camera: fixed values, or ranges to draw from."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from grasp_core.cell import Cell, Share
from grasp_core.errors import GraspError
from grasp_core.files.images import list_images
from grasp_core.files.settings import CONFIG, Settings, check, find_shipped, read_yaml
from grasp_description.tray import TRAY_COLOUR

LATENCY_S = 0.02  # the graph's own, on top of the capture time
MOST_EXTRA_DELAY_S = 0.1
MAX_DELAY_S = 1.0
MAX_PHOTOS = 256
HELD_OUT = "held-out"

Gain = Annotated[float, Field(ge=0, le=8)]
Offset = Annotated[float, Field(ge=-0.5, le=0.5)]
Colour = tuple[Share, Share, Share]
Material = Literal["laminate", "wood", "cloth", "breadboard", "steel", "cardboard"]
Scheme = Literal["random", "published", "canonical", "mild", "medium", "heavy"]


class Room(Settings):
    """The examiner's scene."""

    table: Material = "laminate"
    table_colour: Colour = (0.75, 0.75, 0.73)
    tray: Material = "laminate"
    tray_colour: Colour = TRAY_COLOUR
    wall_colour: Colour = (0.8, 0.8, 0.8)
    ambient: Share = 0.45
    lamp: Share = 0.55
    glare: Share = 0.2
    projector: Share = 0.2  # how uneven its light is
    blur_px: float = Field(0.4, ge=0, le=5)
    clutter: int = Field(5, ge=0, le=12)
    cables: int = Field(2, ge=0, le=4)


class Look(Settings):
    """The distribution from which each episode's appearance is sampled.

    `spread` scales the scheme's randomisation; each other key that is given replaces a draw.
    """

    scheme: Scheme = "random"
    spread: float = Field(0.0, ge=0, le=1)
    camouflage: Share = 0.0  # of the tables, which then have about the object's own colour
    room: Room | None = None
    backdrops: Path | None = None
    table_texture: Path | None = None
    wall_texture: Path | None = None
    tray_texture: Path | None = None
    gain: tuple[Gain, Gain, Gain] | None = None
    gamma: float | None = Field(None, ge=0.2, le=5)
    noise: float | None = Field(None, ge=0, le=1)
    camera_offset_m: tuple[Offset, Offset, Offset] | None = None
    camera_delay_s: float | None = Field(None, ge=0, le=MAX_DELAY_S)

    def longest_delay_s(self, cell: Cell) -> float:
        usual = cell.camera.capture_2d_s + LATENCY_S + MOST_EXTRA_DELAY_S
        return usual if self.camera_delay_s is None else self.camera_delay_s


def load_look(look: str | Path | Look) -> Look:
    """A shipped look or a YAML file, whose paths count from its own folder."""
    if isinstance(look, Look):
        return look
    path = find_shipped(look, "looks", "look")
    found = check(Look, read_yaml(path), path)
    paths = {key: value for key, value in found if isinstance(value, Path)}
    return found.model_copy(
        update={key: _located(each, path.parent) for key, each in paths.items()}
    )


def examiner_looks() -> list[str]:
    return sorted(path.stem for path in (CONFIG / "looks").glob("exam-*.yaml"))


def list_photos(path: Path | None) -> list[Path]:
    """One image file, or those of a folder."""
    if not path:
        return []
    return list_images(path, MAX_PHOTOS) if path.is_dir() else [path]


def _located(path: Path, beside: Path) -> Path:
    """`package:NAME/…` lies inside an installed Python package."""
    kind, _, package = path.parts[0].partition(":") if path.parts else ("", "", "")
    if kind != "package":
        return beside / path.expanduser()
    if not (package.isidentifier() and (found := find_spec(package)) and found.origin):
        raise GraspError(f"{path} needs the {package} package")
    return Path(found.origin).parent.joinpath(*path.parts[1:])
