"""`grasp transfer`."""

from argparse import Namespace
from typing import Any

from grasp_cli.commands import Result
from grasp_core.cell import TASKS, load_cell
from grasp_core.files.folders import dated_folder, replacing
from grasp_learn.evaluation.transfer import WORLDS, fill_table

_HEADER = "Method", "Samples", "Training time", "Its own look", "Held-out looks", "Examiner"


def run(arguments: Namespace) -> Result:
    cell = load_cell(arguments.cell or TASKS[arguments.task or "lift"].shipped_cell)
    if arguments.task:
        cell.require_task(arguments.task, f"the {arguments.task} task")
    out = arguments.out or dated_folder("transfer")
    print(f"If this is stopped, run it again with --out {out} to go on.", flush=True)
    table = fill_table(out, cell, arguments.seed, arguments.episodes, arguments.set)
    rows = [
        [name, f"{row['samples']:,}", f"{row['seconds']:.0f} s", *(_cell(row[w]) for w in WORLDS)]
        for name, row in table.methods.items()
    ]
    lines = [f"| {' | '.join(row)} |" for row in (_HEADER, ["---"] * len(_HEADER), *rows)]
    lines += ["", f"Lifts of {table.episodes} episodes, 95% intervals, and halts."]
    with replacing(out / "transfer.md") as file:
        file.write("\n".join([*lines, ""]).encode())
    return Result("\n".join(lines), table.model_dump())


def _cell(score: dict[str, Any]) -> str:
    low, high = score["interval_95"]
    return f"{score['lifted']} ({100 * low:.0f} to {high:.0%}), {score['halts']}"
