"""Poses from rows of text: a pose a row, or a pose over several lines."""

import re
from pathlib import Path

import numpy as np

from grasp_core.calibration.pose_formats import (
    ANGLE_UNITS,
    KINDS,
    METRES_IN,
    Format,
    Record,
    choose_kind,
    require_few,
)
from grasp_core.calibration.pose_labels import (
    IMAGE_NAME,
    POSITION_WORDS,
    ROTATION_WORDS,
    kind_shown,
    label_of,
    labels_for,
    labels_of,
)
from grasp_core.calibration.tables import Row, read_rows
from grasp_core.errors import GraspError

_URSCRIPT = re.compile(r"(?i)\bp\[(?!\w+[]:])([^][]{0,400})")  # P[1] is only a name
TF_ECHO = re.compile(
    r"Translation: \[([^][]{1,200})\]\s+- Rotation: in Quaternion (?:\(xyzw\) )?\[([^][]{1,200})\]"
)
_SUMMARIES = ("total", "sum", "mean", "average")  # a spreadsheet's last rows
_Found = list[tuple[Row, list[float]]]


def table_records(text: str, path: Path, given: Format) -> list[Record]:
    """Titles, a header, labels and a column of names or numbers are allowed."""
    if printed := _printed_records(text, path):
        return printed
    rows = [row for row in read_rows(text, path) if row.fields[0] not in _SUMMARIES]
    if not any(row.numbers for row in rows):
        return []
    kind = _kind_shown(rows) or given.kind or _ask_for_kind(rows, path)
    rows = _joined(rows, kind, path)
    found = _matrix_rows(rows) if kind == "matrix" else _named_rows(rows, kind, path)
    require_few(len(found), path)
    found = _without_counter(found, KINDS[kind].size)
    for row, numbers in found:
        if len(numbers) != KINDS[kind].size:
            raise _wrong_count(row, len(numbers), kind, path, row is found[0][0])
    if len(found) > 3 and (np.diff([numbers[0] for _, numbers in found]) == 1).all():
        raise GraspError(f"{path}: x would be the column that counts the rows; is a column empty?")
    headers = [row for row in rows if len([*filter(None, labels_of(row.fields))]) > 2]
    form = _with_units(kind, headers + [row for row, _ in found], path)
    return [
        Record(f"{path}, line {row.line}", numbers, form, _image_of(row)) for row, numbers in found
    ]


def _printed_records(text: str, path: Path) -> list[Record]:
    """URScript's `p[…]`, or the output of `tf2_echo`, among any other text."""
    code = re.sub(r"#.*", "", text)
    for pattern, form in ((_URSCRIPT, Format("rotvec", "", "rad")), (TF_ECHO, Format("quat", "m"))):
        records, line, start = [], 1, 0
        matches = list(pattern.finditer(code))
        require_few(len(matches), path)
        for match in matches:
            line, start = line + code.count("\n", start, match.start()), match.start()
            where, values = f"{path}, line {line}", ",".join(match.groups()).replace("−", "-")
            try:
                numbers = [float(value) for value in re.findall(r'[^\s,;"]+', values)]
            except ValueError:
                numbers = []
            size = KINDS[form.kind].size
            if len(numbers) != size or "]" not in code[match.end() - 1 : match.end() + 1]:
                raise GraspError(
                    f"{where}: [{' '.join(values[:80].split())}] is not {size} numbers in brackets"
                )
            before = code[max(start - 200, 0) : start].rpartition("\n")[2].lower()
            image = _image_of(Row(line, [*re.split(r"[\s,;:=\"']+", before)]))
            records.append(Record(where, numbers, form, image))
        if records:
            return records
    return []


def _kind_shown(rows: list[Row]) -> str:
    """From labels, or from the last row of matrices; empty if neither shows it."""
    words = [word for row in rows for word in row.words]
    spanning: list[float | str] = [*filter(label_of, words)]
    for fields in (*(row.fields for row in rows[:50]), spanning[:7]):
        if kind := kind_shown(labels_of(fields)):
            return kind
    data = [row.numbers for row in rows if _is_data(row)]
    if all(len(numbers) in (4, 16, 17) for numbers in data) and any(
        numbers[-4:] == [0, 0, 0, 1] for numbers in data
    ):
        return "matrix"
    return next(filter(None, map(ROTATION_WORDS.get, words)), "")


def _ask_for_kind(rows: list[Row], path: Path) -> str:
    for row in rows:
        if len(row.numbers) in (6, 7):
            choose_kind(Format(), len(row.numbers), f"{path}, line {row.line}")
    raise GraspError(
        f"{path} does not show how its poses are written; "
        f"give --format or --board-format as one of {', '.join(KINDS)}"
    )


def _is_data(row: Row) -> bool:
    """Titles such as `Pose 3` are not."""
    if len(row.numbers) > 2 or not row.words:
        return bool(row.numbers)
    return bool(row.numbers) and any(map(label_of, row.words))


