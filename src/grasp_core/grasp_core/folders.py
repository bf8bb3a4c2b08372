"""Output folders, which never overwrite earlier results."""

import time
from pathlib import Path

from grasp_core.errors import GraspError


def dated_folder(kind: str) -> Path:
    return Path("runs", time.strftime(f"{kind}-%Y%m%d-%H%M%S"))


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GraspError(f"{folder} exists and is not an empty folder; choose another --out")
