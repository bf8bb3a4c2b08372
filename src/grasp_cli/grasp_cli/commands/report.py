"""`grasp report`."""

from argparse import Namespace
from typing import Any

from grasp_cli.commands import Result
from grasp_cli.reports.runs import describe, read_curves, write_report
from grasp_core.cell import load_cell
from grasp_core.files.folders import dated_folder, require_unused
from grasp_core.policy_card import CARD_FILE
from grasp_core.tasks.success import describe_lifts
from grasp_learn.runs.folder import RunFolder, read_run


def run(arguments: Namespace) -> Result:
    runs = [read_run(folder) for folder in dict.fromkeys(arguments.runs)]
    require_unused(out := arguments.out or dated_folder("report"))
    curves = [read_curves(each) for each in runs]
    rows = [describe(*pair) for pair in zip(runs, curves, strict=True)]
    if arguments.episodes:
        rows = [row | _score(each, arguments) for row, each in zip(rows, runs, strict=True)]
    page = write_report(out, rows, curves)
    table = [[name.replace("_", " ") for name in rows[0]]]
    table += [["-" if value is None else str(value) for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    return Result("\n".join([*lines, f"Report: {page}"]), {"runs": rows, "report": str(page)})


def _score(run: RunFolder, arguments: Namespace) -> dict[str, Any]:
    if not (run.path / "policy" / CARD_FILE).exists():
        return {"score": None, "halts": None}
    from grasp_core.policy import Policy  # torch takes seconds to load
    from grasp_learn.evaluation.evaluate import evaluate

    policy, cell = Policy.load(run.path), load_cell(arguments.cell) if arguments.cell else None
    score = evaluate(policy, arguments.episodes, arguments.seed, cell=cell)
    if score["misfit"]:
        print(f"The policy of {run.path} does not fit this cell: {score['misfit']}")
    return {"score": describe_lifts(score["lifted"], score["episodes"]), "halts": score["halts"]}
