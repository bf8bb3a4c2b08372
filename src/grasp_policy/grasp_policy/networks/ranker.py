"""Ranks the picker's grasps: a small network that corrects the geometric ranking."""

import torch
from torch import Tensor, nn

from grasp_core.network import Network
from grasp_core.policy_card import PolicyCard
from grasp_policy.picker.features import (
    FEATURES,
    GEOMETRIC_BIAS,
    GEOMETRIC_WEIGHTS,
    PATCH_SHAPE,
    PATCH_ZERO,
)

_HALT_LOGIT = -5.0  # before training
_FAST_RISE_LOGITS = 0.0, -1.6
_FINE_MM = 6.0


class Ranker(Network):
    """Its image is a patch of surface around each grasp, and its state that grasp's features.

    Untrained, it gives the geometric ranking.
    """

    output_names = "lift", "halt"
    geometric: Tensor

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        channels, hidden = card.network.channels, card.network.hidden
        self.trunk = nn.Sequential(
            *(nn.Conv2d(2, channels, 4, 2, 1), nn.SiLU()),
            *(nn.Conv2d(channels, channels, 4, 2, 1), nn.SiLU()),
            *(nn.Flatten(), nn.Dropout(0.2)),
            nn.Linear(channels * PATCH_SHAPE[0] * PATCH_SHAPE[1] // 16, hidden // 2),
        )
        last = nn.Linear(hidden, 2)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.head = nn.Sequential(
            *(nn.Linear(hidden // 2 + len(GEOMETRIC_WEIGHTS), hidden), nn.SiLU()),
            *(nn.Linear(hidden, hidden), nn.SiLU(), last),
        )
        self.register_buffer("geometric", torch.tensor([*GEOMETRIC_WEIGHTS.values()]))
        self.register_load_state_dict_pre_hook(_fit_features)  # type: ignore[no-untyped-call]

    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds of a lift and of a halt, each (n,)."""
        over_mm = image.float() - PATCH_ZERO
        planes = torch.stack([over_mm / 32, (over_mm / _FINE_MM).tanh()], dim=1)
        if self.training:  # the gripper is the same in a mirror
            for axis in (2, 3):
                mirrored = torch.rand(len(planes), 1, 1, 1, device=planes.device) < 0.5
                planes = torch.where(mirrored, planes.flip(axis), planes)
        seen = self.trunk(planes)
        lift, halt = self.head(torch.cat([seen, state], dim=1)).unbind(dim=1)
        lift = lift + state @ self.geometric + GEOMETRIC_BIAS
        return lift, halt + _HALT_LOGIT


def _fit_features(ranker: Ranker, stored: dict[str, Tensor], *_: object) -> None:
    """For features that stored weights lack, the ranking is the geometric one.

    Two more were for a choice of rises. They become constants, those of the fast rise.
    """
    if not (stored.keys() >= {"geometric", "head.0.weight"} and stored["geometric"].ndim == 1):
        return
    own, more = stored["geometric"], len(FEATURES) - len(stored["geometric"])
    if more == -2:
        stored["head.0.bias"] = stored["head.0.bias"] + stored["head.0.weight"][:, -2]
        stored["head.4.bias"] = stored["head.4.bias"] + own.new_tensor(_FAST_RISE_LOGITS)
    stored["geometric"] = torch.cat([own[: len(FEATURES)], ranker.geometric[len(own) :].to(own)])
    stored["head.0.weight"] = nn.functional.pad(stored["head.0.weight"], (0, more))


NETWORK = Ranker
