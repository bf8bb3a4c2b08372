"""Reads recordings without ROS. A recording is a folder with one rosbag2 bag for each episode."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader

from grasp_core.arrays import Floats, Pixels
from grasp_core.errors import GraspError
from grasp_core.files.settings import check, parse_yaml
from grasp_core.sensors.observation import View

FORMAT = 1
FORMAT_KEY, VIEW_KEY = "grasp_format", "grasp_view"
UNFINISHED = "unfinished"
_CHECKSUMS = "SHA256SUMS"  # as `sha256sum` writes it; rosbags leaves MCAP's own CRCs empty
_READ = ("/policy/image", "/policy/action", "/twin/status", "/emulator/truth")
# Making a message's decoder takes longer than reading a bag, so bags share them.
_TYPESTORES: dict[frozenset[tuple[str, str]], Any] = {}


class DamagedBagError(GraspError):
    """One bag cannot be read. The others of its recording may be whole."""


class Episode(NamedTuple):
    """The n decisions of an episode: what the policy saw and did. The picker's has only images."""

    view: View
    outcome: str
    images: Pixels  # (n, *view.shape)
    states: Floats  # (n, 12)
    changes: Floats  # (n, 6), m and rad
    closes: np.typing.NDArray[np.bool_]
    scenes: Floats | None  # the emulator's truth at each; None on hardware
    props: Floats | None  # what a camera needs besides: the cube's half size, or a tray's contents


def number(bag: Path) -> int:
    digits = bag.name.rpartition("_")[2]
    return int(digits) if digits.isdigit() else 0


def find_episodes(path: Path) -> list[Path]:
    """The finished bags of a recording, of a trial's folder, or the one bag itself."""
    if (path / "metadata.yaml").exists():
        return [path]
    for pattern in ("episode_*/", "recording/episode_*/"):
        if bags := sorted(path.glob(pattern), key=number):
            return bags
    raise GraspError(f"{path} holds no finished episode; give a trial's or a recording's folder")


def write_checksums(bag: Path) -> None:
    (bag / _CHECKSUMS).write_bytes(_checksums(bag))


def verify(bag: Path) -> None:
    """Raise `DamagedBagError` if a bag's files have changed. One without checksums passes."""
    if not (bag / _CHECKSUMS).exists():
        return
    try:
        whole = (bag / _CHECKSUMS).read_bytes() == _checksums(bag)
    except OSError as error:
        raise DamagedBagError(f"{bag} cannot be read: {error.strerror}") from None
    if not whole:
        raise DamagedBagError(f"{bag} is damaged: its files do not match {_CHECKSUMS}")


def read_episode(bag: Path) -> Episode:
    verify(bag)
    try:
        return _episode(_read_view(bag), _read_messages(bag))
    except DamagedBagError:
        raise
    except Exception as error:  # the decoders trust their bytes, and fail in any way on bad ones
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise DamagedBagError(f"{bag} is damaged: {cause}") from None


def _checksums(bag: Path) -> bytes:
    lines = []
    for path in (*sorted(bag.glob("*.mcap")), bag / "metadata.yaml"):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n")
    return "".join(lines).encode()


def _read_view(bag: Path) -> View:
    about = parse_yaml((bag / "metadata.yaml").read_bytes(), "metadata.yaml")
    custom = about["rosbag2_bagfile_information"].get("custom_data") or {}
    if custom.get(FORMAT_KEY) != str(FORMAT):
        raise DamagedBagError(f"{bag} is not a grasp recording of format {FORMAT}")
    return check(View, parse_yaml(custom[VIEW_KEY], VIEW_KEY), VIEW_KEY)


def _read_messages(bag: Path) -> dict[str, list[Any]]:
    """By topic, decoded with the definitions that the bag itself holds."""
    messages: dict[str, list[Any]] = defaultdict(list)
    with AnyReader([bag]) as reader:
        wanted = [each for each in reader.connections if each.topic in _READ]
        definitions = frozenset((each.msgtype, each.msgdef.data) for each in wanted)
        reader.typestore = _TYPESTORES.setdefault(definitions, reader.typestore)
        for connection, _, data in reader.messages(wanted):
            messages[connection.topic].append(reader.deserialize(data, connection.msgtype))
    for connection in wanted:
        if (count := len(messages[connection.topic])) != connection.msgcount:
            raise DamagedBagError(
                f"{bag} is damaged: it holds {count} of its {connection.msgcount} "
                f"messages on {connection.topic}"
            )
    return messages


def _episode(view: View, messages: dict[str, list[Any]]) -> Episode:
    statuses, truths = messages["/twin/status"], messages["/emulator/truth"]
    since = min((_time(status) for status in statuses if status.phase == "running"), default=np.inf)
    images = {_time(image): image.data for image in messages["/policy/image"]}
    actions = [
        each
        for each in messages["/policy/action"]
        if since <= _time(each) and _time(each) in images
    ]
    shown = [*map(_time, actions)]
    if not messages["/policy/action"] and images:  # the picker's: every image, and no decision
        shown = sorted(images)
    scenes = props = None
    if truths:
        props = truths[-1].contents if len(truths[-1].scene) > 15 else truths[-1].half_size_m
        nearest = np.searchsorted([*map(_time, truths)], shown).clip(max=len(truths) - 1)
        scenes = np.array([truth.scene for truth in truths])[nearest]
    vectors = [(v.x, v.y, v.z) for action in actions for v in (action.move, action.turn)]
    return Episode(
        view=view,
        outcome=statuses[-1].outcome if statuses else "",
        images=np.array([images[at] for at in shown], np.uint8).reshape(-1, *view.shape),
        states=np.array([action.state for action in actions], np.float32),
        changes=np.reshape(vectors, (-1, 6)),
        closes=np.array([action.close for action in actions], bool),
        scenes=scenes,
        props=props,
    )


def _time(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)
