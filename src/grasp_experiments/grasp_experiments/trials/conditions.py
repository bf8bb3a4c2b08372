"""What a trial's episodes must have in common to be counted together."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from grasp_core.cell import SHIPPED_CELLS, Cell
from grasp_core.files.settings import Settings, find_shipped
from grasp_core.policy_card import CARD_FILE, NO_POLICY, WEIGHTS_FILE, find_policy
from grasp_sim.tasks.bin.library import SETS

ScoredBy = Literal["emulator", "operator"]

#: The graph's arguments that name a file which shapes the result, besides `policy` and `cell`.
_FILE_ARGUMENTS = ("actual_cell", "look", "zivid_settings")
#: Keys of the cell file that only say where a device is plugged in.
_WIRING = {"gripper": {"port"}, "arm": {"namespace", "dds_domain"}}


class Conditions(Settings):
    """The policy, cell and scorer that a trial's episodes were run with."""

    format: Literal[1] = 1
    scored_by: ScoredBy
    policy_sha256: str
    cell: Cell
    #: Other arguments of the graph, by name: the value, or the SHA-256 of the file that it names.
    arguments: dict[str, str]

    def differences(self, other: Self) -> list[str]:
        """The names of what differs, for a message."""
        found = []
        if self.policy_sha256 != other.policy_sha256:
            found.append("the policy")
        if self.scored_by != other.scored_by:
            found.append("which devices are real")
        mine, theirs = _cell_values(self.cell), _cell_values(other.cell)
        found += [f"the cell's {key}" for key in _differing(mine, theirs)]
        return found + _differing(self.arguments, other.arguments)


def policy_digest(policy: str) -> str:
    folder = find_policy(policy)
    return _digest(folder / CARD_FILE, folder / WEIGHTS_FILE)


def file_digests(arguments: Mapping[str, str]) -> dict[str, str]:
    """The SHA-256 of each file that the arguments name, other than the policy and the cell."""
    paths = {name: _path(name, arguments.get(name, "")) for name in _FILE_ARGUMENTS}
    return {name: _digest(path) for name, path in paths.items() if path}


def with_absolute_paths(arguments: Mapping[str, str]) -> dict[str, str]:
    """The graph's arguments, meaning the same from any working directory."""
    names = ("policy", "cell", "record", "objects", *_FILE_ARGUMENTS)
    paths = {name: _path(name, arguments.get(name, "")) for name in names}
    return {**arguments, **{name: str(path) for name, path in paths.items() if path}}


def _path(name: str, value: str) -> Path | None:
    """The absolute path that an argument gives; None if it is empty or a shipped name."""
    if not value or (name, value) == ("policy", NO_POLICY):
        return None
    if name in ("cell", "actual_cell") and value in SHIPPED_CELLS:
        return None
    if name == "objects" and value in SETS:
        return None
    path = Path(value).expanduser()
    folder = {"policy": "policies", "look": "looks"}.get(name)
    if folder and find_shipped(value, folder, name) != path:
        return None
    return path.resolve()


def _digest(*paths: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _cell_values(cell: Cell) -> dict[str, object]:
    """By keys such as `table.height_m`."""
    values: dict[str, object] = {}
    for group, content in cell.model_dump(exclude=_WIRING).items():
        if isinstance(content, dict):
            values |= {f"{group}.{key}": value for key, value in content.items()}
        else:
            values[group] = content
    return values


def _differing(one: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    return [key for key in {**one, **other} if one.get(key) != other.get(key)]
