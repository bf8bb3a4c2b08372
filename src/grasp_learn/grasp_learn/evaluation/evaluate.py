"""Scores a policy on episodes that training cannot have seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from grasp_core.arrays import Ints
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.network import Choice
from grasp_core.picking import Picker
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_core.sensors.observation import Observation
from grasp_core.tasks.episodes import NO_OBJECT
from grasp_core.tasks.published import Rules
from grasp_core.tasks.success import wilson_interval
from grasp_core.tasks.tray_grid import TrayGrid
from grasp_learn.algorithms.qtopt.random_grasps import grasp_at_random
from grasp_learn.common.seeds import evaluation_rng
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_sim.engines import EXAMINER
from grasp_sim.processes import in_processes
from grasp_sim.randomization.looks import Look, examiner_looks
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.factory import make_task
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.threads import cores
from grasp_sim.world.devices import Halt

_BATCH = 250
EPISODE = np.dtype(
    [
        ("lifted", bool),
        ("halt", np.int8),
        ("unstable", bool),
        ("saw_no_object", bool),
        ("decisions", int),
        ("grips", int),  # how often the gripper was told to close
        ("yaw_error_rad", float),  # from square-on, at the last of those
    ]
)
Watcher = Callable[[Task, Ints, Observation], None]


def usual_looks(card: PolicyCard, engine: str = "mujoco") -> list[str]:
    """All of the examiner's; else a published agent's own scene; else `random`."""
    if engine == EXAMINER:
        return examiner_looks()
    trained_in = card.training.get("recipe", {}).get("look", "published")
    return [str(trained_in) if card.rules.name == "published" else "random"]


def misfit(card: PolicyCard, cell: Cell) -> str | None:
    """Why the graph would refuse to run the policy with that cell file, if it would."""
    try:
        card.require_fit(cell)
    except GraspError as error:
        return str(error)
    return None


def task_for(
    card: PolicyCard,
    count: int,
    look: str | Look,
    engine: str,
    rng: np.random.Generator,
    objects: str = "train",
    actual: Cell | None = None,
) -> Task:
    """The task that a policy was made for; `actual` is a world that differs from its cell."""
    return make_task(
        card.rules,
        actual or card.cell,
        count,
        objects,
        stated=card.cell,
        layout=card.action,
        view=card.view,
        look=look,
        engine=engine,
        rng=rng,
    )


def run_episodes(
    task: Task,
    act: Callable[[Observation], Choice],
    watch: Watcher | None = None,
) -> np.typing.NDArray[np.void]:
    """One whole episode in each world, from where they stand, as records of EPISODE."""
    episodes, worlds = np.zeros(len(task.all), EPISODE), task.all
    episodes["yaw_error_rad"] = np.nan
    while len(worlds):
        observation = task.observe(worlds)
        if watch:
            watch(task, worlds, observation)
        actions, no_object = act(observation)
        closes = worlds[(actions[:, -1] > 0) & ~task.worlds.fingers.read(worlds).closing]
        episodes["grips"][closes] += 1
        if isinstance(task, Lift):
            episodes["yaw_error_rad"][closes] = np.abs(task.misalignment(closes)[1])
        outcome = task.step(worlds, actions, no_object)
        episodes["lifted"][worlds] = outcome.lifted
        worlds = worlds[~outcome.over]
    episodes["saw_no_object"] = task.runner.endings == NO_OBJECT
    episodes["halt"], episodes["unstable"] = task.worlds.halt, task.worlds.unstable
    episodes["decisions"] = task.decisions
    return episodes


def evaluate(
    policy: Policy,
    episodes: int,
    seed: int,
    *,
    cell: Cell | None = None,
    stated: Cell | None = None,
    rules: Rules | None = None,
    looks: Sequence[str | Look] = (),
    engine: str = "mujoco",
    sample: bool = False,
    objects: str = "unseen",
    at_random: bool = False,
    watch: Callable[[str | Look, Task, Ints, Observation], None] | None = None,
) -> dict[str, Any]:
    """Counts over `episodes`, shared evenly among the looks. A failed simulation is no lift.

    `cell` is the simulated world; the policy is told of it `stated`, by default `stated_cell`.
    `objects` fill a tray. With `at_random`, random grasps take the policy's place.
    `watch` sees every step of each look's first batch.
    """
    cell = cell or policy.card.cell
    if cell.task.name != policy.card.cell.task.name:
        policy.card.require_fit(cell)
    changes = {
        "cell": stated or stated_cell(policy.card, cell),
        "rules": rules or policy.card.rules,
    }
    card, by_look, batches = policy.card.model_copy(update=changes), {}, 0
    policy = policy.in_cell(card.cell)
    looks = looks or usual_looks(policy.card, engine)
    for index, look in enumerate(looks):
        share, results = len(range(index, episodes, len(looks))), [np.zeros(0, EPISODE)]
        for start in range(0, share, _BATCH):
            count, rng = min(_BATCH, share - start), evaluation_rng(seed, batches)
            if card.is_picker:
                one = partial(_first_picks, policy, cell, look, engine, objects)
                results.append(in_processes(one, rng.integers(2**63, size=count), cores()))
                batches += 1
                continue
            task = task_for(card, count, look, engine, rng, objects, cell)
            task.reset(task.all)
            watcher = partial(watch, look) if watch and not start else None
            act: Callable[[Observation], Choice] = (
                partial(policy.sample, rng=rng) if sample else policy.decide
            )
            if at_random:
                act = partial(_blind, Picker(TrayGrid(card.cell), card.action), rng)
            results.append(run_episodes(task, act, watcher))
            batches += 1
        by_look[look] = np.concatenate(results)
    scores = {look: summarise(results) for look, results in by_look.items()}
    return summarise(np.concatenate(list(by_look.values()))) | {
        "rules": card.rules.name,
        "misfit": misfit(policy.card, cell),
        "by_look": scores,
    }


def _first_picks(
    picker: Policy, actual: Cell, look: str | Look, engine: str, objects: str, seeds: Ints
) -> np.typing.NDArray[np.void]:
    """One grasp from each of some full bins, by the twin's own logic, as records of EPISODE."""
    bench = Rehearsal(picker.card, picker.card.cell, actual, look, engine, objects)
    episodes, worlds = np.zeros(len(seeds), EPISODE), bench.task.worlds
    for row, seed in enumerate(seeds):
        bench.set_up(np.random.default_rng(seed))
        outcome = bench.run_episode(picker)
        lifted, is_empty = outcome == "lifted" and worlds.lifted[0], outcome == "no_object"
        ending = worlds.halt[0], worlds.unstable[0], is_empty, bench.twin.decisions
        episodes[row] = lifted, *ending, 1, np.nan
    return episodes


