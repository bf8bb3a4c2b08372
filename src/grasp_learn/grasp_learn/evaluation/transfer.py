"""The transfer experiment: each way across the reality gap, on one budget and in three worlds."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import creating, replacing
from grasp_core.files.settings import Settings, check, read_json
from grasp_core.policy import Policy
from grasp_core.tasks.success import describe_lifts
from grasp_learn.evaluation.evaluate import evaluate
from grasp_learn.runs import runner
from grasp_learn.runs.folder import read_run
from grasp_learn.runs.recipe import Recipe, load_recipe
from grasp_sim.engines import EXAMINER
from grasp_sim.randomization.looks import HELD_OUT

_LEVELS = {name: [f"look={name}"] for name in ("canonical", "mild", "medium", "heavy")}
#: For each task, the recipe of its budget and each method's changes to that.
METHODS = {
    "lift": (
        "transfer",
        _LEVELS
        | {
            "rcan": ["look=heavy", "method=rcan"],
            "depth": ["look=heavy", "sensor=depth", "action.step_mode=settle"],
        },
    ),
    "bin": (
        "transfer-bin",
        _LEVELS | {"rcan": ["look=heavy", "stacked=true", "qtopt.generator_share=0.15"]},
    ),
}
WORLDS = ("training", "held_out", "examiner")
_FILE = "transfer.json"


class Table(Settings):
    """`transfer.json`: each method's samples and seconds, and its scores in WORLDS."""

    format: Literal[1] = 1
    seed: int
    episodes: int
    methods: dict[str, dict[str, Any]] = Field(default_factory=dict)


def fill_table(
    out: Path, cell: Cell, seed: int, episodes: int, overrides: Sequence[str] = ()
) -> Table:
    """Do what the folder still lacks, for the cell's task."""
    budget, methods = METHODS[cell.task.name]
    recipes = {name: load_recipe(budget, [*overrides, *own]) for name, own in methods.items()}
    if not cell.camera.has_depth:
        recipes = {name: recipe for name, recipe in recipes.items() if recipe.sensor == "rgb"}
        if not recipes:
            raise GraspError("this cell has no camera.depth_topic; add --set sensor=rgb")
    if (out / _FILE).exists():
        table = check(Table, read_json(out / _FILE), out / _FILE)
        _require_unchanged(out, table, recipes, cell, (seed, episodes))
    else:
        with creating(out):
            _write(out, table := Table(seed=seed, episodes=episodes))

    def score(name: str, world: str, looks: list[str], engine: str) -> None:
        if world not in (row := table.methods[name]):
            found = evaluate(Policy.load(out / name), episodes, seed, looks=looks, engine=engine)
            by_look = {look: each["lifted"] for look, each in found["by_look"].items()}
            kept = {key: found[key] for key in ("episodes", "lifted", "interval_95", "halts")}
            row[world] = kept | {"lifted_by_look": by_look}
            _write(out, table)
            print(f"{name}, {world}: {describe_lifts(found['lifted'], episodes)}", flush=True)

    for name, recipe in recipes.items():
        folder = out / name
        summary = (
            runner.resume(folder) if folder.exists() else runner.train(recipe, cell, seed, folder)
        )
        if not summary["finished"]:
            raise KeyboardInterrupt
        table.methods.setdefault(name, {key: summary[key] for key in ("samples", "seconds")})
        score(name, "training", [recipe.look], recipe.engine)
        score(name, "held_out", [HELD_OUT], recipe.engine)
    for name in recipes:  # last, because it is slow and a method is chosen without it
        score(name, "examiner", [], EXAMINER)
    return table


def _require_unchanged(
    out: Path, table: Table, recipes: dict[str, Recipe], cell: Cell, scoring: tuple[int, int]
) -> None:
    begun = [
        (read_run(out / name), each) for name, each in recipes.items() if (out / name).exists()
    ]
    same = all(run.recipe == recipe and run.cell == recipe.changed(cell) for run, recipe in begun)
    if not same or scoring != (table.seed, table.episodes):
        raise GraspError(
            f"{out} was begun with other settings; repeat its command, or choose another --out"
        )


def _write(out: Path, table: Table) -> None:
    with replacing(out / _FILE) as file:
        file.write(json.dumps(table.model_dump(), indent=1).encode() + b"\n")
