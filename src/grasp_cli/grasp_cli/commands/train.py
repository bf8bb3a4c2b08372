"""`grasp train`."""

import shlex
from argparse import Namespace
from pathlib import Path

from grasp_cli.commands import STOPPED, Result
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import dated_folder
from grasp_learn.runs.folder import read_run
from grasp_learn.runs.recipe import Recipe, load_recipe


def run(arguments: Namespace) -> Result:
    # The runs module is imported after the checks, because torch takes seconds to load.
    if arguments.resume:
        folder = _to_resume(arguments)
        from grasp_learn.runs.runner import resume

        summary = resume(folder, arguments.wandb)
    else:
        if not arguments.recipe:
            raise GraspError("give a recipe, such as lift-quick, or --resume DIR")
        cell = (recipe := _recipe(arguments)).load_cell(arguments.cell)
        folder = arguments.out or dated_folder("train")
        from grasp_learn.runs.runner import train

        summary = train(recipe, cell, arguments.seed or 0, folder, arguments.wandb)
    done = f"{summary['samples']:,} samples in {summary['seconds']:.0f} s"
    if not summary["finished"]:
        again = f"grasp train --resume {shlex.quote(str(folder))}"
        return Result(f"Stopped and saved after {done}. Go on with: {again}", summary, STOPPED)
    policy = shlex.quote(summary["policy"])
    return Result(f"Trained on {done}. Score it with: grasp eval {policy}", summary)


def _recipe(arguments: Namespace) -> Recipe:
    engine = [f"engine={arguments.engine}"] if arguments.engine else []
    return load_recipe(arguments.recipe, [*arguments.set, *engine])


def _to_resume(arguments: Namespace) -> Path:
    """The run's folder. The rest of its first command may be repeated, but not changed."""
    folder: Path | None = arguments.out if arguments.resume is True else arguments.resume
    if not folder or (arguments.out or folder).resolve() != folder.resolve():
        raise GraspError("name one folder to resume: --resume DIR, or --out DIR --resume")
    found = read_run(folder)
    if not arguments.recipe and (arguments.set or arguments.engine):
        raise GraspError(
            f"a run resumes with its own recipe; to change it, edit {folder}/recipe.yaml"
        )
    same = {
        "recipe": not arguments.recipe or _recipe(arguments) == found.recipe,
        "seed": arguments.seed in (None, found.summary.seed),
        "cell": not arguments.cell or found.recipe.changed(load_cell(arguments.cell)) == found.cell,
    }
    if changed := [name for name, unchanged in same.items() if not unchanged]:
        raise GraspError(
            f"{folder} was started with another {' and '.join(changed)}; "
            "give only --resume DIR, or train into a new folder"
        )
    return folder