def stated_cell(card: PolicyCard, actual: Cell) -> Cell:
    """The cell file by which the graph would run the policy in that world.

    That is the world's own if the policy fits it, and else the policy's, as with `actual_cell:=`.
    The camera is the policy's, so depth never becomes height by the true camera pose. The picker
    has no camera of its own; it gets the world's, which every engine sets off from its calibration.
    """
    if misfit(card, actual):
        return card.cell
    if card.is_picker:
        return actual
    return actual.model_copy(update={"camera": card.cell.camera})


def _blind(picker: Picker, rng: np.random.Generator, observation: Observation) -> Choice:
    actions = grasp_at_random(picker, rng, observation)
    return Choice(actions, np.zeros(len(actions), bool))


def summarise(episodes: np.typing.NDArray[np.void]) -> dict[str, Any]:
    lifts = episodes[episodes["lifted"]]
    causes = Counter(Halt(halt).name.lower() for halt in episodes["halt"] if halt)
    yaw_deg = np.degrees(lifts["yaw_error_rad"][np.isfinite(lifts["yaw_error_rad"])])
    return {
        "episodes": len(episodes),
        "lifted": len(lifts),
        "interval_95": wilson_interval(len(lifts), len(episodes)),
        "halts": causes.total(),
        "halt_causes": dict(causes),
        "saw_no_object": int(episodes["saw_no_object"].sum()),
        "unstable": int(episodes["unstable"].sum()),
        "lifted_after_a_miss": int((lifts["grips"] > 1).sum()),
        "mean_lift_step": float(lifts["decisions"].mean()) if len(lifts) else None,
        "median_yaw_error_deg": float(np.median(yaw_deg)) if len(yaw_deg) else None,
    }
