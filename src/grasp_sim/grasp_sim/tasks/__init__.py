"""The tasks over a batch of worlds: actions in; observations, rewards and endings out.

Each task has a folder of its name, with `task.py`, `worlds.py` and `things.py`.
"""

from functools import cache
from pkgutil import resolve_name
from typing import Any


@cache
def task_part(task: str, part: str) -> Any:
    """The class that a task's `part`.py offers, under that name in capitals."""
    return resolve_name(f"{__name__}.{task}.{part}:{part.upper()}")
