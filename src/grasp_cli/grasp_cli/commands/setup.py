"""`grasp setup`."""

import shlex
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from grasp_bringup.options import DEVICES, GraphName, parse_arguments, read_options
from grasp_cli.commands import Result
from grasp_cli.questions import Answers
from grasp_cli.reports.setup import describe_cell, draw_cell
from grasp_core.calibration.boards import Board
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import creating, dated_folder, only_writer, require_unused
from grasp_core.setup.board_sheet import write_sheet
from grasp_core.setup.devices import interview
from grasp_core.setup.folder import Plan, SetupFolder, write_cell, write_settings
from grasp_core.setup.random_cell import errors_mm, random_cell
from grasp_experiments.guided_setup import GuidedSetup
from grasp_experiments.trials.scorers import ask

_BOARD = "9x6:20"
_OWN_ARGUMENTS = ("cell", "policy", "board", "autostart", "shadow", "single_step")


def run(arguments: Namespace) -> Result:
    folder = SetupFolder(arguments.resume or arguments.out or dated_folder("setup"))
    plan = _resume(arguments, folder) if arguments.resume else _begin(arguments, folder)
    unattended = arguments.yes and not read_options(plan.graph, plan.arguments).real
    go_on = f"To go on: grasp setup --resume {shlex.quote(str(folder.path))}"
    with only_writer(folder.plan):
        setup = GuidedSetup(folder, plan, partial(_confirm, unattended))
        try:
            setup.measure()
            cell, shot, findings = setup.inspect()
        except GraspError as error:
            raise GraspError(f"{error}. {go_on}") from None
        except KeyboardInterrupt:
            print(f"\nStopped, and all that was done is kept. {go_on}")
            raise
        draw_cell(cell, shot.frame, shot.joints, folder.picture)

    ok = all(finding.level != "fail" for finding in findings)
    metrics: dict[str, Any] = {"ok": ok, "cell": str(folder.cell), "picture": str(folder.picture)}
    metrics["checks"] = [finding._asdict() for finding in findings]
    lines = describe_cell(cell, findings)
    if folder.emulated.exists():
        metrics["errors_mm"] = errors = errors_mm(cell, load_cell(folder.emulated))
        sizes = ", ".join(f"{name} {mm:.1f} mm" for name, mm in errors.items())
        lines.append(f"Errors from the emulated cell: {sizes}.")
    lines += [f"Cell file: {folder.cell}", f"Look at {folder.picture} before you use it."]
    return Result("\n".join(lines), metrics, int(not ok))


def _begin(arguments: Namespace, folder: SetupFolder) -> Plan:
    """Ask for the devices, and fill a new folder."""
    graph: GraphName = arguments.graph or "real"
    given = parse_arguments(arguments.arguments)
    if own := [name for name in _OWN_ARGUMENTS if name in given]:
        raise GraspError(f"grasp setup sets {own[0]}:= itself; leave it out")
    is_emulated = len(read_options(graph, given).real) < len(DEVICES)
    if not is_emulated and ("actual_cell" in given or arguments.seed is not None):
        raise GraspError("actual_cell:= and --seed are for emulated devices; add sim_only")
    board = Board.parse(arguments.board or _BOARD)
    require_unused(folder.path)
    answers = Answers(arguments.set, arguments.yes)
    if arguments.cell:
        task = (draft := load_cell(arguments.cell)).task.name
    else:
        task, draft = interview(answers.ask)
    answers.require_all_used()
    if not draft.camera.has_depth:
        raise GraspError(
            "grasp setup measures in depth; set camera.depth_topic, or see docs/setup.md"
        )

    with creating(folder.path):
        write_cell(draft, folder.draft, "The devices. grasp setup measures the rest.")
        if name := given.pop("actual_cell", ""):
            (actual := load_cell(name)).require_task(task, "actual_cell")
        elif is_emulated:
            actual = random_cell(draft, task, np.random.default_rng(arguments.seed or 0))
        if is_emulated:
            write_cell(actual, folder.emulated, "The emulated cell, which no measurement reads.")
        paper = write_sheet(board, folder.sheet)
        values = {"task": task, "graph": graph, "board": arguments.board or _BOARD}
        write_settings(plan := Plan.model_validate(values | {"arguments": given}), folder.plan)
    print(f"The devices are in {folder.draft}, and a board for {paper} paper in {folder.sheet}.")
    return plan


def _resume(arguments: Namespace, folder: SetupFolder) -> Plan:
    others = arguments.graph, arguments.arguments, arguments.out, arguments.cell, arguments.set
    if any(others) or arguments.seed is not None:
        raise GraspError("--resume takes only --board and --yes; the rest is in its folder")
    plan = folder.read_plan()
    if arguments.board:
        Board.parse(arguments.board)
        with only_writer(folder.plan):
            write_settings(plan := plan.model_copy(update={"board": arguments.board}), folder.plan)
    return plan


def _confirm(unattended: bool, question: str) -> None:
    if not unattended and ask(f"\n{question}") not in ("y", "yes"):
        raise GraspError("not confirmed, so the arm stays where it is")
