"""The published network: two convolutions, then dense layers that also take the arm's state."""

import torch
from torch import Tensor, nn

from grasp_core.network import Network
from grasp_core.policy_card import PolicyCard
from grasp_core.sensors.observation import STATE_NAMES, Observed
from grasp_policy.networks.layers import bounded
from grasp_policy.networks.precision import mixed_precision

FEATURES = 100
HEAD = (300, 200)
STATE_CLIP = 10.0  # of the normalised state, as Stable-Baselines3 has it
_CPU_CHUNK = 32  # images whose activations stay in the cache; twice as fast as a whole batch


class Encoder(nn.Module):
    """What the actor and the critic share."""

    _columns: Tensor

    def __init__(self, image_size: int, observed: Observed) -> None:
        super().__init__()
        self._size = image_size
        self.register_buffer("_columns", torch.tensor(observed.columns).long(), persistent=False)
        if observed.image:
            side = ((image_size - 8) // 4 + 1 - 4) // 2 + 1
            self.first, self.second = nn.Conv2d(3, 16, 8, 4), nn.Conv2d(16, 32, 4, 2)
            self.dense = nn.Linear(32 * side**2, 256)
        self._sees = observed.image
        self.shared = nn.Linear(256 * observed.image + len(self._columns), FEATURES)

    def forward(self, image: Tensor, state: Tensor) -> Tensor:
        """`image` has size × size × 3 values from 0 to 255 a row; `state` is normalised."""
        inputs = [state.index_select(1, self._columns)]
        if self._sees:
            images = image.view(-1, self._size, self._size, 3).permute(0, 3, 1, 2)
            first, stride = self.first.weight / 255, 4
            if not images.is_cpu:  # cuDNN is slow on three channels
                images, first, stride = _in_blocks(images), _in_blocks(first), 1
            first = first.contiguous(memory_format=torch.channels_last)
            second = self.second.weight.contiguous(memory_format=torch.channels_last)
            maps = []
            with mixed_precision(images) as kind:
                for chunk in images.split(_CPU_CHUNK if images.is_cpu else len(images)):
                    coarse = torch.conv2d(chunk.to(kind), first, self.first.bias, stride).relu_()
                    coarser = torch.conv2d(coarse, second, self.second.bias, 2).relu_()
                    maps.append(coarser.permute(0, 2, 3, 1).flatten(1))
                inputs.insert(0, self.dense(torch.cat(maps)).relu_().float())
        return torch.tanh(self.shared(torch.cat(inputs, dim=1)))


def _in_blocks(maps: Tensor) -> Tensor:
    """Each 4×4 block of (n, 3, size, size) as one pixel of 48 channels."""
    side = maps.shape[2] // 4
    rows = maps.permute(0, 2, 3, 1).reshape(-1, side, 4, side, 12)
    return rows.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


class PublishedNetwork(Network):
    """The actor of the published agents, with their normalisation of the state."""

    state_mean: Tensor
    state_scale: Tensor
    action_spread: Tensor  # PPO's standard deviations

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        self._squash, action_size = card.squash, card.action.size
        self.encoder = Encoder(card.view.size, card.observe)
        layers = nn.Linear(FEATURES, HEAD[0]), nn.Linear(*HEAD), nn.Linear(HEAD[1], action_size)
        self.decide = nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])
        self.register_buffer("state_mean", torch.zeros(len(STATE_NAMES)))
        self.register_buffer("state_scale", torch.ones(len(STATE_NAMES)))
        self.register_buffer("action_spread", torch.zeros(action_size))

    def act(self, image: Tensor, state: Tensor) -> Tensor:
        """The mean action, (n, axes + 1), from what `observe` gives."""
        scaled = ((state - self.state_mean) / self.state_scale).clamp(-STATE_CLIP, STATE_CLIP)
        action: Tensor = self.decide(self.encoder(image, scaled))
        return action

    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        never = torch.zeros_like(state[:, 0], dtype=torch.bool)
        return bounded(self.act(image, state), self._squash), never

    def action_distribution(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor] | None:
        return (self.act(image, state), self.action_spread) if self.action_spread.any() else None


NETWORK = PublishedNetwork
