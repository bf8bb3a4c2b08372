"""The policy network: find the object and the gripper, then act on what was found."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from grasp_core.observation import STATE_NAMES
from grasp_core.policy_card import NetworkShape

#: The first two keypoints are trained to lie on the object and on the grip point.
NAMED_KEYPOINTS = 2
#: The estimate is the object's offset from the grip point, in the base frame and this unit...
OFFSET_UNIT_M = 0.03
#: ...then the cosine and sine of four times the turn that would square up to it.
ESTIMATE_SIZE = 5
BELIEF_SIZE = ESTIMATE_SIZE + 2 + len(STATE_NAMES)


class Prediction(NamedTuple):
    action: Tensor  # (n, axes + 1); the last value is the logit of closing
    estimate: Tensor  # (n, ESTIMATE_SIZE)
    keypoints: Tensor  # (n, keypoints, 2), right and down, -1 to 1 across the image
    heat: Tensor  # (n, keypoints, rows, columns), log probabilities
    belief: Tensor  # (n, BELIEF_SIZE), all that the action depends on
    presence: Tensor  # (n,), the logit of an object being in sight


class Network(nn.Module):
    """Keypoints come from a coarse grid; a full-resolution glimpse of the object gives its yaw."""

    state_mean: Tensor
    state_scale: Tensor
    _glimpse_grid: Tensor

    def __init__(
        self, shape: NetworkShape, image_size: int, action_size: int, channels: int = 3
    ) -> None:
        super().__init__()
        width, hidden, state = shape.channels, shape.hidden, len(STATE_NAMES)
        layers = _convolution(channels, width, size=4, stride=4, padding=0)
        for _ in range(shape.context_layers):
            layers += _convolution(width, width, size=3, stride=1, padding=1)
        self.trunk = nn.Sequential(*layers)
        self.heat = nn.Conv2d(width, shape.keypoints, 1)
        self.closeup = nn.Sequential(
            *_convolution(channels, 24, size=4, stride=2, padding=1),
            *_convolution(24, 32, size=4, stride=2, padding=1),
            nn.Flatten(),
            nn.Linear(32 * (shape.glimpse // 4) ** 2, 96),
            nn.BatchNorm1d(96),
            nn.ReLU(),
        )
        self.cube_yaw = nn.Linear(96, 2)
        seen = 2 * shape.keypoints + 2 + NAMED_KEYPOINTS * width + 96
        self.locate = _perceptron(seen + state, hidden, 3)
        self.presence = _perceptron(width + 96 + 1, 32, 1) if shape.presence else None
        self.shortcut = nn.Linear(2 * NAMED_KEYPOINTS + 3, 3)
        self.decide = _perceptron(BELIEF_SIZE, hidden, action_size)
        self.register_buffer("state_mean", torch.zeros(state))
        self.register_buffer("state_scale", torch.ones(state))
        steps = (torch.arange(shape.glimpse) - (shape.glimpse - 1) / 2) * 2 / image_size
        grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
        self.register_buffer("_glimpse_grid", grid, persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, image: Tensor, state: Tensor) -> Prediction:
        """`image` is (n, size, size, channels) uint8, and `state` (n, 12) as `observe` gives it."""
        pixels = image.permute(0, 3, 1, 2).float().mul_(1 / 64).sub_(2)
        features = self.trunk(pixels)
        logits = self.heat(features)
        heat = logits.flatten(2).log_softmax(dim=2)
        weights = heat.exp()
        keypoints = weights @ cell_centres(logits.shape[-1], logits.device)
        pooled = weights[:, :NAMED_KEYPOINTS] @ features.flatten(2).transpose(1, 2)
        grid = keypoints[:, :1, None].detach() + self._glimpse_grid
        closeup = self.closeup(nn.functional.grid_sample(pixels, grid, align_corners=False))

        scaled = (state - self.state_mean) / self.state_scale
        apart = 8 * (keypoints[:, 0] - keypoints[:, 1])
        seen = torch.cat([3 * keypoints.flatten(1), apart, pooled.flatten(1), closeup, scaled], 1)
        plain = torch.cat([8 * keypoints[:, :NAMED_KEYPOINTS].flatten(1), 3 * scaled[:, :3]], 1)
        offset = self.locate(seen) + self.shortcut(plain)

        # The image tells the cube's yaw and the joints the gripper's; as complex numbers on the
        # unit circle they subtract by multiplying.
        turn = (
            torch.view_as_complex(self.cube_yaw(closeup)) * _undo_heading(state).square().square()
        )
        estimate = torch.cat([offset, torch.view_as_real(turn)], 1)
        belief = self.believe(estimate.detach(), state)
        presence = torch.ones_like(belief[:, 0])
        if self.presence:
            peak = logits[:, 0].flatten(1).amax(dim=1, keepdim=True) / 4
            presence = self.presence(torch.cat([pooled[:, 0], closeup, peak], 1))[:, 0]
        found = estimate, keypoints, heat.view_as(logits), belief, presence
        return Prediction(self.decide(belief), *found)

    def believe(self, estimate: Tensor, state: Tensor) -> Tensor:
        """The inputs of `decide`, (n, BELIEF_SIZE)."""
        in_gripper = torch.complex(estimate[:, 0], estimate[:, 1]) * _undo_heading(state)
        off_centre = 2 * (2 * torch.view_as_real(in_gripper)).abs().tanh()
        scaled = (state - self.state_mean) / self.state_scale
        return torch.cat([2 * estimate[:, :3].asinh(), estimate[:, 3:], off_centre, scaled], 1)


def _undo_heading(state: Tensor) -> Tensor:
    return torch.complex(state[:, 4], state[:, 3])


def cell_centres(side: int, device: torch.device) -> Tensor:
    """Right and down, from -1 to 1, of each cell of a square grid, (side², 2)."""
    steps = (torch.arange(side, device=device) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).view(-1, 2)


def _convolution(
    inputs: int, outputs: int, size: int, stride: int, padding: int
) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return [layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    sizes = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)
    return nn.Sequential(sizes[0], nn.SiLU(), sizes[1], nn.SiLU(), sizes[2])
