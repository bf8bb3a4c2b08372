"""Teaches the `keypoints` network where the cube and the gripper are, from simulated truth."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.kinematics import tool_poses
from grasp_core.sensors.observation import observe, project
from grasp_learn.common.settings import SupervisedSettings
from grasp_learn.common.supervised import SupervisedLearner
from grasp_policy.networks.keypoints import OFFSET_UNIT_M, KeypointNetwork, Prediction, cell_centres
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene

# The rough size of each state value's changes, as in STATE_NAMES.
_STATE_SCALE = (0.05, 0.05, 0.02, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.3, 0.5, 0.5)
_CLOSE_M = 0.015
_DOUBT_WEIGHT = 2.0  # reaching for the wrong place costs more than waiting


def perception_learner(
    network: KeypointNetwork, settings: SupervisedSettings, cell: Cell
) -> SupervisedLearner:
    """They fit the network to a buffer of `truth`, and to its actions too if it holds any."""
    half_way = GripperReading(0.75 * cell.robot.gripper.stroke_m, 0.5, 0.5, False)
    at_home = observe(np.empty(0, np.uint8), cell.home[None], half_way, cell.limits())
    network.state_mean[:] = torch.from_numpy(at_home["state"][0])
    network.state_mean[2] = cell.table.height_m + cell.object.size_m
    network.state_scale[:] = torch.tensor(_STATE_SCALE)
    return SupervisedLearner(
        network, settings, lambda b: _losses(network(b["image"], b["state"]), b)
    )


def truth(task: Lift, worlds: Ints) -> dict[str, Floats]:
    """What the network should find in the newest images, as `Prediction` lays it out."""
    offset, turn = task.misalignment(worlds)
    pictured, appearances = task.pictured(worlds), task.cameras.appearances[worlds]
    joints = np.ascontiguousarray(pictured[:, scene.joints(task.cell)])
    grip_points = tool_poses(joints, task.limits.chain)[:, :3, 3]
    points = np.stack([pictured[:, scene.OBJECT_POSITION], grip_points], axis=1)
    lenses = np.tile(task.lens, (len(appearances), 1, 1))
    lenses[..., :2] *= appearances["zoom"][:, None, None]
    pixels = np.nan_to_num(project(points, appearances["camera"][:, None], lenses))
    estimate = np.column_stack([offset / OFFSET_UNIT_M, np.cos(4 * turn), np.sin(4 * turn)])
    return {
        "present": np.ones(len(worlds), np.float32),
        "estimate": estimate.astype(np.float32),
        "keypoints": (2 * pixels / task.view.size - 1).clip(-1, 1).astype(np.float32),
    }


def _losses(predicted: Prediction, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
    """Only the presence counts where the table is empty.

    A cube that the network misplaces counts as absent too, so it learns when to decline.
    """
    side, points, estimate = predicted.heat.shape[-1], wanted["keypoints"], wanted["estimate"]
    # Bilinear weights on the cells around each true keypoint, whose mean is that keypoint.
    apart = (cell_centres(side, points.device) - points[:, :, None]).abs()
    weights = (1 - apart * side / 2).clamp(min=0).prod(dim=-1)
    distance = partial(functional.smooth_l1_loss, reduction="none")
    log_loss = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    losses = {
        "heat": -0.2 * (weights * predicted.heat.flatten(2)).sum(2),
        "keypoints": 10 * distance(predicted.keypoints, points, beta=0.01),
        "offset": 2 * distance(predicted.estimate[:, :3], estimate[:, :3], beta=0.1),
        "yaw": (predicted.estimate[:, 3:] - estimate[:, 3:]).square(),
    }
    if (action := wanted.get("action")) is not None:
        close = predicted.action[:, -1:], (action[:, -1:] > 0).float()
        losses["move"] = 2 * distance(predicted.action[:, :-1], action[:, :-1], beta=0.3)
        losses["gripper"] = log_loss(*close)
    shares = wanted["present"] / wanted["present"].sum().clamp(min=1)
    losses = {name: each.flatten(1).mean(dim=1) @ shares for name, each in losses.items()}
    if predicted.presence.requires_grad:
        found = wanted["present"] * _is_close(predicted.estimate.detach(), estimate)
        weights = found + _DOUBT_WEIGHT * (1 - found)
        losses["presence"] = (weights * log_loss(predicted.presence, found)).mean()
    return losses


def _is_close(estimate: Tensor, truth: Tensor) -> Tensor:
    """Whether the estimated place would do, which it may less closely from further away."""
    error, distance = (each[:, :2].norm(dim=1) for each in (estimate - truth, truth))
    return torch.lt(error, _CLOSE_M / OFFSET_UNIT_M + distance / 2)
