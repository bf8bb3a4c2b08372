"""Keeps the looks that score a policy out of its training, under whatever name they come."""

import filecmp
from pathlib import Path

from grasp_core.errors import GraspError
from grasp_sim.randomization.looks import HELD_OUT, Look, list_photos, load_look


def require_training_look(name: str) -> None:
    """Refuse a look that has the examiner's room, or any of the held-out look's photos."""
    look = load_look(name)
    if look.room:
        raise GraspError(
            f"the look {name} has a room, which is the examiner's, so no recipe may train on it; "
            "choose another, such as heavy"
        )
    if not (photos := _photos(look)):
        return
    held_out = _held_out_photos()
    for photo in filter(Path.is_file, photos):
        if any(filecmp.cmp(photo, each, shallow=False) for each in held_out):
            raise GraspError(
                f"the look {name} shows {photo.name} of the {HELD_OUT} look, which is for scoring, "
                "so no recipe may train on it; choose another, such as heavy"
            )


def _photos(look: Look) -> list[Path]:
    paths = {value for _, value in look if isinstance(value, Path)}
    return sorted(photo for path in paths for photo in list_photos(path))


def _held_out_photos() -> list[Path]:
    try:
        return _photos(load_look(HELD_OUT))
    except GraspError:  # they come with robosuite, which is an extra
        return []
