"""What a real cell can tell of one attempt, and the file that keeps it."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.errors import GraspError
from grasp_core.folders import replacing
from grasp_core.kinematics import Place

FORMAT = 1


class Attempt(NamedTuple):
    """The n decisions of an episode."""

    images: Pixels
    states: Floats  # (n, 12)
    actions: Floats  # (n, size)
    outcome: str  # sim_twin's; `lifted` means that a second grip at height found the object
    place: Place | None = None  # where the cube was put down, if that is known

    @property
    def lifted(self) -> bool:
        return self.outcome == "lifted"

    def write(self, path: Path) -> None:
        fields = self._asdict() | {"place": self.place or (), "format": FORMAT}
        np.savez_compressed(content := io.BytesIO(), **fields)
        with replacing(path) as file:
            file.write(content.getbuffer())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with np.load(path) as found:
                if found["format"] != FORMAT:
                    raise GraspError(
                        f"{path} has format {found['format']}; this version reads {FORMAT}"
                    )
                arrays = found["images"], found["states"], found["actions"]
                return cls(*arrays, str(found["outcome"]), tuple(found["place"].tolist()) or None)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise GraspError(f"{path} is damaged; delete it and those after it to go on") from None
