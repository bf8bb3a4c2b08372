"""`grasp eval`."""

from argparse import Namespace
from collections import defaultdict
from typing import Any

from grasp_cli.commands import Result
from grasp_core.arrays import Ints
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import draft_of
from grasp_core.policy import Policy
from grasp_core.sensors.observation import Observation
from grasp_core.tasks.published import Rules
from grasp_core.tasks.success import describe_lifts
from grasp_learn.common.gpu import learner_device
from grasp_learn.evaluation.evaluate import evaluate
from grasp_sim.engines import default_engine
from grasp_sim.render.video import VideoWriter
from grasp_sim.tasks.base import Task
from grasp_sim.world.worlds import with_objects

_FILMED = 5  # episodes of each look


def run(arguments: Namespace) -> Result:
    policy = Policy.load(arguments.policy).to(learner_device())
    card = policy.card
    cell = load_cell(arguments.cell) if arguments.cell else card.cell
    if arguments.video and arguments.video.exists():
        raise GraspError(f"{arguments.video} exists; choose another --video")
    if cell.task.places_object and (arguments.objects or arguments.random):
        raise GraspError("--objects and --random are for a policy that picks from a tray")
    objects = arguments.objects or "unseen"
    shots: dict[tuple[str, int], list[Any]] = defaultdict(list)

    def watch(look: str, task: Task, worlds: Ints, seen: Observation) -> None:
        for row, world in enumerate(worlds[worlds < _FILMED]):
            shot = seen["image"][row], task.worlds.scenes[world], task.worlds.props[world]
            shots[look, world].append([each.copy() for each in shot])

    metrics = evaluate(
        policy,
        arguments.episodes,
        arguments.seed,
        cell=cell,
        rules=Rules(name=arguments.rules)
        if arguments.rules not in (None, card.rules.name)
        else None,
        looks=list(dict.fromkeys(arguments.look or ())),
        engine=arguments.engine or default_engine(),
        sample=arguments.sample,
        objects=objects,
        at_random=arguments.random,
        watch=watch if arguments.video else None,
    )
    lines = [f"{describe_lifts(metrics['lifted'], metrics['episodes'])}, {metrics['halts']} halts"]
    if metrics["misfit"]:
        lines.append(
            "The policy does not fit this cell, so the graph would refuse it. It was scored "
            f"knowing only its own cell file, as with actual_cell:=. Why: {metrics['misfit']}"
        )
    if metrics["rules"] == "published":
        lines.append("By the published rules: a lift of 2 cm counts, and a halt ends nothing.")
    if len(metrics["by_look"]) > 1:
        for look, score in metrics["by_look"].items():
            lines.append(f"  {look}: {describe_lifts(score['lifted'], score['episodes'])}")
    if metrics["lifted"]:
        lines.append(f"A lift took {metrics['mean_lift_step']:.1f} decisions on average.")
    if metrics["saw_no_object"]:
        lines.append(
            f"In {metrics['saw_no_object']} episodes the policy saw no object and gave up."
        )
    if metrics["unstable"]:
        lines.append(f"{metrics['unstable']} simulations went unstable and count as failures.")
    if arguments.video:
        video_writer = VideoWriter(with_objects(cell, objects))
        frames = (video_writer.frame(*shot) for each in shots.values() for shot in each)
        with draft_of(arguments.video) as draft:
            video_writer.write(draft, frames)
        lines.append(f"Video: {arguments.video}")
    return Result("\n".join(lines), metrics)
