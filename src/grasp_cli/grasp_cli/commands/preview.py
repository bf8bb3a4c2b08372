"""`grasp preview`."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from grasp_cli.commands import Result
from grasp_cli.reports.pictures import enlarged, labelled, write_picture
from grasp_core.arrays import Pixels
from grasp_core.files.folders import dated_folder
from grasp_core.picking import Picker
from grasp_core.sensors.observation import for_people
from grasp_core.tasks.tray_grid import TrayGrid
from grasp_learn.algorithms.qtopt.random_grasps import grasp_at_random
from grasp_learn.evaluation.evaluate import task_for, usual_looks
from grasp_learn.runs.recipe import load_recipe
from grasp_sim.engines import EXAMINER
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.lift import teacher
from grasp_sim.tasks.lift.task import Lift

_COLUMNS = 8
_DECISIONS, _BIN_DECISIONS = 40, 4  # about as many as a lift takes


def run(arguments: Namespace) -> Result:
    recipe, engine = load_recipe(arguments.recipe, arguments.set), arguments.engine
    card = recipe.card(recipe.changed(recipe.load_cell(arguments.cell)))
    looks = arguments.look or (usual_looks(card, engine) if engine == EXAMINER else [recipe.look])
    count, rng = _COLUMNS * max(4 // len(looks), 1), np.random.default_rng(arguments.seed)
    tasks = [task_for(card, count, look, engine, rng) for look in looks]
    sheet = [labelled(_sheet(task), look) for look, task in zip(looks, tasks, strict=True)]
    out: Path = arguments.out or dated_folder("preview").with_suffix(".png")
    write_picture(out, np.vstack(sheet))
    return Result(f"Contact sheet: {out}", {"picture": str(out), "looks": looks})


def _sheet(task: Task) -> Pixels:
    """Episodes of the teacher, or in a tray of blind grasps, further on from left to right."""
    task.reset(task.all)
    decisions = _DECISIONS if isinstance(task, Lift) else _BIN_DECISIONS
    for decision in range(decisions):
        worlds = task.all[task.all % _COLUMNS * decisions // _COLUMNS > decision]
        if isinstance(task, Lift):
            task.step(worlds, teacher.teach(task, worlds))
        elif len(worlds):
            picker, seen = Picker(TrayGrid(task.cell), task.layout), task.observe(worlds, False)
            task.step(worlds, grasp_at_random(picker, task.rng, seen))
    tiles = [np.vstack(for_people(image)) for image in task.observe(task.all)["image"]]
    rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
    return enlarged(np.vstack(rows), max(168 // task.view.size, 1))
