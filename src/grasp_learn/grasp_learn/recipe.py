"""A recipe: everything that decides a training run, apart from the cell and the seed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from grasp_core.actions import ActionLayout
from grasp_core.errors import GraspError
from grasp_core.observation import Crop
from grasp_core.policy_card import NetworkShape
from grasp_core.settings import Settings, check, find_shipped, parse_yaml, read_yaml


class Recipe(Settings):
    """docs/training.md explains each key."""

    format: Literal[1] = 1
    method: Literal["distil"] = "distil"
    engine: str = "mujoco"
    look: str = "random"
    image_size: int = Field(84, ge=32, le=256, multiple_of=4)
    crop: Crop = "pick_area"
    action: ActionLayout = ActionLayout()
    network: NetworkShape = NetworkShape()
    samples: int = Field(100_000, ge=1, le=10**9)
    worlds: int = Field(128, ge=1, le=4096)
    buffer: int = Field(50_000, ge=4096, le=10**7)
    batch: int = Field(128, ge=2, le=8192)
    replay: float = Field(4.0, gt=0, le=100)
    learning_rate: float = Field(4e-3, gt=0, le=1)
    teacher_share: float = Field(0.3, ge=0, le=1)
    blunder_rate: float = Field(0.01, ge=0, le=1)
    restyle_rate: float = Field(0.3, ge=0, le=1)


def load_recipe(recipe: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a YAML file, changed by overrides such as `action.axes=3`."""
    path = find_shipped(recipe, "recipes", "recipe")
    values = check(Recipe, read_yaml(path), path).model_dump()
    if (beside := path.parent / values["look"]).is_file():
        values["look"] = str(beside.resolve())
    for override in overrides:
        key, equals, text = override.partition("=")
        *parents, leaf = key.strip().lower().split(".")
        group: Any = values
        for parent in parents:
            group = group.setdefault(parent, {}) if isinstance(group, dict) else None
        if not equals or not isinstance(group, dict):
            raise GraspError(f"--set takes key=value, such as action.axes=3, not '{override}'")
        group[leaf] = parse_yaml(text, f"--set {key}")
    return check(Recipe, values, "--set")
