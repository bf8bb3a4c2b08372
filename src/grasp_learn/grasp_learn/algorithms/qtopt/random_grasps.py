"""Blind grasps in a tray: the baseline, and how QT-Opt starts to explore."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.picking import AT_M, Grasps, Picker
from grasp_core.robot.kinematics import heading
from grasp_core.sensors.observation import Observation, state_poses

_EDGE_M = 0.02


def grasp_at_random(picker: Picker, rng: np.random.Generator, observation: Observation) -> Floats:
    """Go to a random place and heading, descend, close and rise; after a miss, try another."""
    state = observation["state"]
    poses, count = state_poses(state), len(state)
    there = np.abs(poses[:, 2, 3] - picker.hover_m) < AT_M
    places_m = picker.grid.cell.object.in_area(rng.uniform(-1, 1, (count, 2)), -_EDGE_M)
    grasps = Grasps(
        np.where(there[:, None], poses[:, :2, 3], places_m),
        np.where(there, heading(poses), rng.uniform(0, np.pi, count)),
        np.ones(count),
    )
    return picker.toward(grasps, state)
