"""A run's checkpoint: one file, replaced whole, and read without running any code from it."""

import pickle
import zipfile
from pathlib import Path

import torch

from grasp_core.errors import GraspError
from grasp_core.files.checksums import verify_zip
from grasp_core.files.folders import replacing
from grasp_learn.common.trainer import State

FORMAT = 1
FILE = "checkpoint.pt"


def save_checkpoint(folder: Path, state: State) -> None:
    with replacing(folder / FILE) as file:
        try:
            torch.save({"format": FORMAT, **state}, file)
        except RuntimeError as error:
            # After a failed write, torch fails again as it closes the archive.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def load_checkpoint(folder: Path) -> State | None:
    """None if there is none. Large tensors stay on the disk until used."""
    if not (path := folder / FILE).exists():
        return None
    try:
        verify_zip(path)  # torch writes CRCs, and never reads them
        state: State = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (zipfile.BadZipFile, RuntimeError, pickle.UnpicklingError, EOFError, OSError):
        raise GraspError(
            f"{path} is damaged; restore it from a copy, or train into a new folder"
        ) from None
    if state.get("format") != FORMAT:
        raise GraspError(f"{path} has format {state.get('format')}; this version reads {FORMAT}")
    return state
