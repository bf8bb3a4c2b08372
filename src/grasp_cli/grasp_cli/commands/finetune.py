"""`grasp finetune`."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from grasp_bringup.graph import Graph
from grasp_bringup.options import Options, read_options
from grasp_cli.commands import STOPPED, Result
from grasp_cli.commands.up import graph_arguments
from grasp_core.cell import SHIPPED_CELLS, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import absolute, dated_folder, only_writer
from grasp_core.files.settings import check, overridden
from grasp_core.policy import Policy
from grasp_core.policy_card import load_card
from grasp_core.tasks.success import describe_lifts
from grasp_experiments.connection import connect
from grasp_experiments.graph_cell import GraphCell
from grasp_experiments.trials.scorers import PausedError
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.finetune.folder import FinetuneFolder, Plan, Tuning
from grasp_learn.finetune.loop import CellClient, Finetuning, tuning_recipe
from grasp_learn.runs.recipe import absolute_unless_shipped
from grasp_sim.tasks.bin.library import SETS

_REHEARSED = {"cell", "actual_cell", "look", "world", "objects"}


def run(arguments: Namespace) -> Result:
    folder = _folder(arguments)
    plan = folder.plan
    with only_writer(folder.path / "finetune.yaml"):
        if len(folder.outcomes) < plan.attempts:
            with suppress(KeyboardInterrupt, PausedError), _cell_client(folder) as cell_client:
                for attempt in Finetuning(folder, cell_client).run():
                    print(
                        f"attempt {len(folder.outcomes)}/{plan.attempts}: {attempt.outcome}",
                        flush=True,
                    )
        metrics = folder.conclude()
    if not metrics["finished"]:
        again = f"grasp finetune --resume {shlex.quote(str(folder.path))}"
        return Result(
            f"Stopped after {metrics['attempts']} attempts. Go on with: {again}", metrics, STOPPED
        )
    lines = [
        f"{label}: {describe_lifts(score['lifted'], score['attempts'])}, {score['faults']} faults"
        for label, score in (("Old policy", metrics["old"]), ("New policy", metrics["new"]))
    ]
    verdict = "the new one" if metrics["replaced"] else "still the old one: the new did no better"
    lines += [
        f"The operator was called {metrics['operator_calls']} times.",
        f"{folder.policy} is {verdict}.",
    ]
    return Result("\n".join(lines), metrics)


def _folder(arguments: Namespace) -> FinetuneFolder:
    given = graph_arguments(arguments)
    if arguments.resume:
        if given or arguments.policy or arguments.set:
            raise GraspError(
                "--resume takes no policy, --cell, --set or name:=value; those are already set"
            )
        folder = FinetuneFolder(arguments.resume)
        flags = {"attached": arguments.attach, "rehearsal": arguments.rehearse}
        if any(is_given and on != folder.plan.on for on, is_given in flags.items()):
            raise GraspError(
                f"{folder.path} goes on as it began ({folder.plan.on}); give only --resume DIR"
            )
        return folder
    if not arguments.policy or ":=" in arguments.policy or "policy" in given:
        raise GraspError(
            "give the policy first, as in grasp finetune lift look:=random, or --resume DIR"
        )
    if arguments.attach and (given or arguments.rehearse):
        raise GraspError(
            "--attach takes no --rehearse, --cell or name:=value; those are already set"
        )
    if arguments.rehearse and (extra := sorted(set(given) - _REHEARSED)):
        raise GraspError(f"a rehearsal takes only {', '.join(sorted(_REHEARSED))}, not {extra[0]}")
    tuning_recipe(card := Policy.load(arguments.policy).card)
    plan = Plan(
        attempts=arguments.attempts,
        seed=arguments.seed,
        on="attached" if arguments.attach else "rehearsal" if arguments.rehearse else "graph",
        arguments=_with_absolute_paths(given),
        tuning=check(Tuning, overridden({}, arguments.set), "--set"),
    )
    if not arguments.attach:
        card.require_fit(load_cell(_options(plan, arguments.policy).cell_file))
    return FinetuneFolder.create(arguments.out or dated_folder("finetune"), plan, arguments.policy)


def _with_absolute_paths(given: dict[str, str]) -> dict[str, str]:
    """So that `--resume` finds the same files from any working directory."""
    stored = dict(given)
    for name in ("cell", "actual_cell", "zivid_settings", "record"):
        is_shipped = name.endswith("cell") and given.get(name) in SHIPPED_CELLS
        if given.get(name) and not is_shipped:
            stored[name] = str(absolute(given[name]))
    if given.get("objects", "train") not in SETS:
        stored["objects"] = str(absolute(given["objects"]))
    if "look" in given:
        stored["look"] = absolute_unless_shipped(given["look"], "looks")
    return stored


def _options(plan: Plan, policy: str) -> Options:
    fixed = {"autostart": False, "policy": policy}
    options = read_options("sim_only", {"page": "off", "objects": "train"} | plan.arguments | fixed)
    if options.shadow or options.single_step:
        raise GraspError("fine-tuning runs whole episodes, so not with shadow or single_step")
    return options


@contextmanager
def _cell_client(folder: FinetuneFolder) -> Iterator[CellClient]:
    plan, card = folder.plan, load_card(folder.old)
    if plan.on == "rehearsal":
        options = _options(plan, str(folder.old))
        actual = load_cell(options.actual_cell) if options.actual_cell else None
        yield Rehearsal(
            card, load_cell(options.cell_file), actual, options.look, options.world, options.objects
        )
        return
    graph = Graph(_options(plan, str(folder.old))) if plan.on == "graph" else None
    with connect(graph, folder.path / "graph.log") as client:
        client.wait_for_graph(attached=plan.on == "attached")
        cell_client = GraphCell(client, card)
        try:
            yield cell_client
        finally:
            with suppress(GraspError):
                client.command("stop")
