"""Rows of numbers from text, as people type or export them."""

import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from grasp_core.calibration.pose_formats import MAX_POSES
from grasp_core.errors import GraspError
from grasp_core.files.settings import read_small

MAX_BYTES = 4 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_LINE, _MAX_LINES = 2000, 20 * MAX_POSES
_UNITS = r"(?:mm|cm|m|deg|degrees?|rad|radians?|°)"
_UNIT_ENDING = re.compile(rf"(?:^|[\d._])({_UNITS})$")
# A comma between two digits may be a decimal mark, so it is judged later.
_GAP = re.compile(r"(?:[\s;|\"'=:()\[\]{}]|(?<!\d),|,(?!\d))+")
_NUMBER = re.compile(rf"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[+-]?(?:nan|inf)){_UNITS}?")
_CLOCK = re.compile(r"(?<![\d.,])\d\d?:\d\d:\d\d(?:[.]\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BRACKETED = re.compile(r"(?<![\w)])\(\d+[.,]\d+\)")  # as a spreadsheet may show a negative
_FAILED_CELL = re.compile(r"#(?:div/0!|n/a|name\?|null!|num!|ref!|value!)")


class Row(NamedTuple):
    """One line of a table, split into fields."""

    line: int  # from 1
    fields: list[float | str]  # numbers, and words in lower case
    units: frozenset[str] = frozenset()  # that it names: m, cm, mm, deg or rad

    @property
    def numbers(self) -> list[float]:
        return [field for field in self.fields if isinstance(field, float)]

    @property
    def words(self) -> list[str]:
        return [field for field in self.fields if isinstance(field, str)]


def read_text(path: Path) -> str:
    return decode(read_small(path, MAX_BYTES, "poses"), path)


def decode(content: bytes, path: Path) -> str:
    """The text of a file, with plain line ends."""
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None or "\0" in (decoded := str(text)):
        raise GraspError(f"{path} is not a text file; export it as CSV")
    return "\n".join(decoded.replace("\ufeff", "").splitlines())


def read_rows(text: str, path: Path) -> list[Row]:
    """Each line that holds anything but units and a comment."""
    lines, rows, full = text.lower().replace("−", "-").splitlines(), [], 0
    if len(lines) > _MAX_LINES:
        raise GraspError(f"{path} is over the limit of {_MAX_LINES} lines")
    for number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE:
            raise GraspError(f"{path}, line {number}: over {_MAX_LINE} characters; one pose a row")
        if fields := _fields(line, f"{path}, line {number}"):
            rows.append(Row(number, fields, _units(line)))
            full += len(rows[-1].numbers) > 5
        if full > 2 * MAX_POSES:  # a matrix may fill two such lines
            raise GraspError(f"{path} is over the limit of {MAX_POSES} poses")
    return rows


def _units(line: str) -> frozenset[str]:
    """A comment after values does not count; one on a line of its own may be a header."""
    pieces = re.split(r"[\s,;|\"'=:()\[\]{}]+", line.lstrip("# ").partition("#")[0])
    named = (found[1] for piece in pieces if (found := _UNIT_ENDING.search(piece)))
    return frozenset(unit.replace("°", "deg")[:3] for unit in named)


def _fields(line: str, where: str) -> list[float | str]:
    data, _, comment = _CLOCK.sub("time", line).partition("#")
    if found := _FAILED_CELL.match(f"#{comment}"):
        raise GraspError(f"{where}: {found[0].upper()} is a spreadsheet's error, not a number")
    if not data.strip():  # a header may be commented out, and a pose must then stay so
        return (
            [field for field in _fields(comment.strip("# "), where) if _is_word(field)]
            if comment.strip("# ")
            else []
        )
    pieces = [piece for piece in _GAP.split(data) if piece]
    if (found := _BRACKETED.search(data)) and len(re.findall(r"\d+", data)) > 5:
        raise GraspError(f"{where}: is {found[0]} negative? Use a minus sign, or no brackets")
    if _commas_separate(data, pieces):
        pieces = [part for piece in pieces for part in piece.split(",")]
    has_points = any(re.search(r"\d\.\d", piece) and "," not in piece for piece in pieces)
    fields: list[float | str] = []
    for piece in pieces:
        if has_points and _GROUPED.fullmatch(piece):
            raise GraspError(f"{where}: is the comma in '{piece}' a decimal mark? Use points only")
        grouping = "," if piece.rfind(".") > piece.rfind(",") else "." if "," in piece else ""
        plain = (piece.replace(grouping, "") if grouping else piece).replace(",", ".")
        if found := _NUMBER.fullmatch(plain):
            fields.append(float(found[1]))
        elif not re.fullmatch(_UNITS, piece):
            fields.append(piece)
    return fields


def _commas_separate(data: str, pieces: list[str]) -> bool:
    """Whether commas between digits stand between values, and not within them."""
    if re.search(r'[;\t|"]', data.strip()) and len(pieces) > 2:
        return False
    return any(piece.count(",") > 1 or re.search(r"\.\d*,", piece) for piece in pieces) or bool(
        re.search(r"\d,[-+]\d", data)
    )


def _is_word(field: float | str) -> bool:
    return isinstance(field, str)
