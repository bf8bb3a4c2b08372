"""Pose files: `kuka`, `quat` and `matrix`."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats
from grasp_core.calibration.tables import Row, read_rows
from grasp_core.errors import GraspError

MAX_POSES = 5000
_NAMES = {"kuka": ("x", "y", "z", "a", "b", "c"), "quat": ("x", "y", "z", "qx", "qy", "qz", "qw")}
_HOLDS = {
    "kuka": "X Y Z in mm and A B C in degrees",
    "quat": "x y z in metres and qx qy qz qw",
    "matrix": "16 numbers, or four rows of four",
}
_COLUMN = re.compile(
    r"(?:(?:t|p|pos|position|translation)[._]?)?(q?[xyzw]|[abc])(?:_(?:mm|m|deg))?"
)
_IMAGE_NAME = re.compile(r".*\.(png|jpe?g|bmp|tiff?|webp)")


class PoseFile(NamedTuple):
    """The poses of one file, and the images that it names, if any."""

    poses: Floats  # (n, 4, 4)
    images: list[str]  # the image file that each row names, in lower case; empty unless all do


def read_poses(path: Path, kind: str) -> PoseFile:
    """One pose a row. Titles, a header, labels and a column of names or numbers are allowed."""
    rows = read_rows(path)
    found = _matrix_rows(rows, path) if kind == "matrix" else _named_rows(rows, kind, path)
    if not found:
        raise GraspError(f"{path} holds no pose; a row of format {kind} is {_HOLDS[kind]}")
    if len(found) > MAX_POSES:
        raise GraspError(f"{path} holds {len(found)} poses, and the limit is {MAX_POSES}")
    values = np.array([numbers for _, numbers in found])
    lines = [f"{path}, line {row.line}" for row, _ in found]
    _require((np.abs(values) < 1e9).all(axis=1), lines, "a value is not a finite number")
    images = [next(filter(_IMAGE_NAME.fullmatch, row.words), "") for row, _ in found]
    return PoseFile(_as_poses(values, kind, lines), images if all(images) else [])


def write_poses(path: Path, poses: Floats) -> None:
    """In format `quat`."""
    rows = np.hstack([poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])
    np.savetxt(path, rows, "%.8f", header=" ".join(_NAMES["quat"]))


def _named_rows(rows: list[Row], kind: str, path: Path) -> list[tuple[Row, list[float]]]:
    names, header, found = _NAMES[kind], list[str](), []
    if len(rows) >= len(names) and all(len(row.numbers) <= 1 for row in rows):  # a value a line
        rows = [Row(rows[0].line, [field for row in rows for field in row.fields])]
    for row in rows:
        columns = [_column(field) for field in row.fields]
        labelled = {
            name: value
            for name, value in zip(columns, row.fields[1:], strict=False)
            if name and isinstance(value, float)
        }
        if set(names) <= set(labelled) and len([*filter(None, columns)]) == len(labelled):
            found.append((row, [labelled[name] for name in names]))
        elif set(names) <= set(columns) and not row.numbers:
            header = columns
        elif len(header) == len(row.fields) and len(row.numbers) >= len(names):
            values = [row.fields[header.index(name)] for name in names]
            found.append((row, Row(row.line, values).numbers))
        elif len(row.numbers) > 3 or not row.words:
            found.append((row, _in_order(row.numbers, [name for name in header if name], names)))
    found = _without_counter(found, len(names), stamped=kind == "quat")
    for row, numbers in found:
        if len(numbers) != len(names):
            other = [name for name, own in _NAMES.items() if len(own) == len(numbers)]
            other += ["matrix"] * (len(numbers) in (4, 16))
            hint = f"; is it format {other[0]}?" if other and row is found[0][0] else ""
            raise GraspError(
                f"{path}, line {row.line}: {len(numbers)} numbers{_beside(row)}, and format {kind} "
                f"is {_HOLDS[kind]}{hint}"
            )
    return found


def _in_order(numbers: list[float], header: list[str], names: tuple[str, ...]) -> list[float]:
    """A header still gives the order if its other columns hold words, or are missing."""
    if sorted(header) != sorted(names) or len(numbers) < len(names):
        return numbers
    return numbers[: -len(names)] + [numbers[header.index(name) - len(names)] for name in names]


def _matrix_rows(rows: list[Row], path: Path) -> list[tuple[Row, list[float]]]:
    data = [
        (row, row.numbers)
        for row in rows
        if len(row.numbers) > 2 or (row.numbers and not row.words)
    ]
    found: list[tuple[Row, list[float]]] = []
    for row, numbers in _without_counter(data, 16, stamped=True):
        unfinished = bool(found) and len(found[-1][1]) < 16
        if len(numbers) == 4 and unfinished:
            found[-1][1].extend(numbers)
        elif len(numbers) in (4, 16) and not unfinished:
            found.append((row, numbers))
        else:
            raise GraspError(
                f"{path}, line {row.line}: {len(numbers)} numbers{_beside(row)}, and format "
                f"matrix is {_HOLDS['matrix']}"
            )
    if found and len(found[-1][1]) < 16:
        raise GraspError(f"{path}, line {found[-1][0].line}: this matrix lacks a row")
    return found


def _without_counter(
    found: list[tuple[Row, list[float]]], size: int, stamped: bool
) -> list[tuple[Row, list[float]]]:
    """Drop a first column that counts the rows; with `stamped`, also one that only rises."""
    if not found or any(len(numbers) != size + 1 for _, numbers in found):
        return found
    first = np.array([numbers[0] for _, numbers in found])
    if (np.diff(first) > 0).all() and (stamped or (first == first.round()).all()):
        return [(row, numbers[1:]) for row, numbers in found]
    return found


def _column(field: float | str) -> str:
    found = _COLUMN.fullmatch(field) if isinstance(field, str) else None
    return found[1] if found else ""


def _beside(row: Row) -> str:
    strange = [word for word in row.words if not _column(word)]
    return f" beside '{strange[-1][:30]}'" if strange else ""


def _as_poses(values: Floats, kind: str, lines: list[str]) -> Floats:
    poses = np.tile(np.eye(4), (len(values), 1, 1))
    if kind == "kuka":
        if len(values) > 2 and np.abs(values[:, 3:]).max() <= 6.29:
            file = lines[0].rpartition(",")[0]
            raise GraspError(
                f"{file}: no angle is over 6.3, so they look like radians; A B C are degrees"
            )
        turns = Rotation.from_euler("ZYX", values[:, 3:], degrees=True)
        places = values[:, :3] / 1000
    elif kind == "quat":
        unit = np.abs(np.linalg.norm(values[:, 3:], axis=1) - 1) < 0.02
        _require(unit, lines, "qx qy qz qw, the last four numbers, are not a unit quaternion")
        turns, places = Rotation.from_quat(values[:, 3:]), values[:, :3]
    else:
        matrices = values.reshape(-1, 4, 4)
        affine = np.abs(matrices[:, 3] - (0, 0, 0, 1)).max(axis=1) < 1e-4
        _require(affine, lines, "the last row is not 0 0 0 1; is the matrix transposed?")
        axes = matrices[:, :3, :3]
        square = np.abs(axes @ axes.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2)) < 0.02
        _require(square & (np.linalg.det(axes) > 0), lines, "its upper left is not a rotation")
        turns, places = Rotation.from_matrix(axes), matrices[:, :3, 3]
    poses[:, :3, :3], poses[:, :3, 3] = turns.as_matrix(), places
    return poses


def _require(good: np.typing.NDArray[np.bool_], lines: list[str], cause: str) -> None:
    if not good.all():
        raise GraspError(f"{lines[int(good.argmin())]}: {cause}")
