"""The names that files give to a pose's numbers and to its two parts."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from grasp_core.calibration.pose_formats import KINDS

AXES = ("x", "y", "z")
POSITION_WORDS = ("position", "translation", "trans", "pos", "tvec", "xyz", "t", "p")
# With the kind of pose that the word shows, if it does.
ROTATION_WORDS = {
    **dict.fromkeys(("orientation", "rotation", "rot", "quaternion", "quat", "q", "r"), ""),
    **{"rvec": "rotvec", "rotvec": "rotvec", "rpy": "rpy", "xyzw": "quat", "wxyz": "wxyz"},
}
IMAGE_NAME = re.compile(r".*\.(png|jpe?g|bmp|tiff?|webp)")
_PREFIXES = {
    "": "t|p|pos|position|translation|tvec",
    "q": "q|quat|quaternion|orientation",
    "r": "r|rvec|rotvec",
    "?": "rot|rotation",  # of a quaternion if there is a w, and otherwise an angle
}
_LABEL = re.compile(
    rf"(?:(?:.*[._/])?({'|'.join(_PREFIXES.values())})[._/]?)?([xyzwabc]|roll|pitch|yaw)"
    r"(?:_(?:mm|cm|m|deg|rad))?"
)
# Angles that are named for their axes, in each kind's order.
_ABOUT_AXES = {"kuka": ("rz", "ry", "rx"), "rpy": ("rx", "ry", "rz")}


@lru_cache(maxsize=256)
def label_of(word: str) -> str:
    """Such as `qx` for `field.pose.orientation.x`; empty if the word names no number of a pose."""
    if not (found := _LABEL.fullmatch(word)):
        return ""
    prefix, name = found.groups()
    if name not in (*AXES, "w"):
        return name
    return next((key for key, words in _PREFIXES.items() if prefix in words.split("|")), "") + name


def labels_of(fields: Sequence[float | str]) -> list[str]:
    """The label of each field of a row, or an empty one."""
    labels = [label_of(field) if isinstance(field, str) else "" for field in fields]
    labels = [label.replace("?", "q" if "?w" in labels else "r") for label in labels]
    named = [index for index, label in enumerate(labels) if label in (*AXES, "w")]
    # In `x y z x y z w` and `x y z w x y z`, the last four are the quaternion's.
    order = "".join(labels[index] for index in named)
    if order in ("xyzxyzw", "xyzwxyz"):
        for index in named[3:]:
            labels[index] = f"q{labels[index]}"
    return labels


def kind_shown(labels: Collection[str]) -> str:
    """Empty for `rx ry rz` too, which are a rotation vector or angles, by the robot's maker."""
    shown = (kind for kind in ("quat", "kuka", "rpy") if labels_for(kind, labels, own_only=True))
    return next(shown, "")


def labels_for(kind: str, labels: Collection[str], own_only: bool = False) -> tuple[str, ...]:
    """Those of `labels` that make a pose of this kind, in its order; empty if one is missing."""
    for rotation in (KINDS[kind].labels, () if own_only else _ABOUT_AXES.get(kind, ())):
        if rotation and all(label in labels for label in AXES + rotation):
            return AXES + rotation
    return ()
