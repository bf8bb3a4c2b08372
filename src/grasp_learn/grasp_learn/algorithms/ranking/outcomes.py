"""Grasps with what came of them, and the fit of a ranking to those."""

import numpy as np
import torch
from scipy.special import expit
from torch.nn.functional import binary_cross_entropy_with_logits

from grasp_core.arrays import Records
from grasp_core.network import Network
from grasp_learn.common.settings import SupervisedSettings
from grasp_policy.picker.features import FEATURES, PATCH_SHAPE

_NEAR_HALT, _SOFTNESS = 0.7, 0.1  # shares of the force that stops the arm
_DECAY = 0.05


def outcome_type(features: int) -> np.dtype[np.void]:
    """`force_n` is the largest net force on the robot; it is NaN where that cannot be measured."""
    return np.dtype(
        [
            ("patch", "u1", PATCH_SHAPE),
            ("features", "f4", features),
            ("lifted", bool),
            ("halted", bool),
            ("force_n", "f4"),
            ("periods", "i4"),  # that the attempt took
        ]
    )


OUTCOME = outcome_type(len(FEATURES))


def with_all_features(stored: Records) -> Records:
    """As records of `OUTCOME`. Features that they were stored without are 0."""
    outcomes = np.zeros(len(stored), OUTCOME)
    for name in OUTCOME.fields or ():
        shared = tuple(map(slice, np.minimum(stored[name].shape, outcomes[name].shape)))
        outcomes[name][shared] = stored[name][shared]
    return outcomes


def fit_ranking(
    network: Network, outcomes: Records, halt_n: float, settings: SupervisedSettings
) -> dict[str, float]:
    """Go through the outcomes `settings.replay` times. Returns the last losses.

    Halts are rare, so a force that comes near to one counts as a share of one.
    """
    device = next(network.parameters()).device
    near = expit((np.nan_to_num(outcomes["force_n"]) / halt_n - _NEAR_HALT) / _SOFTNESS)
    truths = np.column_stack([outcomes["lifted"], np.maximum(outcomes["halted"], near)])
    patches, features, targets = (
        torch.as_tensor(np.ascontiguousarray(each), device=device)
        for each in (outcomes["patch"], outcomes["features"], truths.astype(np.float32))
    )
    steps = max(round(settings.replay * len(outcomes) / settings.batch), 4)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings.learning_rate, steps)
    network.train()
    for _ in range(steps):
        rows = torch.randint(len(outcomes), (settings.batch,))
        logits = torch.stack(network.outputs(patches[rows], features[rows]), dim=1)
        losses = binary_cross_entropy_with_logits(logits, targets[rows], reduction="none").mean(0)
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
        schedule.step()
    network.eval()
    return {"loss/lift": losses[0].item(), "loss/halt": losses[1].item()}
