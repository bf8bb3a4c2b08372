"""`grasp sweep`."""

import shlex
from argparse import Namespace
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import count

from grasp_cli.commands import STOPPED, Result, report
from grasp_core.errors import GraspError
from grasp_core.files.folders import dated_folder
from grasp_learn.runs.folder import read_run
from grasp_learn.runs.sweep import carry_out, create_sweep, sweep_runs


def run(arguments: Namespace) -> Result:
    planned = arguments.recipes, arguments.seeds, arguments.set, arguments.vary, arguments.cell
    if not find_spec("ray"):
        import_module("ray")  # fails with its name, before a folder is made
    if folder := arguments.resume:
        if planned != ([], [0], [], [], None) or arguments.out:
            raise GraspError("--resume takes no recipe, seeds, settings, --cell or --out")
    elif arguments.recipes:
        create_sweep(folder := arguments.out or dated_folder("sweep"), *planned)
    else:
        raise GraspError("give a recipe, such as lift-quick, or --resume DIR")
    runs, failures = sweep_runs(folder), dict[str, str]()
    again = f"Go on with: grasp sweep --resume {shlex.quote(str(folder))}"
    print(f"{len(runs)} runs in {folder}.", flush=True)
    with suppress(KeyboardInterrupt):
        for ended, failure in carry_out(runs, arguments.address, arguments.cores):
            failures |= {ended.name: failure} if failure else {}
            print(f"{ended.name}: {failure or 'finished'}", flush=True)
    left = [each.name for each in runs if not read_run(each).summary.finished]
    metrics = {"finished": not left, "failures": failures}
    if set(left) - set(failures):
        return Result(f"Stopped with {len(left)} runs unfinished. {again}", metrics, STOPPED)
    outs = (folder / ("report" if number == 1 else f"report-{number}") for number in count(1))
    out = next(each for each in outs if not each.exists())
    made = report.run(Namespace(runs=runs, out=out, episodes=arguments.episodes, seed=0, cell=None))
    lines = [made.text, *(f"{name} failed: {cause}" for name, cause in failures.items())]
    if left:
        lines.append(again)
    return Result("\n".join(lines), made.metrics | metrics, 1 if left else 0)
