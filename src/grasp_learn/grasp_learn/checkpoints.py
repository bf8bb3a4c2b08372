"""A run's checkpoint: one file, replaced whole, and read without running any code from it."""

import pickle
from pathlib import Path

import torch

from grasp_core.errors import GraspError
from grasp_core.folders import replacing
from grasp_learn.trainer import State

FORMAT = 1
FILE = "checkpoint.pt"


def save_checkpoint(folder: Path, state: State) -> None:
    with replacing(folder / FILE) as file:
        torch.save({"format": FORMAT, **state}, file)


def load_checkpoint(folder: Path) -> State | None:
    """None if the run never got as far as one. Large tensors stay on the disk until used."""
    if not (path := folder / FILE).exists():
        return None
    try:
        state: State = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, pickle.UnpicklingError, EOFError, OSError):
        raise GraspError(f"{path} is damaged; without it the run starts again") from None
    if state.get("format") != FORMAT:
        raise GraspError(f"{path} has format {state.get('format')}; this version reads {FORMAT}")
    return state
