"""A training run and its folder: the resolved recipe and cell, the log, and the policy."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import psutil
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.folders import require_unused
from grasp_core.memory import keep_freed_memory
from grasp_core.settings import write_yaml
from grasp_learn.distil import Distillation
from grasp_learn.recipe import Recipe

FORMAT = 1
_LOG_POINTS = 200


def train(recipe: Recipe, cell: Cell, seed: int, out: Path) -> dict[str, Any]:
    """Train into a new folder and return what `run.json` holds."""
    started = time.perf_counter()
    require_unused(out)
    needed, free = (
        min(recipe.buffer, recipe.samples) * 3 * recipe.image_size**2,
        psutil.virtual_memory().available,
    )
    if needed > free:
        raise GraspError(
            f"the buffer needs {needed / 1e9:.1f} GB and {free / 1e9:.1f} GB are free; "
            "lower it with --set buffer=N"
        )
    keep_freed_memory()
    trainer = Distillation(recipe, cell, seed)
    out.mkdir(parents=True, exist_ok=True)
    write_yaml(recipe, out / "recipe.yaml")
    write_yaml(cell, out / "cell.yaml")

    log = SummaryWriter(str(out / "tensorboard"))
    bar = tqdm(
        total=recipe.samples, unit=" samples", mininterval=0.2 if sys.stderr.isatty() else 15
    )
    with log, bar:
        for figures in trainer.rounds():
            if (
                trainer.samples * _LOG_POINTS // recipe.samples
                > bar.n * _LOG_POINTS // recipe.samples
            ):
                for name, value in figures.items():
                    log.add_scalar(name, value, trainer.samples)
            bar.set_postfix(lifted=f"{figures['episodes/lifted']:.0%}", refresh=False)
            bar.update(min(trainer.samples, recipe.samples) - bar.n)

    summary: dict[str, Any] = {
        "seed": seed,
        "samples": trainer.samples,
        "control_periods": trainer.task.control_periods,
        "unstable_worlds": trainer.task.unstable_count,
        "seconds": round(time.perf_counter() - started, 1),
    }
    policy = trainer.student
    training = summary | {"recipe": recipe.model_dump(mode="json")}
    policy.card = policy.card.model_copy(update={"training": training})
    policy.save(out / "policy")
    summary = {"format": FORMAT, **summary, "policy": str(out / "policy")}
    (out / "run.json").write_text(json.dumps(summary, indent=1) + "\n", "utf-8")
    return summary
