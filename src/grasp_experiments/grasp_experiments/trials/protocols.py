"""Where the cube goes in each episode of a trial."""

from itertools import product
from typing import Literal

import numpy as np

from grasp_core.cell import TASKS, Cell

Protocol = Literal["random", "grid", "clear"]
GRID_EPISODES = 20


def require_protocol(cell: Cell, protocol: Protocol) -> None:
    if protocol not in cell.task.protocols:
        task = next(each for each in TASKS.values() if protocol in each.protocols)
        cell.require_task(task.name, f"the {protocol} protocol")


def placement(
    cell: Cell, protocol: Protocol, seed: int, episode: int
) -> tuple[float, float, float]:
    """x and y (m) and yaw (rad) for an episode, counted from 0.

    The grid is the published one: 3×3 places, each square-on and turned 45°, then the centre's
    two again. In the default cell they are 60, 65 and 70 cm ahead and -10, 0 and 10 cm sideways.
    """
    if protocol == "grid":
        places = list(product((-1, 0, 1), (-2 / 3, 0, 2 / 3), (0, 1)))
        ahead, sideways, turn = [*places, (0, 0, 0), (0, 0, 1)][episode % GRID_EPISODES]
    else:
        ahead, sideways, turn = np.random.default_rng([seed, episode, 4]).uniform(-1, 1, 3)
    x, y = cell.object.in_area(np.array([[ahead, sideways]]))[0].tolist()
    return x, y, float(np.radians(cell.object.area_yaw_deg + 45 * turn))
