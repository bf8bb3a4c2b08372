"""What a run folder says of its run. Reading it needs no torch."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from grasp_core.cell import Cell, load_stored_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import creating, replacing, require_unused
from grasp_core.files.settings import Settings, check, read_json, write_yaml
from grasp_learn.runs.held_out import require_training_look
from grasp_learn.runs.recipe import Recipe, load_recipe

LOG = "tensorboard"


class Best(Settings):
    """The check whose weights are the policy."""

    samples: int
    lifted: int
    episodes: int


class Summary(Settings):
    """How far a run has come. `run.json`."""

    format: Literal[1] = 1
    seed: int = Field(ge=0)
    finished: bool = True
    samples: int = 0
    control_periods: int = 0
    unstable_worlds: int = 0
    seconds: float = 0.0
    best: Best | None = None
    policy: str

    def write(self, folder: Path) -> None:
        with replacing(folder / "run.json") as file:
            file.write(json.dumps(self.model_dump(), indent=1).encode() + b"\n")


class RunFolder(NamedTuple):
    """A training run's folder, and what it says of the run."""

    path: Path
    recipe: Recipe
    cell: Cell  # with the recipe's changes
    summary: Summary

    def create(self) -> None:
        with creating(self.path):
            write_yaml(self.recipe, self.path / "recipe.yaml")
            write_yaml(self.cell, self.path / "cell.yaml")
            self.summary.write(self.path)


def plan_run(recipe: Recipe, cell: Cell, seed: int, out: Path) -> RunFolder:
    """A run that has not started, of a policy that the cell can run. Nothing is written yet."""
    require_unused(out)
    require_training_look(recipe.look)
    cell = recipe.changed(cell)
    if recipe.sensor != "rgb" and not cell.camera.has_depth:
        raise GraspError(
            f"sensor {recipe.sensor} needs depth, and this cell's camera.stream_topic has none; "
            "set camera.depth_topic, or train with --set sensor=rgb"
        )
    recipe.card(cell).require_fit(cell)
    summary = Summary(seed=seed, finished=False, policy=str(out / "policy"))
    return RunFolder(out, recipe, cell, summary)


def read_run(folder: Path) -> RunFolder:
    if not (path := folder / "run.json").is_file():
        raise GraspError(f"{folder} is not a folder of grasp train: it has no run.json")
    summary = check(Summary, read_json(path), path)
    summary = summary.model_copy(update={"policy": str(folder / "policy")})
    return RunFolder(
        folder, load_recipe(folder / "recipe.yaml"), load_stored_cell(folder / "cell.yaml"), summary
    )
