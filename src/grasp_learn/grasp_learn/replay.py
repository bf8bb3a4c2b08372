"""QT-Opt's transitions, each image stored once, and the file that keeps them for offline use."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from torch import Tensor

from grasp_core.errors import GraspError
from grasp_learn.buffer import Buffer

FORMAT, FILE = "1", "replay.safetensors"
#: In the column `ahead`, which otherwise says how many rows later the next state is.
ENDED, CUT_SHORT = 0, -1


class Replay(Buffer):
    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """With `next_flat` and `next_state` for those of the rows that have not ended."""
        rows = rng.integers(len(self), size=4 * count)
        ahead = self._columns["ahead"][rows]
        rows = rows[(ahead != CUT_SHORT) & (ahead <= self._age(rows))][:count]
        ahead = self._columns["ahead"][rows]
        following = (rows + ahead)[ahead > 0] % self._capacity
        then = {f"next_{name}": self._columns[name][following] for name in ("flat", "state")}
        return self._take(rows) | {name: torch.from_numpy(each) for name, each in then.items()}

    def cut(self) -> None:
        if len(self):
            ahead = self._columns["ahead"][: len(self)]
            ahead[ahead > self._age(np.arange(len(self)))] = CUT_SHORT

    def save(self, folder: Path, card_json: str) -> None:
        self.cut()
        about = {"format": FORMAT, "added": str(self._added), "card": card_json}
        draft = folder / f".{FILE}.partial"
        save_file({name: rows[: len(self)] for name, rows in self._columns.items()}, draft, about)
        draft.replace(folder / FILE)

    @classmethod
    def load(cls, folder: Path, card_json: str) -> "Replay":
        try:
            with safe_open(path := folder / FILE, "numpy") as file:
                about = file.metadata() or {}
                if about.get("format") != FORMAT:
                    raise GraspError(f"{path} is not a replay buffer of format {FORMAT}")
                if about["card"] != card_json:
                    raise GraspError(f"{path} is of another cell, crop, generator or action")
                columns = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError):
            raise GraspError(f"{path} is missing or damaged; qtopt.save_buffer writes it") from None
        loaded = cls(len(columns["ahead"]))
        loaded._columns, loaded._added = columns, int(about["added"])
        return loaded

    def _age(self, rows: np.typing.NDArray[np.int64]) -> np.typing.NDArray[np.int64]:
        """How many rows have been added after each."""
        return (self._added - 1 - rows) % self._capacity
