"""Reading users' depth images and point clouds."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError, describe_os_error
from grasp_core.files.images import open_image

MAX_POINTS, MAX_BYTES = 16_000_000, 2**29
_NEAREST_M, _FURTHEST_M = 0.05, 20.0  # of the median point
_HOLE_M = 65.0  # and beyond: many cameras mark a hole with their type's greatest value
_MOST_HEADER_LINES = 1000
_PLY_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}


def read_depth(path: Path) -> Floats:
    """Metres, (height, width), with NaN holes. A file's floats are metres, its integers mm."""
    with _reading(path, "a depth image"):
        if path.suffix.lower() == ".npy":
            values = _map_array(path).squeeze()
        else:
            with open_image(path, MAX_POINTS) as image:
                if not image.mode.startswith(("I", "F")):
                    raise GraspError(f"{path} is not a 16-bit grey image, so it holds no depth")
                values = np.asarray(image)
    if values.ndim != 2:
        raise GraspError(f"{path} has the shape {values.shape}; depth is (height, width)")
    if values.dtype.kind not in "fiu" or values.itemsize == 1:
        raise GraspError(f"{path} holds {values.dtype}; depth is floats in metres, or uint16 in mm")
    _require_few(values.size, path)
    in_metres = values.dtype.kind == "f"
    depth_m = np.array(values, float) / (1 if in_metres else 1000)
    greatest = np.finfo(np.float32).max if in_metres else np.iinfo(values.dtype).max / 1000
    known = (depth_m > 0) & (depth_m < greatest)
    if not known.any() and (np.isfinite(depth_m) & (depth_m < 0)).sum() > depth_m.size / 2:
        raise GraspError(f"{path} holds negative numbers; depth grows away from the camera")
    _require_unit(depth_m[known], path, "metres" if in_metres else "millimetres")
    return np.where(known & (depth_m < _HOLE_M), depth_m, np.nan).astype(np.float32)


def read_cloud(path: Path) -> Floats:
    """Points in metres, (n, 3), from PLY, PCD or `.npy`. Holes are left out."""
    readers = {".ply": _read_ply, ".pcd": _read_pcd, ".npy": _map_array}
    if path.suffix.lower() not in readers:
        raise GraspError(f"{path}: a cloud ends in .ply, .pcd or .npy")
    with _reading(path, "a point cloud"):
        values = readers[path.suffix.lower()](path)
    if values.dtype.names:
        _require_xyz(values.dtype.names, path)
        _require_few(values.size, path)
        values = np.column_stack([values[axis].ravel() for axis in "xyz"])
    if values.ndim < 2 or values.shape[-1] != 3:
        raise GraspError(f"{path} has the shape {values.shape}; a cloud is (points, 3)")
    if values.dtype.kind != "f":
        raise GraspError(f"{path} holds {values.dtype}; save it as floats, in metres")
    _require_few(values.size // 3, path)
    points_m = np.array(values, float).reshape(-1, 3)
    known = (np.abs(points_m) < np.finfo(np.float32).max).all(axis=1) & points_m.any(axis=1)
    _require_unit(np.linalg.norm(points_m[known], axis=1), path, "metres")
    return np.asarray(points_m[known])


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        if not (size := path.stat().st_size):
            raise GraspError(f"{path} is empty")
        if size > MAX_BYTES:
            raise GraspError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB")
        yield
    except GraspError:
        raise
    except OSError as error:
        raise GraspError(describe_os_error(error)) from None
    except Exception:  # the readers trust their bytes, and fail in any way on bad ones
        raise GraspError(f"{path} is damaged, or is not {what}") from None


def _map_array(path: Path) -> NDArray[Any]:
    """Its values stay on the disk until they are used."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except ValueError:
        raise GraspError(f"{path} is cut short, or is not one array saved by np.save") from None


def _read_ply(path: Path) -> NDArray[Any]:
    """The vertices. trimesh refuses PCL's files, and does not notice a text that is cut short."""
    with path.open("rb") as file:
        header = [line.split() for line in _header(file, "end_header", path)]
        form = next(words[1] for words in header if words[0] == "format")
        (_, name, count), *rest = (words for words in header if words[0] in ("element", "property"))
        if name != "vertex":
            raise GraspError(f"{path} starts with the element '{name}'; put the vertices first")
        own = takewhile(lambda words: words[0] == "property", rest)
        record = np.dtype([(field, _PLY_TYPES.get(kind, kind)) for _, kind, field in own])
        record = record.newbyteorder(">" if form == "binary_big_endian" else "<")
        return _read_records(file, record, int(count), form == "ascii", path)


def _read_pcd(path: Path) -> NDArray[Any]:
    from pypcd4.pypcd4 import MetaData, PointCloud

    with path.open("rb") as file:
        lines = _header(file, "DATA", path)
        header = MetaData.parse_header([line for line in lines if not line.startswith("VERSION")])
        if header.data in ("ascii", "binary"):
            as_text = header.data == "ascii"
            return _read_records(file, header.build_dtype(), header.points, as_text, path)
    _require_few(header.points, path)
    return np.asarray(PointCloud.from_path(path).pc_data)


def _header(file: BufferedReader, last: str, path: Path) -> list[str]:
    """The lines that are not blank, up to and with the one that starts with `last`."""
    lines = []
    for content in islice(file, _MOST_HEADER_LINES):
        if line := content.decode("utf-8-sig", "replace").strip():
            lines.append(line)
        if line.startswith(last):
            return lines
    raise GraspError(f"{path} has no {path.suffix[1:].upper()} header: no line starts with {last}")


def _read_records(
    file: BufferedReader, record: np.dtype[Any], count: int, as_text: bool, path: Path
) -> NDArray[Any]:
    """The `count` points that follow a header."""
    _require_few(count, path)
    if not as_text:
        records = np.fromfile(file, record, count)
    else:
        _require_xyz(names := record.names or (), path)
        columns, xyz = [names.index(axis) for axis in "xyz"], [(axis, float) for axis in "xyz"]
        try:
            with warnings.catch_warnings(action="ignore"):  # of blank lines
                records = np.loadtxt(
                    file, xyz, usecols=columns, max_rows=count, ndmin=1, encoding="latin-1"
                )
        except ValueError as error:
            raise GraspError(
                f"{path}: each point is a line of numbers with decimal points, between spaces; "
                f"{error}"
            ) from None
    if len(records) < count:
        raise GraspError(f"{path} is cut short: it holds {len(records)} of its {count} points")
    return records


def _require_xyz(fields: tuple[str, ...], path: Path) -> None:
    if not {*"xyz"} <= {*fields}:
        raise GraspError(f"{path} has the fields {', '.join(fields)}; a cloud needs x, y and z")


def _require_few(points: int, path: Path) -> None:
    if points > MAX_POINTS:
        raise GraspError(f"{path} is over the limit of {MAX_POINTS // 10**6} million points")


def _require_unit(ranges_m: Floats, path: Path, unit: str) -> None:
    if not len(ranges_m):
        raise GraspError(f"{path} holds no measured point")
    if not _NEAREST_M <= (middle_m := np.median(ranges_m)) <= _FURTHEST_M:
        raise GraspError(f"{path} is not in {unit}: its points would be {middle_m:.3g} m away")
