"""The ways to write a pose as numbers, their units, and their conversion to matrices."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Bools, Floats
from grasp_core.errors import GraspError, suggest

MAX_POSES = 5000
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001}
ANGLE_UNITS = ("deg", "rad")
# A pose lies over 20 cm and under 12 m from its origin. Between these numbers, cm fit as mm do.
_MOST_METRES, _LEAST_MILLIMETRES = 12.0, 200.0
_MOST_RADIANS = 6.29
_LEAST_TO_JUDGE = 3  # fewer poses are taken to be in their kind's usual units


class Kind(NamedTuple):
    """One way to write a pose as a row of numbers."""

    size: int
    holds: str  # for messages
    labels: tuple[str, ...] = ()  # of the rotation's numbers, which follow x, y and z
    angle: str = ""  # the usual unit, if it has angles


KINDS = {
    "kuka": Kind(6, "X Y Z A B C", ("a", "b", "c"), "deg"),
    "quat": Kind(7, "x y z qx qy qz qw", ("qx", "qy", "qz", "qw")),
    "wxyz": Kind(7, "x y z qw qx qy qz", ("qw", "qx", "qy", "qz")),
    "rotvec": Kind(6, "x y z and a rotation vector", ("rx", "ry", "rz"), "rad"),
    "rpy": Kind(6, "x y z roll pitch yaw", ("roll", "pitch", "yaw"), "rad"),
    "matrix": Kind(16, "16 numbers, or four rows of four"),
}


class Format(NamedTuple):
    """What a user or a file says about poses. What is not said is empty."""

    kind: str = ""
    length: str = ""
    angle: str = ""

    @classmethod
    def parse(cls, text: str | None) -> "Format":
        """From a kind and units, such as `kuka,rad` or `quat,mm`."""
        groups = (tuple(KINDS), tuple(METRES_IN), ANGLE_UNITS)
        said = ["", "", ""]
        for word in re.findall(r"[^\s,:_-]+", (text or "").lower()):
            part = next((i for i, group in enumerate(groups) if word in group), None)
            if part is None:
                raise GraspError(f"no pose format '{word}'; {suggest(word, sum(groups, ()))}")
            if said[part]:
                raise GraspError(
                    f"format '{text}' says both {said[part]} and {word}; "
                    "give the board's own in --board-format"
                )
            said[part] = word
        return cls(*said)

    def completed(self, given: "Format") -> "Format":
        """A file's own format, with the user's units unless those are for another kind."""
        if given.kind not in ("", self.kind):
            return self
        return Format(self.kind, self.length or given.length, self.angle or given.angle)


class Record(NamedTuple):
    """One pose as a file has it."""

    where: str  # the file, and the line or key, for messages
    numbers: list[float]  # in the order of the format's kind
    format: Format
    image: str = ""  # the image file that it names, in lower case


def choose_kind(given: Format, size: int, where: str) -> str:
    """The user's kind, for a pose of `size` numbers that does not show its own."""
    fitting = [name for name, kind in KINDS.items() if kind.size == size]
    if given.kind in fitting:
        return given.kind
    choices = " or ".join(f"{name} ({KINDS[name].holds})" for name in fitting)
    raise GraspError(
        f"{where}: these {size} numbers do not show how the rotation is written; "
        f"give --format or --board-format as {choices}"
    )


def require_few(count: int, source: object) -> None:
    if count > MAX_POSES:
        raise GraspError(f"{source} holds {count} poses, and the limit is {MAX_POSES}")


def as_poses(records: Sequence[Record], given: Format, source: object) -> tuple[Floats, Format]:
    """Matrices in metres, (n, 4, 4), and the format with the units that they were read in."""
    places, first = [record.where for record in records], records[0]
    if other := next((each for each in records if each.format != first.format), None):
        raise GraspError(
            f"{other.where}: this pose is {describe_format(other.format)}, and the first is "
            f"{describe_format(first.format)}; write all alike"
        )
    values = np.array([record.numbers for record in records])
    _require((np.abs(values) < 1e9).all(axis=1), places, "a value is not a finite number")
    kind, length, angle = first.format.completed(given)
    if kind == "matrix":
        turns, positions = _split_matrices(values.reshape(-1, 4, 4), places)
    else:
        positions, rotations = values[:, :3], values[:, 3:]
        if KINDS[kind].angle:
            angle = angle or _angle_unit(rotations, kind)
        turns = _turns(rotations, kind, angle == "deg", places)
    length = length or _length_unit(positions, kind, source)
    poses = np.tile(np.eye(4), (len(values), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = turns.as_matrix(), positions * METRES_IN[length]
    return poses, Format(kind, length, angle if KINDS[kind].angle else "")


def describe_format(form: Format) -> str:
    """As `--format` takes it."""
    return ",".join(filter(None, form))


def _length_unit(positions: Floats, kind: str, source: object) -> str:
    if len(positions) < _LEAST_TO_JUDGE:
        return "mm" if kind == "kuka" else "m"
    distance = np.median(np.linalg.norm(positions, axis=1))
    if distance < _MOST_METRES:
        return "m"
    if distance > _LEAST_MILLIMETRES or kind == "kuka":
        return "mm"
    raise GraspError(
        f"{source}: the poses lie {distance:.0f} from their origin, which may be mm, cm or inches; "
        f"name the unit in the format, as in {kind},mm or {kind},cm"
    )


def _angle_unit(angles: Floats, kind: str) -> str:
    """A set whose angles all stayed within 6.3° would turn too little to calibrate from."""
    if np.abs(angles).max() > _MOST_RADIANS:
        return "deg"
    return "rad" if len(angles) >= _LEAST_TO_JUDGE else KINDS[kind].angle


def _turns(values: Floats, kind: str, degrees: bool, places: list[str]) -> Rotation:
    if kind == "rotvec":
        return Rotation.from_rotvec(values, degrees=degrees)
    if kind in ("kuka", "rpy"):
        return Rotation.from_euler("ZYX" if kind == "kuka" else "xyz", values, degrees=degrees)
    unit = np.abs(np.linalg.norm(values, axis=1) - 1) < 0.02
    labels = " ".join(KINDS[kind].labels)
    _require(unit, places, f"{labels}, the last four numbers, are not a unit quaternion")
    return Rotation.from_quat(np.roll(values, -1, axis=1) if kind == "wxyz" else values)


def _split_matrices(matrices: Floats, places: list[str]) -> tuple[Rotation, Floats]:
    affine = np.abs(matrices[:, 3] - (0, 0, 0, 1)).max(axis=1) < 1e-4
    _require(affine, places, "the last row is not 0 0 0 1; is the matrix transposed?")
    axes = matrices[:, :3, :3]
    square = np.abs(axes @ axes.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2)) < 0.02
    _require(square & (np.linalg.det(axes) > 0), places, "its upper left is not a rotation")
    return Rotation.from_matrix(axes), matrices[:, :3, 3]


def _require(good: Bools, places: list[str], cause: str) -> None:
    if not good.all():
        raise GraspError(f"{places[int(good.argmin())]}: {cause}")
