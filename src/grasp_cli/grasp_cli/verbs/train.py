"""`grasp train`."""

from argparse import Namespace

from grasp_cli.verbs import Result
from grasp_core.cell import load_cell
from grasp_core.folders import dated_folder
from grasp_learn.recipe import load_recipe


def run(arguments: Namespace) -> Result:
    engine = [f"engine={arguments.engine}"] if arguments.engine else []
    recipe, cell = (
        load_recipe(arguments.recipe, [*arguments.set, *engine]),
        load_cell(arguments.cell),
    )
    from grasp_learn.runs import train  # after the checks: torch takes seconds to import

    summary = train(recipe, cell, arguments.seed, arguments.out or dated_folder("train"))
    text = f"Trained on {summary['samples']:,} samples in {summary['seconds']:.0f} s."
    return Result(f"{text} Score it with: grasp eval {summary['policy']}", summary)
