"""A policy folder: `policy.json` and safetensors weights. It holds no pickle."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors.torch import save
from torch import Tensor

from grasp_core.arrays import Bools, Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.files.checksums import checksum, read_tensors
from grasp_core.files.folders import replacing
from grasp_core.picking import Picker
from grasp_core.policy_card import CARD_FILE, WEIGHTS_FILE, PolicyCard, find_policy, load_card
from grasp_core.sensors.observation import CLOSING, Observation
from grasp_core.tasks.tray_grid import TrayGrid
from grasp_policy.networks.generator import Generator, as_pixels
from grasp_policy.networks.keypoints import Network
from grasp_policy.networks.published import PublishedNetwork
from grasp_policy.networks.q import QNetwork, as_actions
from grasp_policy.networks.top_view import GraspMaps

_GENERATOR = "generator."  # before the names of its weights
_RISE_M = 0.003  # a decision, while no object is in sight: it may be behind the gripper


class Choice(NamedTuple):
    actions: Floats  # (n, axes + 1), in [-1, 1]
    no_object: Bools


class Policy:
    def __init__(self, card: PolicyCard) -> None:
        """An untrained policy."""
        self.card, self._cell = card, card.cell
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

    def in_cell(self, cell: Cell) -> Self:
        """The same weights, acting within that cell's limits. `card.require_fit` checks a cell."""
        other = copy(self)
        other._cell = cell
        other.__dict__.pop("picker", None)
        return other

    def tensor(self, values: ArrayLike | Tensor) -> Tensor:
        """On the policy's device."""
        return torch.as_tensor(values, device=self._rise.device)

    @classmethod
    def load(cls, policy: str | Path) -> Self:
        """A shipped policy by name, or a folder."""
        loaded, path = cls(load_card(policy)), find_policy(policy) / WEIGHTS_FILE
        weights, _ = read_tensors(path, "restore it from a copy, or train the policy again")
        try:
            loaded.set_weights(weights)
        except RuntimeError:
            raise GraspError(f"{path} does not hold the network that {CARD_FILE} names") from None
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise GraspError(f"{path} holds weights that are not finite numbers")
        return loaded

    def save(self, folder: Path) -> None:
        """Write the folder, or renew one of the same network. Each file is whole at any moment."""
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: each.contiguous() for name, each in self.weights().items()}
        with replacing(folder / WEIGHTS_FILE) as file:
            file.write(save(weights, checksum(weights)))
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
        images, states = self._checked(observation)
        return self.choose(self.look(images), states)

    def _checked(self, observation: Observation) -> tuple[Pixels, Floats]:
        """The images and float32 states of an observation, if it is of the trained kind."""
        view, values = self.card.view, len(self.card.state)
        needs = (
            "the policy does not fit this observation: it takes a dict with a uint8 image of "
            f"shape (n, {view.size}, {view.size}, {view.shape[2]}) and a state of (n, {values})"
        )
        if not (isinstance(observation, Mapping) and {"image", "state"} <= observation.keys()):
            raise GraspError(needs)
        images = np.ascontiguousarray(observation["image"])
        states = np.ascontiguousarray(observation["state"], np.float32)
        images_fit = images.dtype == np.uint8 and images.shape[1:] == view.shape
        if (images_fit or not self.card.observe.image) and states.shape == (len(images), values):
            return images, states
        if (images.shape, states.shape) == (view.shape, (values,)):
            remedy = "give a single observation a leading axis, as in image[None]"
        else:
            remedy = f'it was trained with image_size={view.size} and sensor="{view.sensor}"'
        raise GraspError(
            f"{needs}, and got {images.dtype} {images.shape} and {states.shape}; {remedy}"
        )

    @torch.inference_mode()
    def sample(self, observation: Observation, rng: np.random.Generator) -> Choice:
        """Random actions around the mean, as in PPO's training; for scoring only."""
        network = self.network
        if not isinstance(network, PublishedNetwork) or not network.action_spread.any():
            raise GraspError("only a PPO policy can sample its actions")
        mean = network.act(*map(self.tensor, self._checked(observation)))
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
            maps, extrinsic_error = network(network.lay_flat(image))
            return maps.sigmoid(), extrinsic_error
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
        """On the network's grid, laid over the tray of the cell that the policy acts in."""
        return Picker(TrayGrid(self._cell, TrayGrid(self.card.cell).shape), self.card.action)


def _network(card: PolicyCard) -> Network | PublishedNetwork | GraspMaps | QNetwork:
    shape, view = card.network, card.view
    if shape.kind == "maps":
        return GraspMaps(TrayGrid(card.cell), view, card.channels, shape.channels)
    if shape.kind == "q":
        return QNetwork(shape, TrayGrid(card.cell), view, card.action, card.channels)
    if shape.kind == "published":
        return PublishedNetwork(view.size, card.observe, card.action.size)
    return Network(shape, view.size, card.action.size, card.channels)
