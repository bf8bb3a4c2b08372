"""A policy folder: `policy.json` and safetensors weights. It holds no pickle."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from grasp_core.arrays import Bools, Floats, Pixels
from grasp_core.errors import GraspError
from grasp_core.folders import replacing
from grasp_core.generator import Generator, as_pixels
from grasp_core.network import Network
from grasp_core.observation import CLOSING, Observation
from grasp_core.picking import Picker
from grasp_core.policy_card import CARD_FILE, WEIGHTS_FILE, PolicyCard, find_policy, load_card
from grasp_core.published_network import PublishedNetwork
from grasp_core.q_network import QNetwork, as_actions
from grasp_core.top_view import GraspMaps
from grasp_core.tray_grid import TrayGrid

_GENERATOR = "generator."  # before the names of its weights
_RISE_M = 0.003  # a decision, while no object is in sight: it may be behind the gripper


class Choice(NamedTuple):
    actions: Floats  # (n, axes + 1), in [-1, 1]
    no_object: Bools


class Policy:
    def __init__(self, card: PolicyCard) -> None:
        """An untrained policy."""
        self.card = card
        self.network = _network(card).eval()
        self.generator = Generator(card.generator.channels) if card.generator else None
        rise = card.action.encode(np.array([[0, 0, _RISE_M, 0, 0, 0]]), np.zeros(1, bool))
        self._rise = torch.from_numpy(rise)

    def to(self, device: torch.device) -> Self:
        """Compute there from now on. Arrays still come and go through the host."""
        self._rise = self._rise.to(device)
        for module in filter(None, (self.network, self.generator)):
            module.to(device)
        return self

    def tensor(self, values: ArrayLike | Tensor) -> Tensor:
        """On the policy's device."""
        return torch.as_tensor(values, device=self._rise.device)

    @classmethod
    def load(cls, policy: str | Path) -> Self:
        """A shipped policy by name, or a folder."""
        loaded, path = cls(load_card(policy)), find_policy(policy) / WEIGHTS_FILE
        try:
            loaded.set_weights(weights := load_file(path))
        except (OSError, SafetensorError) as error:
            raise GraspError(f"{path} is missing or damaged: {error}") from None
        except RuntimeError:
            raise GraspError(f"{path} does not hold the network that {CARD_FILE} names") from None
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise GraspError(f"{path} holds weights that are not finite numbers")
        return loaded

    def save(self, folder: Path) -> None:
        """Write the folder, or renew one of the same network. Each file is whole at any moment."""
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / WEIGHTS_FILE) as file:
            file.write(save({name: each.contiguous() for name, each in self.weights().items()}))
        with replacing(folder / CARD_FILE) as file:
            file.write(self.card.model_dump_json(indent=1).encode() + b"\n")

    def weights(self) -> dict[str, Tensor]:
        generated = self.generator.state_dict(prefix=_GENERATOR) if self.generator else {}
        return {name: each.cpu() for name, each in (self.network.state_dict() | generated).items()}

    def set_weights(self, weights: dict[str, Tensor]) -> None:
        rest = dict(weights)
        if self.generator:
            names = [name for name in rest if name.startswith(_GENERATOR)]
            self.generator.load_state_dict(
                {name.removeprefix(_GENERATOR): rest.pop(name) for name in names}
            )
        self.network.load_state_dict(rest)

    def act(self, observation: Observation) -> Floats:
        """Actions, (n, axes + 1), in [-1, 1]. The same observation gives the same action."""
        return self.decide(observation).actions

    def decide(self, observation: Observation) -> Choice:
        return self.choose(self.look(observation["image"]), observation["state"])

    @torch.inference_mode()
    def sample(self, observation: Observation, rng: np.random.Generator) -> Choice:
        """Random actions around the mean, as in PPO's training; for scoring only."""
        network = self.network
        if not isinstance(network, PublishedNetwork) or not network.action_spread.any():
            raise GraspError("only a PPO policy can sample its actions")
        mean = network.act(*map(self.tensor, (observation["image"], observation["state"])))
        actions = rng.normal(mean.cpu().numpy(), network.action_spread.cpu().numpy()).clip(-1, 1)
        return Choice(actions, np.zeros(len(actions), bool))

    @torch.no_grad()
    def look(self, images: Pixels | Tensor) -> Tensor:
        """`network_image` on the policy's device, from images on any."""
        return self.network_image(self.tensor(images))

    @torch.inference_mode()
    def choose(self, looked: Tensor, state: Floats) -> Choice:
        first, second = (each.cpu().numpy() for each in self.outputs(looked, self.tensor(state)))
        if isinstance(self.network, GraspMaps):
            return Choice(*self.picker.act(first, second, state))
        return Choice(first, second)

    def network_image(self, image: Tensor) -> Tensor:
        """What the network gets of images; a generated one comes before its source."""
        if self.generator and len(image):
            generated = as_pixels(self.generator(image).colour)
            return torch.cat([generated, image], -1)[..., : self.card.channels]
        return image[..., 3:] if self.card.view.sensor == "depth" else image

    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The fields of `Choice`; or of a `maps` network, the chances and drift for `Picker`.

        With open fingers and no cube in sight, the choice is to rise slowly.
        """
        network, no_object = self.network, torch.zeros_like(state[:, 0], dtype=torch.bool)
        if isinstance(network, GraspMaps):
            maps, drift = network(network.lay_flat(image))
            return maps.sigmoid(), drift
        if isinstance(network, QNetwork):
            return as_actions(
                network.choose(network.trunk.lay_flat(image), state), state
            ), no_object
        if isinstance(network, PublishedNetwork):
            wishes = network.act(image, state)
        else:
            predicted = network(image, state)
            wishes, no_object = (
                predicted.action,
                (predicted.presence < 0) & (state[:, CLOSING] == 0),
            )
        actions = wishes.tanh() if self.card.squash else wishes.clamp(-1, 1)
        return torch.where(no_object[:, None], self._rise, actions), no_object

    @cached_property
    def picker(self) -> Picker:
        return Picker(TrayGrid(self.card.cell), self.card.action)


def _network(card: PolicyCard) -> Network | PublishedNetwork | GraspMaps | QNetwork:
    shape, view = card.network, card.view
    if shape.kind == "maps":
        return GraspMaps(TrayGrid(card.cell), view, card.channels, shape.channels)
    if shape.kind == "q":
        return QNetwork(shape, TrayGrid(card.cell), view, card.action, card.channels)
    if shape.kind == "published":
        return PublishedNetwork(view.size, card.observe, card.action.size)
    return Network(shape, view.size, card.action.size, card.channels)
