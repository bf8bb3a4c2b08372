"""Reading and writing pose files. A file's content decides which reader it gets."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats
from grasp_core.calibration import documents
from grasp_core.calibration.krl import KRL, krl_records
from grasp_core.calibration.pose_formats import (
    KINDS,
    Format,
    Record,
    as_poses,
    describe_format,
    require_few,
)
from grasp_core.calibration.pose_tables import TF_ECHO, table_records
from grasp_core.calibration.pose_trees import tree_records
from grasp_core.calibration.tables import MAX_BYTES, decode
from grasp_core.errors import GraspError
from grasp_core.files.settings import read_small

_YAML_SUFFIXES = (".yaml", ".yml", ".json")
_ROS_ECHO = re.compile(r"(?m)^[ -]*(?:orientation|rotation): *\n +[xw]: ")
_PICKLE_MAGIC = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


class PoseFile(NamedTuple):
    """The poses of one file, and the images that it names, if any."""

    poses: Floats  # (n, 4, 4), in metres
    images: list[str]  # the image file that each pose names, in lower case; empty unless all do
    read_as: str  # the kind and the units, such as `kuka,mm,deg`


def read_poses(path: Path, form: str | None = None) -> PoseFile:
    """`form` is for what the file does not show. `FILE:NAME` picks one of its series of poses."""
    given = Format.parse(form)
    return _converted(_records(path, given), given, path)


def read_pose_each(paths: Sequence[Path], form: str | None = None) -> PoseFile:
    """One pose from each file. Their units are judged together."""
    given, records = Format.parse(form), []
    for path in paths:
        if len(own := _records(path, given)) != 1:
            raise GraspError(f"{path} holds {len(own)} poses, and belongs to one image")
        records += own
    return _converted(records, given, paths[0].parent)


def write_poses(path: Path, poses: Floats) -> None:
    """In format `quat`."""
    rows = np.hstack([poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])
    np.savetxt(path, rows, "%.8f", header=KINDS["quat"].holds)


def _converted(records: list[Record], given: Format, source: Path) -> PoseFile:
    require_few(len(records), source)
    poses, form = as_poses(records, given, source)
    images = [record.image for record in records]
    return PoseFile(poses, images if all(images) else [], describe_format(form))


def _records(path: Path, given: Format) -> list[Record]:
    file, _, name = str(path).rpartition(":")
    path, name = (Path(file), name) if not path.exists() and Path(file).is_file() else (path, "")
    content = read_small(path, MAX_BYTES, "poses")
    if content.startswith(_PICKLE_MAGIC):
        raise GraspError(f"{path} is a pickle, which can run code; save the poses with np.save")
    if content.startswith(documents.NUMPY_MAGIC):
        return _from_tree(documents.load_numpy(content, path), path, name, given)
    text = decode(content, path)
    if documents.OPENCV.match(text):
        return _from_tree(documents.load_opencv(text, path), path, name, given)
    if (path.suffix.lower() in _YAML_SUFFIXES or _ROS_ECHO.search(text)) and not TF_ECHO.search(
        text
    ):
        tree = documents.load_yaml(text, path)
        if not all(map(_is_plain_text, tree)):
            return _from_tree(tree, path, name, given)
    if name:
        raise GraspError(f"{path} has no named series of poses; leave out ':{name}'")
    records = krl_records(text, path) if KRL.search(text) else table_records(text, path, given)
    if not records:
        hint = f"; a row of format {given.kind} is {KINDS[given.kind].holds}" if given.kind else ""
        raise GraspError(f"{path} holds no pose{hint}")
    return records


def _is_plain_text(document: Any) -> bool:
    """A table under a YAML file's name parses as one string, or as a string for each label."""
    values = document.values() if isinstance(document, dict) else [document]
    return all(isinstance(value, str) for value in values)


def _from_tree(tree: Any, path: Path, name: str, given: Format) -> list[Record]:
    if records := tree_records(tree, path, name, given):
        return records
    shape = f" in its array of the shape {tree.shape}" if isinstance(tree, np.ndarray) else ""
    raise GraspError(
        f"{path} holds no pose{shape}: no 4×4 matrix, no row of 6 or 7 numbers, and no position "
        "beside an orientation"
    )
