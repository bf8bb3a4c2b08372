"""The folder of a set-up. Each file is written whole and once, so what is there is what is done."""

import json
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import numpy as np
from PIL import Image
from pydantic import Field

from grasp_core.arrays import Floats, Pixels
from grasp_core.calibration.poses import write_poses
from grasp_core.cell import Camera, Cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import draft_of, replacing
from grasp_core.files.settings import Settings, check, read_yaml, write_yaml


class Plan(Settings):
    """`setup.yaml`: what a set-up was started with."""

    format: Literal[1] = 1
    task: Literal["bin", "lift"]
    graph: Literal["real", "sim_only"]
    arguments: dict[str, str] = Field(default_factory=dict)
    board: str


class Start(Settings):
    """`start.yaml`: where the user has jogged the arm to, and the camera with its true lens."""

    joints_rad: tuple[float, ...]
    camera: Camera
    board_m: float  # from the camera


class Touch(Settings):
    """`touch.yaml`: the robot with its fingertips on the table."""

    joints_rad: tuple[float, ...]
    opening_m: float


class SetupFolder:
    """The paths of a set-up's files, and how each is read and written."""

    def __init__(self, path: Path) -> None:
        self.path, self.plan, self.start = path, path / "setup.yaml", path / "start.yaml"
        self.draft, self.emulated = path / "draft.yaml", path / "emulated.yaml"
        self.sheet, self.tour, self.scans = path / "board.pdf", path / "tour", path / "scans"
        self.cell, self.picture = path / "cell.yaml", path / "cell.png"
        self.touch, self.log = path / "touch.yaml", path / "graph.log"

    def read_plan(self) -> Plan:
        if not self.plan.is_file():
            raise GraspError(f"{self.path} is not a folder of grasp setup: it has no setup.yaml")
        return check(Plan, read_yaml(self.plan), self.plan)

    def read_start(self) -> Start:
        return check(Start, read_yaml(self.start), self.start)

    def read_touch(self) -> Touch:
        return check(Touch, read_yaml(self.touch), self.touch)

    def stop(self, number: int) -> Path:
        """The image of one stop of the tour. The flange's pose lies beside it."""
        return self.tour / f"stop_{number:02}.jpg"

    def write_stop(self, number: int, frame: Pixels, flange: Floats) -> None:
        self.tour.mkdir(exist_ok=True)
        write_poses(self.stop(number).with_suffix(".txt"), flange[None])
        with replacing(self.stop(number)) as file:
            Image.fromarray(frame).save(file, "JPEG", quality=95)

    def scan(self, number: int) -> Path:
        return self.scans / f"scan_{number}.npz"

    def write_scan(self, number: int, depth_m: Floats, joints: Floats, capture_s: float) -> None:
        self.scans.mkdir(exist_ok=True)
        with replacing(self.scan(number)) as file:
            np.savez(file, depth_m=depth_m, joints=joints, capture_s=capture_s)

    def read_scan(self, number: int) -> tuple[Floats, Floats, float]:
        """As `write_scan` took them."""
        try:
            with np.load(self.scan(number)) as saved:
                return saved["depth_m"], saved["joints"], float(saved["capture_s"])
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise GraspError(f"{self.scan(number)} is damaged; delete it") from None


def write_settings(settings: Settings, path: Path) -> None:
    with draft_of(path) as draft:
        write_yaml(settings, draft)


def write_cell(cell: Cell, path: Path, title: str) -> None:
    """Into a new file, with a line to each key, as people edit it."""
    if path.exists():
        raise GraspError(f"{path} exists, and is left as it is")
    lines = [f"# {title}", "# docs/cell.md explains each key."]
    for name, group in cell.model_dump(mode="json", exclude_none=True).items():
        if isinstance(group, dict):
            lines += ["", f"{name}:", *(f"  {key}: {_flow(each)}" for key, each in group.items())]
        else:
            lines += ["", f"{name}: {_flow(group)}"]
    with replacing(path) as file:
        file.write("\n".join([*lines, ""]).encode())


def _flow(value: object) -> str:
    """JSON is YAML."""
    return json.dumps(value, ensure_ascii=False)
