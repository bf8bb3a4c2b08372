"""Poses from whole KRL files: the points of a `.dat`, or the motions of a `.src`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from grasp_core.calibration.pose_formats import Format, Record
from grasp_core.calibration.tables import read_text
from grasp_core.errors import GraspError

KRL = re.compile(r"(?im)^[ \t]*(?:DEFDAT[ \t]+\w|(?:GLOBAL[ \t]+)?DEF[ \t]+\w+[ \t]*\()")
_NAME = r"\$?\w+(?:\[\d+\])?"
_ASSIGNMENT = re.compile(rf"(?:(?:DECL|GLOBAL|CONST) )*(?:(\w+) )?({_NAME}) ?= ?(.*)")
_MOTION = re.compile(rf"S?(PTP|LIN|CIRC|SPL)(_REL)?\b ?(\{{[^}}]*\}}?|{_NAME})( ?:)?")
_COMPONENT = re.compile(r"[{,:] ?(\w+) ?([^,{}:]*)")
_NO_OFFSET = ("$NULLFRAME", "$WORLD", "$ROBROOT")
_FORMAT = Format("kuka", "mm", "deg")


class _Value(NamedTuple):
    """The right side of an assignment."""

    where: str
    type: str  # empty unless the same line declares it
    text: str

    @property
    def components(self) -> dict[str, str]:
        """Of a structure such as `{X 600, Y 0}`."""
        found = _COMPONENT.findall(self.text) if self.text.startswith("{") else []
        return {name: value.strip() for name, value in found}


def krl_records(text: str, path: Path) -> list[Record]:
    """In the order of the motions if there are any, and otherwise of the declarations."""
    lines = list(_statements(text, path))
    values: dict[str, _Value] = {}
    if any(_MOTION.match(line) for _, line in lines):
        points = _targets(lines, _beside(path), values)
    else:
        values = _assigned(lines)
        points = _declared(values)
    _require_one_tool_and_no_base(points, values)
    return [Record(value.where, _numbers(value), _FORMAT) for _, value in points]


def _statements(text: str, path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(text.upper().splitlines(), 1):
        if code := " ".join(line.partition(";")[0].split()):
            yield f"{path}, line {number}", code


def _assigned(lines: list[tuple[str, str]]) -> dict[str, _Value]:
    found = ((where, _ASSIGNMENT.fullmatch(line)) for where, line in lines)
    return {each[2]: _Value(where, each[1] or "", each[3]) for where, each in found if each}


def _beside(path: Path) -> list[tuple[str, str]]:
    """The statements of a program's data list."""
    for data in (path.with_suffix(".dat"), path.with_suffix(".DAT")):
        if data != path and data.is_file():
            return list(_statements(read_text(data), data))
    return []


def _declared(values: dict[str, _Value]) -> list[tuple[str, _Value]]:
    """A FRAME among positions is a tool or a base."""
    points = [
        (name, value)
        for name, value in values.items()
        if value.type in ("POS", "E6POS") or ("X" in value.components and name[0] != "$")
    ]
    return [(name, value) for name, value in points if value.type != "FRAME"] or points


def _targets(
    lines: list[tuple[str, str]], data: list[tuple[str, str]], values: dict[str, _Value]
) -> list[tuple[str, _Value]]:
    """The poses that a program moves to. Fills `values` as the program would."""
    values |= _assigned(data)
    points = []
    for where, line in lines:
        values |= _assigned([(where, line)])
        if re.match(r"BAS ?\( ?#BASE ?, ?[1-9]", line) or _sets_base(line, values):
            raise GraspError(f"{where}: this sets a base; give poses in the robot's own base frame")
        if (part := re.match(rf"({_NAME})\.[XYZABC] ?=", line)) and part[1] in values:
            raise GraspError(f"{where}: {part[1]} changes as the program runs; give whole poses")
        if not (motion := _MOTION.match(line)):
            continue
        shape, relative, target, offset = motion.groups()
        if relative or offset or shape == "CIRC":
            raise GraspError(f"{where}: only absolute PTP and LIN motions give a pose")
        value = _Value(where, "", target) if target[0] == "{" else values.get(target)
        if value is None and not re.fullmatch(r"X?HOME\d*|\$(AXIS|POS)_ACT", target):
            raise GraspError(
                f"{where}: {target} has no value here or in a .dat of the same name; "
                "put that file beside this one, or give it instead"
            )
        if value and "A1" not in value.components:
            points.append((target, value))
    return points


def _sets_base(line: str, values: dict[str, _Value]) -> bool:
    if not re.match(r"\$BASE ?=", line):
        return False
    base = values["$BASE"]
    base = values.get(base.text, base)
    return base.text not in _NO_OFFSET and (not base.components or any(_numbers(base)))


def _require_one_tool_and_no_base(
    points: list[tuple[str, _Value]], values: dict[str, _Value]
) -> None:
    """The pendant stores the frames of point XP1 in FP1."""
    taught = [(name, values[f"F{name[1:]}"]) for name, _ in points if f"F{name[1:]}" in values]
    for name, frames in taught:
        tool, first = (each.components.get("TOOL_NO") for each in (frames, taught[0][1]))
        if (base := frames.components.get("BASE_NO", "0")) != "0":
            raise GraspError(
                f"{frames.where}: {name} was taught in base {base}, so the camera would be found "
                "in that frame; teach the points in base 0"
            )
        if tool != first:
            raise GraspError(
                f"{frames.where}: {name} was taught with tool {tool}, and {taught[0][0]} with "
                f"tool {first}; teach all with tool 0, the flange"
            )


def _numbers(value: _Value) -> list[float]:
    components, numbers = value.components, []
    for axis in "XYZABC":
        try:
            numbers.append(float(components[axis]))
        except (KeyError, ValueError):
            raise GraspError(
                f"{value.where}: {axis} has no number; a pose needs all of X Y Z A B C"
            ) from None
    if not value.text.endswith("}") or any(name.isdigit() for name in components):
        raise GraspError(f"{value.where}: write a pose on one line, in braces, with decimal points")
    return numbers
