"""Nested values from NumPy, OpenCV, YAML and JSON files, each through its format's own reader."""

import io
import json
import re
import zipfile
from itertools import accumulate
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from grasp_core.calibration.pose_formats import MAX_POSES
from grasp_core.calibration.tables import MAX_BYTES
from grasp_core.errors import GraspError

MAX_YAML_BYTES = 2**19  # its reader takes seconds for this much
MAX_DEPTH, MAX_VALUES = 32, 40 * MAX_POSES
NUMPY_MAGIC = (b"\x93NUMPY", b"PK\x03\x04")
OPENCV = re.compile(r"\s*%YAML:|.*?(?:<opencv_storage>|!!opencv-)", re.DOTALL)
_MAX_OPENCV_LINE = 1000


def load_numpy(content: bytes, path: Path) -> Any:
    """The array of an `.npy` file, or those of an `.npz` file by name. Nothing is unpickled."""
    try:
        if content.startswith(NUMPY_MAGIC[0]):
            return _array(content, str(path))
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if not all(member.filename.endswith(".npy") for member in members):
                raise GraspError(f"{path} is a workbook or an archive; export the poses as CSV")
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise GraspError(f"{path} unpacks to over the limit of {MAX_BYTES >> 20} MiB")
            return {
                each.filename[:-4]: _array(archive.read(each), f"{path}, {each.filename[:-4]}")
                for each in members
            }
    except GraspError:
        raise
    except Exception:  # the readers trust their bytes, and fail in any way on bad ones
        raise GraspError(f"{path} is a damaged NumPy file") from None


def load_opencv(text: str, path: Path) -> Any:
    """What `cv2.FileStorage` wrote, as YAML or XML."""
    _require_shallow(text, path)
    text = text.strip()
    if not text.startswith(("%YAML", "<")):
        text = f"%YAML:1.0\n{text}"
    storage = cv2.FileStorage()
    try:
        storage.open(f"{text}\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        # Each time that a file is appended to, it gains a document.
        documents: list[Any] = []
        while not (root := storage.root(len(documents))).empty():
            documents.append(_from_node(root, path))
        return documents
    except cv2.error as error:
        found = re.search(r"\((\d+)\): ([^\n']*)'?\s*$", str(error))
        cause = f"line {found[1]}: {found[2]}" if found else "it is damaged or cut short"
        raise GraspError(f"{path}: OpenCV cannot read it: {cause}") from None


def load_yaml(text: str, path: Path) -> Any:
    """Each document of a YAML or JSON file. YAML's scalars stay text, and its tags run nothing."""
    try:
        return [json.loads(text)]
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        # YAML reads JSON that has lenient quotes or commas, but takes other text for one string.
        if path.suffix.lower() == ".json" and not text.lstrip().startswith(("[", "{", "#")):
            raise GraspError(f"{path}: not valid JSON: {error}") from None
    if len(text) > MAX_YAML_BYTES:
        raise GraspError(f"{path} is over the {MAX_YAML_BYTES >> 10} KiB limit for poses in YAML")
    _require_few_levels(re.findall(r"[][{}]", text), "[{", path)
    try:
        return list(YAML(typ="base", pure=True).load_all(text))
    except RecursionError:
        raise too_deep(path) from None
    except (YAMLError, ValueError, TypeError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise GraspError(f"{path}{line}: not valid YAML or JSON: {problem[:200]}") from None


def too_deep(path: Path) -> GraspError:
    return GraspError(f"{path} is nested over the limit of {MAX_DEPTH} levels")


def _array(content: bytes, where: str) -> Any:
    """The header is checked first, since NumPy allocates whatever it claims."""
    file = io.BytesIO(content)
    old = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)  # type: ignore[no-untyped-call]
    if dtype.hasobject:
        raise GraspError(
            f"{where} holds pickled objects, which can run code; save np.array(poses, float)"
        )
    if np.prod(shape, dtype=float) * max(dtype.itemsize, 1) > len(content):
        raise GraspError(f"{where} is cut short: it lacks data for its shape {shape}")
    array = np.load(io.BytesIO(content), allow_pickle=False)
    if dtype.names and array.size <= MAX_POSES:
        return [dict(zip(dtype.names, row, strict=True)) for row in array.ravel().tolist()]
    return array


def _require_shallow(text: str, path: Path) -> None:
    """OpenCV's parser recurses with no limit of its own."""
    if text.lstrip().startswith("<"):
        _require_few_levels(re.findall(r"</|<(?=\w)", text), "<", path)
    elif max(map(len, text.splitlines())) > _MAX_OPENCV_LINE:
        raise GraspError(f"{path} has a line of over {_MAX_OPENCV_LINE} characters")
    else:
        _require_few_levels(re.findall(r"[][{}]", text), "[{", path)


def _require_few_levels(marks: list[str], opening: str, path: Path) -> None:
    if any(depth > MAX_DEPTH for depth in accumulate(1 if m in opening else -1 for m in marks)):
        raise too_deep(path)


def _from_node(root: cv2.FileNode, path: Path) -> Any:
    count = 0

    def convert(node: cv2.FileNode, depth: int, name: str) -> Any:
        nonlocal count
        count += 1
        # OpenCV finds a child by stepping over those before it, so long lists cost too much.
        if count > MAX_VALUES or node.size() > 2 * MAX_POSES:
            raise GraspError(f"{path} holds too many values; the limit is {MAX_POSES} poses")
        if depth > MAX_DEPTH:
            raise too_deep(path)
        if node.isSeq():
            return [convert(node.at(index), depth + 1, name) for index in range(node.size())]
        if not node.isMap():
            return node.string() if node.isString() else node.real()
        keys = node.keys()
        if {"dt", "data"} <= set(keys):
            try:
                return node.mat()
            except cv2.error:
                raise GraspError(f"{path}, {name}: its data are not rows × cols numbers") from None
        if len(set(keys)) < len(keys):
            twice = next(key for key in keys if keys.count(key) > 1)
            raise GraspError(f"{path}: '{twice}' is given twice; number the keys, or write a list")
        return {key: convert(node.getNode(key), depth + 1, key) for key in keys}

    return convert(root, 0, "")
