"""Finds the poses in nested values, such as ROS messages and named arrays.

Poses whose keys differ only by a number make one series. A file may hold several series.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.calibration.documents import MAX_DEPTH, MAX_VALUES, too_deep
from grasp_core.calibration.pose_formats import KINDS, Format, Record, choose_kind, require_few
from grasp_core.calibration.pose_labels import (
    AXES,
    IMAGE_NAME,
    POSITION_WORDS,
    ROTATION_WORDS,
    kind_shown,
    labels_for,
    labels_of,
)
from grasp_core.errors import GraspError, suggest

_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,18})$")
_Keys = tuple[str | int, ...]


class _Block(NamedTuple):
    """The poses under one key."""

    keys: _Keys
    rows: Floats  # (n, 6, 7 or 16)
    kind: str  # empty if the file does not show it
    image: str = ""


def tree_records(tree: Any, path: Path, name: str, given: Format) -> list[Record]:
    """The poses of the series with `name` among its keys; with no name, of the only series."""
    series: dict[str, list[_Block]] = {}
    search = _Search(path, given, [])
    for block in search.blocks(_checked(tree, path), (), ""):
        series.setdefault(_series_of(block.keys), []).append(block)
    blocks = _chosen(series, path, name)
    _require_no_gap(blocks, search.barren, path)
    require_few(sum(len(block.rows) for block in blocks), path)
    records: list[Record] = []
    for keys, rows, kind, image in blocks:
        for numbers in rows.tolist():
            where = _where(path, keys, f"pose {len(records)}")
            form = Format(kind or choose_kind(given, len(numbers), where))
            records.append(Record(where, numbers, form, image))
    return records


def _checked(tree: Any, path: Path) -> Any:
    """YAML's aliases let a small file hold itself, or hold a value any number of times."""
    level, count = [tree], 0
    for _ in range(MAX_DEPTH):
        groups = [node for node in level if isinstance(node, dict | list)]
        if (count := count + sum(map(len, groups))) > MAX_VALUES:
            raise GraspError(f"{path} is over the limit of {MAX_VALUES} values")
        level = [
            child
            for node in groups
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    if level:
        raise too_deep(path)
    return tree


def _chosen(series: dict[str, list[_Block]], path: Path, name: str) -> list[_Block]:
    if name:
        wanted = f".{name.lower()}."
        named = [key for key in series if key.lower() == name.lower()]
        if not (named := named or [key for key in series if wanted in f".{key.lower()}."]):
            raise GraspError(f"{path} has no poses named '{name}'; {suggest(name, series)}")
    else:
        # Bare rows of six or seven beside poses that show their kind are likely to be joints.
        named = [key for key, blocks in series.items() if blocks[0].kind] or list(series)
    if len(named) == 1:
        return sorted(series[named[0]], key=_in_numbered_order)
    if all(sum(len(block.rows) for block in series[key]) == 1 for key in named):
        return [series[key][0] for key in named]
    raise GraspError(
        f"{path} holds several series of poses: {', '.join(named[:8])}; "
        f"name one, as in {path}:{named[0]}"
    )


def _require_no_gap(blocks: list[_Block], barren: list[_Keys], path: Path) -> None:
    """A damaged pose would otherwise be passed over, and shift all that follow."""
    places = {(len(block.keys), _series_of(block.keys)) for block in blocks}
    for keys in barren:
        if (len(keys), _series_of(keys)) in places:
            raise GraspError(
                f"{_where(path, keys)}: this is no whole pose, as those beside it are; "
                "is a value mistyped, or the file cut short?"
            )


def _series_of(keys: _Keys) -> str:
    names = (key for key in keys if isinstance(key, str) and not IMAGE_NAME.fullmatch(key.lower()))
    return ".".join(filter(None, (_LAST_NUMBER.sub("", name).strip("_- /") for name in names)))


def _in_numbered_order(block: _Block) -> list[int]:
    """Writers that sort their keys put `pose_10` before `pose_2`."""
    return [int(found[1]) for key in block.keys if (found := _LAST_NUMBER.search(str(key)))]


def _where(path: Path, keys: _Keys, entry: str = "") -> str:
    """Entries count from 0. A leading 0 before other keys is only the file's first document."""
    names = ".".join(key.rstrip("/") for key in keys if isinstance(key, str))
    if len(keys) > 1 and keys[0] == 0:
        keys = keys[1:]
    indices = [key for key in keys if isinstance(key, int)]
    entry = entry or (f"entry {indices[-1]}" if indices else "")
    return ", ".join(filter(None, (str(path), names, entry)))


class _Search(NamedTuple):
    """A walk through the values of one file."""

    path: Path
    given: Format
    barren: list[_Keys]  # of the lists and mappings that held no pose

    def blocks(self, node: Any, keys: _Keys, image: str) -> list[_Block]:
        found = list(self._within(node, keys, image))
        if not found and isinstance(node, dict | list | np.ndarray):
            self.barren.append(keys)
        return found

    def _within(self, node: Any, keys: _Keys, image: str) -> Iterator[_Block]:
        if (array := _as_array(node)) is not None:
            if (rows := _as_rows(array)) is not None:
                yield _Block(keys, rows, "matrix" * (rows.shape[1] == 16), image)
        elif isinstance(node, list):
            for index, child in enumerate(node):
                yield from self.blocks(child, (*keys, index), image)
        elif isinstance(node, dict):
            yield from self._mapping({str(key): value for key, value in node.items()}, keys, image)

    def _mapping(self, node: dict[str, Any], keys: _Keys, image: str) -> Iterator[_Block]:
        texts = [value.lower() for value in node.values() if isinstance(value, str)]
        image = next(filter(IMAGE_NAME.fullmatch, texts), image)
        if isinstance(frame := node.get("child_frame_id"), str):
            keys = (*keys, f"{frame}/")  # /tf mixes frames, and link_6 is not link_7
        if labelled := self._labelled(node, keys):
            yield labelled._replace(image=image)
            return
        paired = set()
        for name, position, rotation in _pairs(node):
            shared = (*keys, name) if name else keys
            if block := self._pair(node[position], node[rotation], rotation, shared):
                paired |= {position, rotation}
                yield block._replace(image=image)
        for key, child in node.items():
            if key not in paired:
                own = key.lower() if IMAGE_NAME.fullmatch(key.lower()) else image
                yield from self.blocks(child, (*keys, key), own)

    def _labelled(self, node: dict[str, Any], keys: _Keys) -> _Block | None:
        """As in `{x: 1, y: 2, z: 3, a: 4, b: 5, c: 6}`."""
        if len(node) > 64:
            return None
        values = dict(zip(labels_of([key.lower() for key in node]), node.values(), strict=True))
        kind = kind_shown(values)
        if not kind and labels_for("rotvec", values):
            kind = choose_kind(self.given, 6, _where(self.path, keys))
        if not kind:
            return None
        rows = self._numbers([values[label] for label in labels_for(kind, values)], keys)
        return _Block(keys, rows.reshape(KINDS[kind].size, -1).T, kind)

    def _pair(self, position: Any, rotation: Any, key: str, keys: _Keys) -> _Block | None:
        """One pose from its two parts, or many from two arrays."""
        named = isinstance(rotation, dict) and "rows" not in rotation
        if named and isinstance(position, dict) and not _kind_in(key):
            parts = {f"position.{name}": value for name, value in position.items()}
            part = "rotation" if "rot" in key.lower() else "orientation"
            parts |= {f"{part}.{name}": value for name, value in rotation.items()}
            if block := self._labelled(parts, keys):
                return block
            raise GraspError(
                f"{_where(self.path, keys)}: a position and a rotation lack one of x y z and "
                "x y z w; is the file cut short?"
            )
        places, turns = (self._numbers(part, keys) for part in (position, rotation))
        if not places.size or places.size % 3 or places.shape[-2:] == (4, 4):
            return None
        count = places.size // 3
        if turns.size not in (3 * count, 4 * count, 9 * count):
            raise GraspError(
                f"{_where(self.path, keys)}: {key} has the shape {turns.shape}, and needs 3, 4 or "
                f"3×3 numbers for each of {count} positions"
            )
        places, turns = _one_a_row(places, count), _one_a_row(turns, count)
        if turns.shape[1] == 9:
            upper = np.dstack([turns.reshape(-1, 3, 3), places])
            return _Block(keys, _with_last_row(upper), "matrix")
        shown, rows = _kind_in(key), np.hstack([places, turns])
        if not shown or KINDS[shown].size != rows.shape[1]:
            shown = choose_kind(self.given, rows.shape[1], _where(self.path, (*keys, key)))
        return _Block(keys, rows, shown)

    def _numbers(self, node: Any, keys: _Keys) -> Floats:
        if isinstance(node, dict) and node.keys() == set(AXES):
            node = [node[axis] for axis in AXES]
        if (array := _as_array(node)) is None:
            raise GraspError(
                f"{_where(self.path, keys)}: a pose has a value that is not a number, "
                f"in {str(node)[:120]}"
            )
        return array


def _pairs(node: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Keys that differ in one word, as `t_board` and `R_board` do, after the name they share."""
    positions: dict[str, str] = {}
    rotations: dict[str, str] = {}
    for key in node:
        words = _words(key)
        for known, found in ((POSITION_WORDS, positions), (ROTATION_WORDS, rotations)):
            if len(rest := [word for word in words if word not in known]) < len(words):
                found.setdefault("".join(rest).strip("_- "), key)
    return ((name, key, rotations[name]) for name, key in positions.items() if name in rotations)


def _kind_in(key: str) -> str:
    return next(filter(None, map(ROTATION_WORDS.get, _words(key))), "")


def _words(key: str) -> list[str]:
    """The words of a key and what parts them, with `rvecs` as `rvec`."""
    words = re.findall(r"[a-z]+|[^a-z]+", key.lower())
    known = (*POSITION_WORDS, *ROTATION_WORDS)
    return [word[:-1] if word[-1] == "s" and word[:-1] in known else word for word in words]


def _as_array(node: Any) -> Floats | None:
    """None unless it is all numbers, in rows of one length."""
    try:
        if isinstance(node, dict):
            return np.array(node["data"], float).reshape(int(node["rows"]), int(node["cols"]))
        if node is None or np.iscomplexobj(node):
            return None
        return np.array(node, float)
    except (KeyError, ValueError, TypeError, OverflowError):
        return None


def _as_rows(array: Floats) -> Floats | None:
    """A pose a row, if the array's shape is that of poses."""
    shape = (1, 1, *(size for size in array.shape if size != 1))
    if not array.size:
        return None
    if shape[-1] in (6, 7, 16) and array.size == shape[-1] * np.prod(shape[-2:-1]):
        return array.reshape(-1, shape[-1])
    if shape[-1] == 4 and shape[-2] % 4 == 0:
        return array.reshape(-1, 16)
    if shape[-2:] == (3, 4) and np.abs(array.reshape(-1, 4)[:, :3]).max() < 1.01:  # not a lens's P
        return _with_last_row(array.reshape(-1, 3, 4))
    return None


def _one_a_row(array: Floats, count: int) -> Floats:
    """From (count, …), or from (…, count) as OpenCV's and MATLAB's columns are."""
    if array.shape[0] != count == array.shape[-1]:
        array = np.moveaxis(array, -1, 0)
    return array.reshape(count, -1)


def _with_last_row(upper: Floats) -> Floats:
    """Rows of 16 from matrices, (n, 3, 4)."""
    return np.hstack([upper.reshape(-1, 12), np.tile([0, 0, 0, 1], (len(upper), 1))])
