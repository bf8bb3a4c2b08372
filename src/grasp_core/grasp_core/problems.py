"""What a node reports when its device cannot be used."""

from typing import NamedTuple


class Problem(NamedTuple):
    """Programs read the fields; `str` makes the sentence that people read."""

    device: str  # arm, gripper, camera, policy or software
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.device}: {self.cause}; {self.remedy}"
