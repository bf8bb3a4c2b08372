"""Scores a policy against one error of the real cell at a time, up to and past where it breaks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_core.robot.kinematics import displace
from grasp_core.tasks.success import wilson_interval
from grasp_learn.evaluation.evaluate import evaluate
from grasp_sim.randomization.looks import Look, load_look

# Corners of a tetrahedron, so that an error of a given size is tried evenly in all directions.
_DIRECTIONS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)
#: From the true cell, a look and a size of the error, to the worlds that have it.
Change = Callable[[Cell, Look, float], list[tuple[Cell, Look]]]


class Error(NamedTuple):
    """One way in which a real cell may differ from its file."""

    label: str
    values: tuple[float, ...]
    change: Change


def _with(cell: Cell, group: str, **values: Any) -> Cell:
    return cell.model_copy(update={group: getattr(cell, group).model_copy(update=values)})


def _camera_off(cell: Cell, look: Look, move_m: float, turn_rad: float) -> list[tuple[Cell, Look]]:
    poses = (
        displace(cell.camera.to_base, np.append(move_m * way, turn_rad * way))
        for way in _DIRECTIONS
    )
    return [
        (
            _with(
                cell, "camera", position_m=(*pose[:3, 3],), rotation=(*map(tuple, pose[:3, :3]),)
            ),
            look,
        )
        for pose in poses
    ]


ERRORS = {
    "camera_position": Error(
        "Camera moved (mm)",
        (0, 15, 30, 50, 80, 120, 300),
        lambda cell, look, mm: _camera_off(cell, look, mm / 1000, 0.0),
    ),
    "camera_rotation": Error(
        "Camera turned (°)",
        (0, 1, 2, 3, 5, 8),
        lambda cell, look, degrees: _camera_off(cell, look, 0.0, np.radians(degrees)),
    ),
    "delay": Error(
        "Age of the image (ms)",
        (100, 200, 300, 450, 600, 1000),
        lambda cell, look, ms: [(cell, look.model_copy(update={"camera_delay_s": ms / 1000}))],
    ),
    "light": Error(
        "Brightness (stops)",
        (-5, -4, -3, -2, 0, 1, 2, 3),
        lambda cell, look, stops: [(cell, look.model_copy(update={"gain": (2.0**stops,) * 3}))],
    ),
    "tool_length": Error(
        "Tool longer than stated (mm)",
        (-30, -20, -10, 0, 6, 15, 20, 30),
        lambda cell, look, mm: [
            (_with(cell, "tool", adapter_m=cell.tool.adapter_m + mm / 1000), look)
        ],
    ),
    "object_size": Error(
        "Cube's size (% of stated)",
        (40, 60, 80, 100, 133, 160, 190),
        lambda cell, look, share: [
            (_with(cell, "object", size_m=cell.object.size_m * share / 100), look)
        ],
    ),
}


def errors_of(policy: Policy) -> list[str]:
    """Those that bear on a policy: a settled arm waits for its image, and a tray has no cube."""
    card = policy.card
    idle = {
        "delay": card.action.step_mode == "settle",
        "object_size": not card.cell.task.places_object,
    }
    return [name for name in ERRORS if not idle.get(name)]


def sweep_error(
    policy: Policy,
    name: str,
    episodes: int,
    seed: int,
    cell: Cell,
    stated: Cell,
    looks: Sequence[str],
    **options: Any,
) -> Iterator[dict[str, Any]]:
    """The counts at each size of one error, which the cell file `stated` does not know of."""
    for value in ERRORS[name].values:
        worlds = [
            world for look in looks for world in ERRORS[name].change(cell, load_look(look), value)
        ]
        counts = {"episodes": 0, "lifted": 0, "halts": 0}
        for index, (actual, look) in enumerate(worlds[:episodes]):
            share = len(range(index, episodes, len(worlds)))
            score = evaluate(
                policy, share, seed + index, cell=actual, stated=stated, looks=[look], **options
            )
            counts = {key: count + score[key] for key, count in counts.items()}
        yield {"value": value, **counts, "interval_95": wilson_interval(counts["lifted"], episodes)}
