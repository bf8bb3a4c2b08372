"""Labels for real images, from what the arm itself did: where it gripped, and what came of it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import Cell
from grasp_core.picking import AT_M, Picker
from grasp_core.policy_card import PolicyCard
from grasp_core.robot.kinematics import heading
from grasp_core.sensors.observation import CLOSING, project, state_poses
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid, with_extrinsic_error
from grasp_learn.common.buffer import Samples
from grasp_learn.finetune.attempts import Attempt
from grasp_policy.networks.keypoints import OFFSET_UNIT_M, Prediction, cell_centres
from grasp_policy.networks.top_view import TopView, extrinsic_loss

_GRIPPER_REACH_M = 0.065  # sideways from the grip point
_SHOVE_M = 0.02  # of sideways travel beside the cube, after which it may have been moved
_NEAR = 0.1  # of half the image: how well a cube's place in it is known
_LOOKS = 4
_LIFTED = 0.9  # the grip that a lift stands for


def beside_cube(attempt: Attempt, cell: Cell) -> Bools:
    """At which decisions the fingers could have touched a cube at the attempt's place."""
    assert attempt.place
    size_m, states = cell.object.size_m, attempt.states
    low = states[:, 2] < cell.table.height_m + size_m + 0.01
    near = np.linalg.norm(states[:, :2] - attempt.place[:2], axis=1) < _GRIPPER_REACH_M + size_m / 2
    return np.asarray(low & near)


def cube_labels(attempt: Attempt, card: PolicyCard) -> Samples | None:
    """The decisions before the cube can have moved, with where it lay from the gripper."""
    cell, states, poses = card.cell, attempt.states, state_poses(attempt.states)
    closing = states[:, CLOSING] > 0
    if not attempt.place and attempt.lifted and (np.diff(closing.astype(int)) > 0).sum() == 1:
        gripped = poses[closing.argmax()]  # a single grip that held says where it lay, too
        attempt = attempt._replace(place=(gripped[0, 3], gripped[1, 3], float(heading(gripped))))
    if not attempt.place or not len(states):
        return None
    beside = beside_cube(attempt, cell)
    steps_m = np.linalg.norm(np.diff(states[:, :2], axis=0, prepend=states[:1, :2]), axis=1)
    still = ((beside * steps_m).cumsum() < _SHOVE_M) & ((beside & closing).cumsum() < 2)
    centre = np.array([*attempt.place[:2], cell.table.height_m + cell.object.size_m / 2])
    offsets, turns = centre - states[:, :3], 4 * (attempt.place[2] - heading(poses))
    camera = cell.camera.to_base, card.view.lens(cell.camera)
    apart = 2 * (project(centre, *camera) - project(states[:, :3], *camera)) / card.view.size
    estimate = np.column_stack([offsets / OFFSET_UNIT_M, np.cos(turns), np.sin(turns)])
    labels = {"estimate": estimate.astype(np.float32), "apart": apart.astype(np.float32)}
    samples = labels | {"image": attempt.images, "state": states}
    return {name: values[still] for name, values in samples.items()}


def cube_losses(predicted: Prediction, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
    """The camera may be off, so the cube is looked for from where the gripper is seen."""
    expected = predicted.keypoints[:, 1].detach() + wanted["apart"]
    cells = cell_centres(predicted.heat.shape[-1], expected.device)
    nearness = -(cells - expected[:, None]).square().sum(dim=-1) / (2 * _NEAR**2)
    found, true = predicted.estimate, wanted["estimate"]
    return {
        "heat": -0.5 * (predicted.heat[:, 0].flatten(1) + nearness).logsumexp(dim=1).mean(),
        "offset": 2 * functional.smooth_l1_loss(found[:, :3], true[:, :3], beta=0.2),
        "yaw": functional.mse_loss(found[:, 3:], true[:, 3:]),
        "presence": functional.softplus(-predicted.presence).mean(),
    }


def grasp_labels(attempt: Attempt, card: PolicyCard, picker: Picker) -> Samples | None:
    """Each image from above, with the grasp that followed it and how that ended."""
    poses, (changes, closes) = state_poses(attempt.states), card.action.decode(attempt.actions)
    hovering = poses[:, 2, 3] > picker.hover_m - AT_M
    descents = np.flatnonzero(hovering & (poses[:, 2, 3] + changes[:, 2] < picker.hover_m - 0.02))
    frames = np.flatnonzero(hovering & (attempt.states[:, CLOSING] == 0))
    frames = frames[frames <= descents.max(initial=-1)]
    if not len(frames):
        return None
    descent = descents[np.searchsorted(descents, frames)]
    last = descent == descents[-1]
    # Only a fault on the way down or while closing is the grasp's.
    halted = last & (attempt.outcome == "fault") & (len(closes) - descent <= 2)
    places_m = picker.grid.cell.object.from_centre(poses[descent, :2, 3] + changes[descent, :2])
    headings = heading(poses[descent]) + changes[descent, 5] - picker.grid.yaw_rad
    return {
        "image": attempt.images[frames],
        "place_m": places_m.astype(np.float32),
        "angle": np.rint(headings * ANGLES / np.pi).astype(int) % ANGLES,
        "result": np.column_stack([_LIFTED * (last & attempt.lifted), halted]).astype(np.float32),
    }


@torch.no_grad()
def refined_extrinsic_errors(network: TopView, images: Tensor) -> Floats:
    """A large error is underestimated. Undoing what was found and looking again closes in."""
    extrinsic_errors = np.zeros((len(images), 2, 3), np.float32)
    for _ in range(_LOOKS):
        extrinsic_errors += network(network.lay_flat(images, extrinsic_errors))[1].cpu().numpy()
    return extrinsic_errors


def grasp_losses(
    found: tuple[Tensor, Tensor], wanted: dict[str, Tensor], grid: TrayGrid
) -> dict[str, Tensor]:
    (maps, extrinsic_error), place_m, true = found, wanted["place_m"], wanted["drift"]
    rows = torch.arange(len(maps))
    seen_m = with_extrinsic_error(place_m[:, None], true)
    at = (seen_m / maps.new_tensor(grid.half_m)).flip(-1)[:, None]
    tried = maps.unflatten(1, (2, ANGLES))[rows, :, wanted["angle"]]
    logits = functional.grid_sample(tried, at, align_corners=False).flatten(1)
    return {
        "grasp": 0.2 * functional.binary_cross_entropy_with_logits(logits, wanted["result"]),
        "drift": extrinsic_loss(extrinsic_error, wanted["drift"]),
    }
