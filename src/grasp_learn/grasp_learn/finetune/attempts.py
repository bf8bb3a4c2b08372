"""What a real cell can tell of one attempt, and the file that keeps it."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from grasp_core.arrays import Floats, Pixels
from grasp_core.collision.heightmap import Heightmap
from grasp_core.errors import GraspError
from grasp_core.files.checksums import verify_zip
from grasp_core.files.folders import replacing
from grasp_core.policy import Policy
from grasp_core.robot.kinematics import Place

FORMAT = 1


class FaultedError(Exception):
    """The cell has stopped, and only the operator may clear it."""


class Attempt(NamedTuple):
    """The n decisions of an episode.

    The picker's has one or none: its grasp's patch, features and pose.
    """

    images: Pixels
    states: Floats  # (n, 12)
    actions: Floats  # (n, size)
    outcome: str  # sim_twin's; `lifted` means that a second grip at height found the object
    place: Place | None = None  # where the cube was put down, if that is known

    @property
    def lifted(self) -> bool:
        return self.outcome == "lifted"

    @classmethod
    def of_grasp(
        cls, picker: Policy, heightmap: Heightmap | None, pose: Floats | None, outcome: str
    ) -> Self:
        """From the heightmap on which the grasp was planned."""
        if heightmap is None or pose is None:
            return cls(np.empty(0, np.uint8), np.empty(0), np.empty(0), outcome)
        grasps = picker.planner.grasps(heightmap)
        rows = np.flatnonzero(np.abs(grasps.proposals["pose"] - pose).max(axis=(1, 2)) < 1e-6)[:1]
        return cls(grasps.patches[rows], grasps.features[rows], pose[None][: len(rows)], outcome)

    def write(self, path: Path) -> None:
        fields = self._asdict() | {"place": self.place or (), "format": FORMAT}
        np.savez_compressed(content := io.BytesIO(), **fields)
        with replacing(path) as file:
            file.write(content.getbuffer())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            verify_zip(path)
            with np.load(path) as found:
                if _array(found, "format") != FORMAT:
                    raise GraspError(
                        f"{path} has format {found['format']}; this version reads {FORMAT}"
                    )
                images, states, actions, outcome, place = (
                    _array(found, name) for name in cls._fields
                )
                return cls(images, states, actions, str(outcome), tuple(place.tolist()) or None)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise GraspError(f"{path} is damaged; delete it and those after it to go on") from None


def _array(archive: Mapping[str, Any], name: str) -> NDArray[Any]:
    # A member whose size and CRC are both zeroed passes as empty, and NumPy gives it as bytes.
    if not isinstance(array := archive[name], np.ndarray):
        raise ValueError(f"{name} is not an array")
    return array
