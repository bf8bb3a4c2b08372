"""Pairs of poses from a folder of board images and the robot's poses."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.calibration.boards import Board
from grasp_core.calibration.poses import read_pose_each, read_poses
from grasp_core.cell import Camera
from grasp_core.errors import GraspError
from grasp_core.files.images import list_images, read_image

MAX_IMAGES = 500
#: A tour keeps its cell beside its images and poses.
TOUR_CELL_FILE = "cell.yaml"
_POSE_SUFFIXES = (".txt", ".csv", ".tsv", ".yaml", ".yml", ".json", ".xml", ".npy", ".npz", ".dat")


class Pairs(NamedTuple):
    """The flange's and the board's poses, (n, 4, 4), in each usable image."""

    flanges: Floats  # (n, 4, 4)
    boards: Floats
    numbers: list[int]  # of each pair in the input, from 0
    names: list[str]  # of all of the input, for people
    read_as: str = ""  # the kind and the units that each pose file was read in, for people


def read_pairs(
    folder: Path, poses: Path | None, form: str | None, board: Board, camera: Camera
) -> Pairs:
    """`poses` is one file for all images, or a folder of one each; by default the images' own."""
    if not folder.is_dir():
        raise GraspError(f"{folder} is not a folder of images")
    images = sorted(list_images(folder, MAX_IMAGES), key=_in_natural_order)
    flanges, read_as = _flanges(images, poses or folder, form)
    boards = [_find(board, image, camera) for image in images]
    found = [number for number, pose in enumerate(boards) if pose is not None]
    if len(found) < min(len(images), 3):
        raise GraspError(
            f"the board was found in only {len(found)} of {len(images)} images; check --board, "
            "the cell file's intrinsics, and that the whole board is in sight and sharp"
        )
    names = [image.name for image in images]
    seen = np.array([boards[number] for number in found])
    return Pairs(flanges[found], seen, found, names, f"robot poses as {read_as}")


def _find(board: Board, image: Path, camera: Camera) -> Floats | None:
    frame = read_image(image)
    if frame.shape[:2] != (camera.height, camera.width):
        raise GraspError(
            f"{image} is {frame.shape[1]}×{frame.shape[0]}, and the cell file's intrinsics are for "
            f"{camera.width}×{camera.height}; give --cell the file of this camera"
        )
    return board.find(frame, camera)


def _flanges(images: list[Path], source: Path, form: str | None) -> tuple[Floats, str]:
    """The pose for each image, and the format that they were read in."""
    if source.is_dir():
        shown = (each for each in source.iterdir() if not each.name.startswith("."))
        files = [
            each
            for each in shown
            if each.suffix.lower() in _POSE_SUFFIXES and each.name != TOUR_CELL_FILE
        ]
        if own := _one_each(images, files):
            poses, _, read_as = read_pose_each(own, form)
            return poses, read_as
        if len(files) != 1:
            raise GraspError(
                f"{source} holds {len(files)} pose files for {len(images)} images; give each image "
                "one with the same name or number, or name one for all with --robot-poses"
            )
        source = files[0]
    poses, named, read_as = read_poses(source, form)
    wanted = [image.name.lower() for image in images]
    named = [Path(name).name for name in named]
    if named and (missing := [name for name in wanted if named.count(name) != 1]):
        raise GraspError(f"{source} must name {missing[0]} exactly once")
    if not named and len(poses) != len(images):
        raise GraspError(
            f"unequal counts: {len(images)} images, and {len(poses)} poses in {source}"
        )
    return poses[[named.index(name) for name in wanted]] if named else poses, read_as


def _one_each(images: list[Path], files: list[Path]) -> list[Path]:
    """Each image's file, by name or else by the last number in the name; empty unless all have."""
    for key in (lambda path: path.stem.lower(), lambda path: _in_natural_order(path)[-2:-1]):
        keys, wanted = [key(file) for file in files], [key(image) for image in images]
        if all(keys.count(each) == wanted.count(each) == 1 for each in wanted):
            return [files[keys.index(each)] for each in wanted]
    return []


def _in_natural_order(path: Path) -> list[str | int]:
    """Text and numbers in turn, so that 2 comes before 10."""
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
