"""`grasp replay`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from grasp_cli.commands import Result
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.recordings import DamagedBagError, find_episodes, read_episode
from grasp_core.policy import Policy

_DIFFERENT_MM, _DIFFERENT_DEG = 1.0, 0.5
_BATCH = 256


def run(arguments: Namespace) -> Result:
    bags, policy = find_episodes(arguments.recording), Policy.load(arguments.policy)
    if policy.card.is_picker:
        raise GraspError("the picker takes no steps to compare; bin-maps does")
    if arguments.cell:
        policy.card.require_fit(cell := load_cell(arguments.cell))
        policy = policy.in_cell(cell)
    episodes, damaged = [], {}
    for bag in bags:
        try:
            episodes.append(_compare(bag, policy))
        except DamagedBagError as error:
            damaged[bag.name] = str(error)
    if not episodes:
        raise GraspError(f"{damaged[bags[0].name]}. No episode is left to replay")
    steps, differing = (
        sum(each["steps"] for each in episodes),
        sum(len(each["differing_steps"]) for each in episodes),
    )
    lines = [
        f"{'episode':14}{'steps':>6}{'move, mm':>10}{'turn, °':>9}{'gripper':>9}  differing steps"
    ]
    lines += [
        f"{each['episode']:14}{each['steps']:6}{each['max_move_mm']:10.1f}{each['max_turn_deg']:9.1f}"
        f"{each['gripper_differs']:9}  {_ranges(each['differing_steps'])}"
        for each in episodes
    ]
    lines.append(
        f"{differing} of {steps} actions differ in the gripper, "
        f"or by over {_DIFFERENT_MM:g} mm or {_DIFFERENT_DEG:g}°."
    )
    lines += [f"Left out: {cause}" for cause in damaged.values()]
    metrics = {
        "episodes": len(episodes),
        "steps": steps,
        "differing": differing,
        "by_episode": episodes,
        "damaged_bags": damaged,
    }
    return Result("\n".join(lines), metrics, exit_code=1 if damaged else 0)


def _compare(bag: Path, policy: Policy) -> dict[str, Any]:
    episode, card = read_episode(bag), policy.card
    if episode.view != card.view:
        raise GraspError(
            f"{bag} was recorded with the view ({episode.view}); the policy needs ({card.view})"
        )
    actions = [np.empty((0, card.action.size), np.float32)]
    for start in range(0, len(episode.states), _BATCH):
        rows = slice(start, start + _BATCH)
        actions.append(policy.act({"image": episode.images[rows], "state": episode.states[rows]}))
    changes, closes = card.action.decode(np.concatenate(actions))
    move_m, turn_rad = np.linalg.norm((changes - episode.changes).reshape(-1, 2, 3), axis=2).T
    grip = closes != episode.closes
    differs = (1000 * move_m > _DIFFERENT_MM) | (np.degrees(turn_rad) > _DIFFERENT_DEG) | grip
    return {
        "episode": bag.name,
        "outcome": episode.outcome,
        "steps": len(changes),
        "max_move_mm": float(1000 * move_m.max(initial=0)),
        "max_turn_deg": float(np.degrees(turn_rad.max(initial=0))),
        "gripper_differs": int(grip.sum()),
        "differing_steps": (np.flatnonzero(differs) + 1).tolist(),
    }


def _ranges(steps: list[int]) -> str:
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1) if steps else []
    return (
        ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs) or "none"
    )
