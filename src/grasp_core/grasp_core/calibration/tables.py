"""Rows of numbers from text, as people type or export them."""

import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from grasp_core.errors import GraspError
from grasp_core.files.settings import read_small

MAX_BYTES = 4 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_LINE = 2000
_UNITS = r"(?:mm|m|deg|degrees?|rad|°)"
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

    @property
    def numbers(self) -> list[float]:
        return [field for field in self.fields if isinstance(field, float)]

    @property
    def words(self) -> list[str]:
        return [field for field in self.fields if isinstance(field, str)]


def read_rows(path: Path) -> list[Row]:
    """Each line that holds anything but units and a comment."""
    content = read_small(path, MAX_BYTES, "poses")
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise GraspError(f"{path} is not a text file; export it as CSV")
    rows = []
    for number, line in enumerate(str(text).lower().replace("−", "-").splitlines(), 1):
        if len(line) > _MAX_LINE:
            raise GraspError(f"{path}, line {number}: over {_MAX_LINE} characters; one pose a row")
        fields = _fields(line.lstrip("\ufeff"), f"{path}, line {number}")
        if fields:
            rows.append(Row(number, fields))
    return rows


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
