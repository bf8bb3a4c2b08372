"""QT-Opt's transitions, each image stored once, and the file that keeps them for offline use."""

import json
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from grasp_core.cell import Cell
from grasp_core.control.actions import ActionLayout
from grasp_core.errors import GraspError
from grasp_core.files.checksums import checksum, read_tensors
from grasp_core.files.folders import draft_of
from grasp_core.files.settings import Settings, check
from grasp_core.policy_card import GeneratorShape, PolicyCard
from grasp_core.sensors.observation import View
from grasp_learn.common.buffer import Buffer

FORMAT, FILE = "1", "replay.safetensors"
#: In the column `ahead`, which otherwise says how many rows later the next state is.
ENDED, TRUNCATED = 0, -1


class _Origin(Settings):
    """The parts of a policy's card that decide what its transitions mean."""

    view: View
    generator: GeneratorShape | None
    action: ActionLayout
    cell: Cell

    @classmethod
    def of(cls, card: PolicyCard) -> Self:
        return cls.model_validate(card.model_dump(include=set(cls.model_fields)))


class ReplayBuffer(Buffer):
    """A `Buffer` of transitions, in which each row points ahead to its next state."""

    def sample(self, count: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """With `next_flat` and `next_state`; a row that has ended has its own there."""
        rows, ahead = rng.integers(len(self), size=4 * count), self._ahead.numpy(force=True)
        rows = rows[(ahead[rows] != TRUNCATED) & (ahead[rows] <= self._age(rows))][:count]
        following = (rows + ahead[rows]) % self._capacity
        then = self._take(following, ["flat", "state"])
        return self._take(rows, list(self._columns)) | {f"next_{name}": then[name] for name in then}

    def cut(self) -> None:
        if len(self):
            ages = self._ahead.new_tensor(self._age(np.arange(len(self))))
            self._ahead.masked_fill_(self._ahead > ages, TRUNCATED)

    def save(self, folder: Path, card: PolicyCard) -> None:
        self.cut()
        about = {
            "format": FORMAT,
            "added": str(self._added),
            "card": _Origin.of(card).model_dump_json(),
        }
        columns = self.state()["columns"]
        try:
            with draft_of(folder / FILE) as draft:
                save_file(columns, draft, about | checksum(columns))
        except SafetensorError as error:
            raise OSError(f"cannot write {folder / FILE}: {error}") from None

    @classmethod
    def load(cls, folder: Path, card: PolicyCard) -> "ReplayBuffer":
        columns, about = read_tensors(path := folder / FILE, "qtopt.save_buffer writes it")
        if about.get("format") != FORMAT:
            raise GraspError(f"{path} is not a replay buffer of format {FORMAT}")
        if check(_Origin, json.loads(about["card"]), path) != _Origin.of(card):
            raise GraspError(f"{path} is of another cell, crop, generator or action")
        loaded = cls(len(columns["ahead"]))
        loaded.restore({"columns": columns, "added": int(about["added"])})
        return loaded

    @property
    def _ahead(self) -> Tensor:
        return self._columns["ahead"][: len(self)]

    def _age(self, rows: np.typing.NDArray[np.int64]) -> np.typing.NDArray[np.int64]:
        """How many rows have been added after each."""
        return (self._added - 1 - rows) % self._capacity
