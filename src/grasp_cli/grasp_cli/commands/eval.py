"""`grasp eval`."""

import sys
from argparse import Namespace
from collections import Counter
from typing import Any

from grasp_cli.commands import Result
from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import dated_folder
from grasp_core.policy import Policy
from grasp_core.tasks.published import Rules
from grasp_core.tasks.success import describe_lifts
from grasp_learn.common.gpu import learner_device
from grasp_learn.evaluation.clearing import clear_bins
from grasp_learn.evaluation.evaluate import evaluate, misfit, stated_cell, usual_looks
from grasp_learn.evaluation.film import Film
from grasp_learn.evaluation.sensitivity import ERRORS, errors_of, sweep_error
from grasp_sim.engines import default_engine

_EPISODES, _SWEEP_EPISODES, _BINS = 200, 48, 20
#: The options that each way of scoring has no use for.
_UNUSED = {
    "--protocol clear": ("episodes", "rules", "sample", "random", "sweep", "plot"),
    "--sweep": ("bins", "rules", "sample", "random", "video"),
    "a plain eval; add --protocol clear or --sweep": ("bins", "plot"),
}


def run(arguments: Namespace) -> Result:
    clears = arguments.protocol == "clear"
    _check_options(arguments, [*_UNUSED][0 if clears else 1 if arguments.sweep else 2])
    policy = Policy.load(arguments.policy)
    cell = load_cell(arguments.cell) if arguments.cell else policy.card.cell
    if cell.task.places_object and (arguments.objects not in (None, "none") or arguments.random):
        raise GraspError(
            "--objects and --random are for a policy that picks from a tray; "
            "a cube's cell has only --objects none"
        )
    if policy.card.is_picker and (arguments.random or arguments.sample or arguments.rules):
        raise GraspError("--random, --sample and --rules are for a policy that moves in steps")
    if policy.card.is_picker and arguments.video and not clears:
        raise GraspError("the picker is filmed as it empties a bin; add --protocol clear")
    if arguments.geometric:
        if not policy.card.is_picker:
            raise GraspError("--geometric is for the picker, such as the shipped policy bin")
        policy = Policy(policy.card)
    # A bin is emptied in one world, which is no work for a GPU.
    engine = arguments.engine or ("mujoco" if clears or policy.card.is_picker else default_engine())
    looks = list(dict.fromkeys(arguments.look or usual_looks(policy.card, engine)))
    world = {"looks": looks, "engine": engine, "objects": arguments.objects or "unseen"}
    film = Film() if arguments.video else None
    if clears:
        lines, metrics = _clear(policy, cell, arguments, world, film)
    elif arguments.sweep:
        lines, metrics = _sweep(policy.to(learner_device()), cell, arguments, world)
    else:
        lines, metrics = _score(policy.to(learner_device()), cell, arguments, world, film)
    metrics["misfit"] = why = misfit(policy.card, cell)
    if why:
        lines.insert(
            1,
            "The policy does not fit this cell, so the graph would refuse it. It was scored "
            f"knowing only its own cell file, as with actual_cell:=. Why: {why}",
        )
    if film:
        film.write(arguments.video)
        lines.append(f"Video: {arguments.video}")
    return Result("\n".join(lines), metrics)


def _check_options(arguments: Namespace, way: str) -> None:
    for name in _UNUSED[way]:
        if getattr(arguments, name):
            raise GraspError(f"--{name} does not go with {way}")
    for name in ("video", "plot"):
        if (path := getattr(arguments, name)) and path.exists():
            raise GraspError(f"{path} exists; choose another --{name}")


def _score(
    policy: Policy, cell: Cell, arguments: Namespace, world: dict[str, Any], film: Film | None
) -> tuple[list[str], dict[str, Any]]:
    other_rules = arguments.rules not in (None, policy.card.rules.name)
    metrics = evaluate(
        policy,
        arguments.episodes or _EPISODES,
        arguments.seed,
        cell=cell,
        rules=Rules(name=arguments.rules) if other_rules else None,
        sample=arguments.sample,
        at_random=arguments.random,
        watch=film.watch if film else None,
        **world,
    )
    lines = [f"{describe_lifts(metrics['lifted'], metrics['episodes'])}, {metrics['halts']} halts"]
    if metrics["rules"] == "published":
        lines.append("By the published rules: a lift of 2 cm counts, and a halt ends nothing.")
    if len(metrics["by_look"]) > 1:
        for look, score in metrics["by_look"].items():
            lines.append(f"  {look}: {describe_lifts(score['lifted'], score['episodes'])}")
    if metrics["lifted"]:
        lines.append(f"A lift took {metrics['mean_lift_step']:.1f} decisions on average.")
    if unseen := metrics["saw_no_object"]:
        lines.append(f"In {unseen} episodes the policy saw no object and gave up.")
    if metrics["unstable"]:
        lines.append(f"{metrics['unstable']} simulations went unstable and count as failures.")
    return lines, metrics


def _clear(
    policy: Policy, cell: Cell, arguments: Namespace, world: dict[str, Any], film: Film | None
) -> tuple[list[str], dict[str, Any]]:
    bins = arguments.bins or _BINS
    metrics = clear_bins(policy, bins, arguments.seed, cell=cell, film=film, **world)
    endings = ", ".join(f"{count} {name}" for name, count in sorted(metrics["endings"].items()))
    return [
        f"{metrics['bins_emptied']} of {bins} bins emptied, {metrics['halts']} halts; "
        f"{metrics['objects_left']} of {metrics['objects']} objects are left.",
        f"Attempts: {describe_lifts(metrics['lifted'], metrics['attempts'])}.",
        f"{metrics['picks_per_hour']:.0f} picks an hour. How the bins ended: {endings}.",
        *(f"  {count} × {why}" for why, count in Counter(metrics["reasons"]).most_common()),
    ], metrics


def _sweep(
    policy: Policy, cell: Cell, arguments: Namespace, world: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    from grasp_cli.reports.sensitivity import plot_sweeps  # matplotlib is slow to import

    episodes, stated = arguments.episodes or _SWEEP_EPISODES, stated_cell(policy.card, cell)
    lines, sweeps = [f"Lifts of {episodes}, and any halts:"], {}
    for name in errors_of(policy):
        print(f"Sweeping {name}…", file=sys.stderr, flush=True)
        sweeps[name] = [*sweep_error(policy, name, episodes, arguments.seed, cell, stated, **world)]
        points = (
            f"{each['value']:g}: {each['lifted']}"
            + (f" ({each['halts']} halts)" if each["halts"] else "")
            for each in sweeps[name]
        )
        lines.append(f"  {ERRORS[name].label}   {',  '.join(points)}")
    plot = arguments.plot or dated_folder("sweep").with_suffix(".png")
    plot_sweeps(sweeps, plot)
    return [*lines, f"Plot: {plot}"], {"sweeps": sweeps, "plot": str(plot)}
