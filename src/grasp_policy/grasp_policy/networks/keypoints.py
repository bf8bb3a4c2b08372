"""The `keypoints` network: find the object and the gripper, then act on what was found."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.network import Network
from grasp_core.policy_card import PolicyCard
from grasp_core.sensors.observation import CLOSING, STATE_NAMES
from grasp_policy.networks.layers import bounded, convolution, perceptron
from grasp_policy.networks.precision import mixed_precision

#: On the object and on the grip point.
KEYPOINTS = 2
#: The estimate is the object's offset from the grip point, in the base frame and this unit...
OFFSET_UNIT_M = 0.03
#: ...then the cosine and sine of four times the turn that would square up to it.
ESTIMATE_SIZE = 5
_GLIMPSED = 96
_RISE_M = 0.003  # a decision, while no object is in sight: it may be behind the gripper
BELIEF_SIZE = ESTIMATE_SIZE + 2 + len(STATE_NAMES)


class Prediction(NamedTuple):
    """All that `KeypointNetwork` computes for a batch of n observations."""

    action: Tensor  # (n, axes + 1); the last value is the logit of closing
    estimate: Tensor  # (n, ESTIMATE_SIZE)
    keypoints: Tensor  # (n, KEYPOINTS, 2), right and down, -1 to 1 across the image
    heat: Tensor  # (n, KEYPOINTS, rows, columns), log probabilities
    belief: Tensor  # (n, BELIEF_SIZE), all that the action depends on
    presence: Tensor  # (n,), the logit of an object being in sight


class _Glimpse(nn.Module):
    """Looks at the pixels around a keypoint, and corrects it."""

    _grid: Tensor

    def __init__(self, side: int, image_size: int, channels: int) -> None:
        super().__init__()
        self.look = nn.Sequential(
            *convolution(channels, 24, size=4, stride=2, padding=1),
            *convolution(24, 32, size=4, stride=2, padding=1),
            nn.Flatten(),
            nn.Linear(32 * (side // 4) ** 2, _GLIMPSED),
            nn.BatchNorm1d(_GLIMPSED),
            nn.ReLU(),
        )
        self.correct = nn.Linear(_GLIMPSED, 2)
        self._pixel = 2 / image_size
        steps = (torch.arange(side) - (side - 1) / 2) * self._pixel
        grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
        self.register_buffer("_grid", grid, persistent=False)

    def forward(self, pixels: Tensor, keypoint: Tensor) -> tuple[Tensor, Tensor]:
        """What is there, (n, _GLIMPSED), and the corrected keypoint, (n, 2)."""
        grid = keypoint[:, None, None].detach() + self._grid
        glimpse = nn.functional.grid_sample(pixels, grid, align_corners=False)
        with mixed_precision(glimpse):
            seen = self.look(glimpse).float()
        return seen, keypoint.detach() + self._pixel * self.correct(seen)


class KeypointNetwork(Network):
    """Finds the cube and the gripper in the image, and acts on the offset between them.

    Keypoints come from a coarse grid; full-resolution glimpses refine them and give the yaw.

    The gripper is found in the image too, so that a camera off its calibration misleads less.
    """

    state_mean: Tensor
    state_scale: Tensor
    _rise: Tensor

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        shape, image_size, channels = card.network, card.view.size, card.channels
        width, hidden, state = shape.channels, shape.hidden, len(STATE_NAMES)
        layers = convolution(channels, width, size=4, stride=4, padding=0)
        for _ in range(shape.context_layers):
            layers += convolution(width, width, size=3, stride=1, padding=1)
        self.trunk = nn.Sequential(*layers)
        self.heat = nn.Conv2d(width, KEYPOINTS, 1)
        # The joints say roughly where the gripper is, and where an object can be.
        self.expect = perceptron(state, 64, KEYPOINTS * (image_size // 4) ** 2)
        self.at_object = _Glimpse(shape.glimpse, image_size, channels)
        self.at_gripper = _Glimpse(shape.gripper_glimpse, image_size, channels)
        self.cube_yaw = nn.Linear(_GLIMPSED, 2)
        seen = 2 + KEYPOINTS * (2 + _GLIMPSED)
        self.locate = perceptron(seen + state, hidden, 3)
        self.presence = perceptron(width + _GLIMPSED + 2, 32, 1) if shape.presence else None
        self.shortcut = nn.Linear(2 * KEYPOINTS + 3, 3)
        self.decide = perceptron(BELIEF_SIZE, hidden, card.action.size)
        self._squash = card.squash
        rise = card.action.encode(np.array([[0, 0, _RISE_M, 0, 0, 0]]), np.zeros(1, bool))
        self.register_buffer("_rise", torch.from_numpy(rise), persistent=False)
        self.register_buffer("state_mean", torch.zeros(state))
        self.register_buffer("state_scale", torch.ones(state))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, image: Tensor, state: Tensor) -> Prediction:
        """`image` is (n, size, size, channels) uint8, and `state` (n, 12) as `observe` gives it."""
        pixels = image.permute(0, 3, 1, 2).float().mul_(1 / 64).sub_(2)
        scaled = (state - self.state_mean) / self.state_scale
        with mixed_precision(pixels):
            features = self.trunk(pixels).float()
        logits = self.heat(features)
        scores = logits.flatten(2) + self.expect(scaled).unflatten(1, (KEYPOINTS, -1))
        heat = scores.log_softmax(dim=2)
        weights = heat.exp()
        rough = weights @ cell_centres(logits.shape[-1], logits.device)
        closeup, on_object = self.at_object(pixels, rough[:, 0])
        fingers, on_gripper = self.at_gripper(pixels, rough[:, 1])
        keypoints = torch.stack([on_object, on_gripper], 1)

        apart = 8 * (on_object - on_gripper)
        seen = torch.cat([3 * keypoints.flatten(1), apart, closeup, fingers, scaled], 1)
        plain = torch.cat([8 * keypoints.flatten(1), 3 * scaled[:, :3]], 1)
        offset = self.locate(seen) + self.shortcut(plain)

        # The image tells the cube's yaw and the joints the gripper's; as complex numbers on the
        # unit circle they subtract by multiplying.
        twice = _times(undo := _undo_heading(state), undo)
        estimate = torch.cat([offset, _times(self.cube_yaw(closeup), _times(twice, twice))], 1)
        belief = self.believe(estimate.detach(), state)
        presence = torch.ones_like(belief[:, 0])
        if self.presence:
            pooled = (weights[:, :1] @ features.flatten(2).transpose(1, 2))[:, 0]
            peaks = torch.stack([each[:, 0].amax(dim=1) / 4 for each in (scores, heat)], 1)
            presence = self.presence(torch.cat([pooled, closeup, peaks], 1))[:, 0]
        found = estimate, keypoints, heat.view_as(logits), belief, presence
        return Prediction(self.decide(belief), *found)

    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """With open fingers and no object in sight, the action is to rise slowly."""
        predicted = self(image, state)
        no_object = (predicted.presence < 0) & (state[:, CLOSING] == 0)
        actions = bounded(predicted.action, self._squash)
        return torch.where(no_object[:, None], self._rise, actions), no_object

    def object_position(self, image: Tensor, state: Tensor, cell: Cell) -> Floats:
        offset_m = OFFSET_UNIT_M * self(image, state).estimate[:, :3]
        return np.asarray((state[:, :3] + offset_m).cpu().numpy(), float)

    def believe(self, estimate: Tensor, state: Tensor) -> Tensor:
        """The inputs of `decide`, (n, BELIEF_SIZE)."""
        in_gripper = _times(estimate[:, :2], _undo_heading(state))
        off_centre = 2 * (2 * in_gripper).abs().tanh()
        scaled = (state - self.state_mean) / self.state_scale
        return torch.cat([2 * estimate[:, :3].asinh(), estimate[:, 3:], off_centre, scaled], 1)


def _undo_heading(state: Tensor) -> Tensor:
    return state[:, 3:5].flip(1)


def _times(a: Tensor, b: Tensor) -> Tensor:
    """The product of complex numbers, (n, 2); ONNX has no type for them."""
    return a[:, :1] * b + a[:, 1:] * torch.stack([-b[:, 1], b[:, 0]], 1)


def cell_centres(side: int, device: torch.device) -> Tensor:
    """Right and down, from -1 to 1, of each cell of a square grid, (side², 2)."""
    steps = (torch.arange(side, device=device) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).view(-1, 2)


NETWORK = KeypointNetwork
