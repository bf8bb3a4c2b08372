"""Reading users' depth images and point clouds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError, describe_os_error

MAX_POINTS, MAX_BYTES = 16_000_000, 2**29
_FURTHEST_M = 20.0


def read_depth(path: Path) -> Floats:
    """Metres, (height, width), with NaN holes: from `.npy` in metres, or a 16-bit image in mm."""
    with _reading(path, "a depth image"):
        if path.suffix.lower() == ".npy":
            depth_m = _read_array(path).squeeze()
        else:
            with Image.open(path) as image:
                _require_few(image.width * image.height, path)
                if not image.mode.startswith("I"):
                    raise GraspError(f"{path} is not a 16-bit grey image, so it holds no depth")
                depth_m = np.array(image) / 1000
    if depth_m.ndim != 2:
        raise GraspError(f"{path} has the shape {depth_m.shape}; depth is (height, width)")
    known = np.isfinite(depth_m) & (depth_m > 0)
    _require_metres(depth_m[known], path)
    return np.where(known, depth_m, np.nan).astype(np.float32)


def read_cloud(path: Path) -> Floats:
    """Points in metres, (n, 3), from PLY, PCD or `.npy`. Holes are left out."""
    with _reading(path, "a point cloud"):
        if (suffix := path.suffix.lower()) == ".npy":
            points_m = _read_array(path)
        elif suffix == ".pcd":
            from pypcd4.pypcd4 import PointCloud

            points_m = PointCloud.from_path(path).numpy(("x", "y", "z"))
        elif suffix == ".ply":
            import trimesh

            points_m = np.array(trimesh.load(path, "ply", process=False).vertices)  # type: ignore[attr-defined]
        else:
            raise GraspError(f"{path}: a cloud ends in .ply, .pcd or .npy")
    if points_m.ndim < 2 or points_m.shape[-1] != 3:
        raise GraspError(f"{path} has the shape {points_m.shape}; a cloud is (points, 3)")
    _require_few(len(points_m := points_m.reshape(-1, 3)), path)
    points_m = points_m[np.isfinite(points_m).all(axis=1) & points_m.any(axis=1)]
    _require_metres(np.linalg.norm(points_m, axis=1), path)
    return np.asarray(points_m, float)


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GraspError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB")
        yield
    except GraspError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise GraspError(describe_os_error(error)) from None
    except Exception:  # the readers trust their bytes, and fail in any way on bad ones
        raise GraspError(f"{path} is damaged, or is not {what}") from None


def _read_array(path: Path) -> Floats:
    values = np.load(path, mmap_mode="r")
    _require_few(values.size // 3, path)
    if values.dtype.kind != "f":
        raise GraspError(f"{path} holds {values.dtype}; save it as floats, in metres")
    return np.array(values, float)


def _require_few(points: int, path: Path) -> None:
    if points > MAX_POINTS:
        raise GraspError(f"{path} is over the limit of {MAX_POINTS // 10**6} million points")


def _require_metres(ranges_m: Floats, path: Path) -> None:
    if not len(ranges_m):
        raise GraspError(f"{path} holds no measured point")
    if (middle_m := np.median(ranges_m)) > _FURTHEST_M:
        raise GraspError(f"{path} is not in metres: its points are {middle_m:.0f} away")