def _joined(rows: list[Row], kind: str, path: Path) -> list[Row]:
    """The same rows, but with each pose on one if all poses span lines."""
    size, data = KINDS[kind].size, [row for row in rows if _is_data(row)]
    if sum(len(row.numbers) >= size for row in data) * 2 > len(data):
        return rows
    if len(rows) >= size and sum(len(row.numbers) for row in rows) == size:
        data = rows  # whatever its labels are, there is just one pose
    joined: list[Row] = []
    count, image = size, list[float | str]()
    wanted = {row.line for row in data}
    for row in rows:
        if row.line not in wanted:
            if not joined and labels_for(kind, labels_of(row.fields)):  # a header
                joined.append(row)
            image = [name] if (name := _image_of(row)) else image
            continue
        if count == size:
            joined.append(Row(row.line, image))
            count, image = 0, []
        elif count + len(row.numbers) > size:
            break
        line, fields, units = joined[-1]
        joined[-1] = Row(line, fields + row.fields, units | row.units)
        if (count := count + len(row.numbers)) > size:
            break
    if count == size:
        return joined
    if kind == "matrix" and count == 12:
        raise GraspError(f"{path}, line {joined[-1].line}: this matrix lacks a row")
    alike = len({len(row.numbers) for row in data}) == 1 and len(data[0].numbers) > 3
    if alike:
        raise _wrong_count(data[0], len(data[0].numbers), kind, path, hint=True)
    raise _wrong_count(joined[-1], count, kind, path, hint=False)


def _named_rows(rows: list[Row], kind: str, path: Path) -> _Found:
    header, found = list[str](), []
    whole, loose = list[int](), list[Row]()  # numbers in each row that fits the header; the others
    for row in rows:
        labels = labels_of(row.fields)
        labelled = {
            label: value
            for label, value in zip(labels, row.fields[1:], strict=False)
            if label and isinstance(value, float)
        }
        names = labels_for(kind, labelled)
        if names and len([*filter(None, labels)]) == len(labelled):
            found.append((row, [labelled[name] for name in names]))
        elif labels_for(kind, labels) and not row.numbers:
            header = labels
        elif len(header) == len(row.fields) and len(row.numbers) >= KINDS[kind].size:
            values = [row.fields[header.index(name)] for name in labels_for(kind, header)]
            found.append((row, Row(row.line, values).numbers))
            whole.append(len(row.numbers))
        elif len(row.numbers) > 3 or not row.words:
            found.append((row, _in_order(row, [*filter(None, header)], kind)))
            loose.append(row)
    least = min(whole, default=0)
    for row in loose:
        if KINDS[kind].size <= len(row.numbers) < least:  # another column would fill the gap
            raise GraspError(
                f"{path}, line {row.line}: {len(row.numbers)} numbers, where the other rows have "
                f"{least}; is a cell empty?"
            )
    return found


def _in_order(row: Row, header: list[str], kind: str) -> list[float]:
    """A header still gives the order if its other columns hold words, or are missing."""
    numbers, names = row.numbers, labels_for(kind, header)
    if names and sorted(header) == sorted(names) and len(numbers) >= len(names):
        return numbers[: -len(names)] + [numbers[header.index(name) - len(names)] for name in names]
    # As in `rvec 1 2 3 tvec 4 5 6`.
    if any(word in ROTATION_WORDS for word in row.words) and len(numbers) == KINDS[kind].size:
        last = max(index for index, field in enumerate(row.fields) if isinstance(field, str))
        if row.fields[last] in POSITION_WORDS and len(row.fields) - last == 4:
            return numbers[-3:] + numbers[:-3]
    return numbers


def _matrix_rows(rows: list[Row]) -> _Found:
    return [(row, row.numbers) for row in rows if _is_data(row)]


def _without_counter(found: _Found, size: int) -> _Found:
    """Drop a first column that counts the rows, or a time stamp where no kind has such a size."""
    if not found or any(len(numbers) != size + 1 for _, numbers in found):
        return found
    first = np.array([numbers[0] for _, numbers in found])
    if (np.diff(first) > 0).all() and (size > 6 or (first == first.round()).all()):
        return [(row, numbers[1:]) for row, numbers in found]
    return found


def _with_units(kind: str, rows: list[Row], path: Path) -> Format:
    """With the units that the rows name, if they do."""
    named = {unit for row in rows for unit in row.units}
    lengths, angles = (sorted(named & set(group)) for group in (METRES_IN, ANGLE_UNITS))
    for units in (lengths, angles):
        if len(units) > 1:
            raise GraspError(f"{path} names both {' and '.join(units[:2])}; keep to one unit")
    return Format(kind, "".join(lengths), "".join(angles))


def _image_of(row: Row) -> str:
    return next(filter(IMAGE_NAME.fullmatch, row.words), "")


def _wrong_count(row: Row, count: int, kind: str, path: Path, hint: bool) -> GraspError:
    strange = [word for word in row.words if not label_of(word)]
    beside = f" beside '{strange[-1][:30]}'" if strange else ""
    others = [name for name, own in KINDS.items() if own.size == (16 if count == 4 else count)]
    question = f"; is it format {' or '.join(others)}?" if hint and others else ""
    return GraspError(
        f"{path}, line {row.line}: {count} numbers{beside}, and format {kind} is "
        f"{KINDS[kind].holds}{question}"
    )
