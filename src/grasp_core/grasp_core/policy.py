"""A policy folder: `policy.json` and safetensors weights. It holds no pickle."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors.torch import save
from torch import Tensor

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.files.checksums import checksum, read_tensors
from grasp_core.files.folders import replacing
from grasp_core.network import Choice, make_network
from grasp_core.picking import Picker
from grasp_core.policy_card import (
    CARD_FILE,
    WEIGHTS_FILE,
    PolicyCard,
    find_policy,
    keep_models,
    load_card,
)
from grasp_core.sensors.observation import Observation

_GENERATOR = "generator."  # before the names of its weights
_PLANNER_CLASS = "grasp_policy.picker.planner:Planner"
_GENERATOR_CLASS = "grasp_policy.networks.generator:Generator"


class Policy:
    """A card, a network, and perhaps an image generator in front of it."""

    def __init__(self, card: PolicyCard) -> None:
        """An untrained policy."""
        self.card, self._cell, self._device = card, card.cell, torch.device("cpu")
        self.network = make_network(card).eval()
        self.generator: Any = None
        if card.generator:
            self.generator = resolve_name(_GENERATOR_CLASS)(card.generator.channels)

    def to(self, device: torch.device) -> Self:
        """Compute there from now on. Arrays still come and go through the host."""
        self._device = device
        for module in filter(None, (self.network, self.generator)):
            module.to(device)
        return self

    def in_cell(self, cell: Cell) -> Self:
        """The same weights, acting within that cell's limits. `card.require_fit` checks a cell."""
        other = copy(self)
        other._cell, other.card = cell, self.card.for_cell(cell)
        for made in ("picker", "planner"):
            other.__dict__.pop(made, None)
        return other

    def tensor(self, values: ArrayLike | Tensor) -> Tensor:
        """On the policy's device."""
        return torch.as_tensor(values, device=self._device)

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
        keep_models(self.card.cell, folder)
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
        if self.card.is_picker:
            raise GraspError(
                "this policy plans whole grasps from depth, and takes no steps in an environment; "
                "the shipped policy bin-maps does"
            )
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
        images, states = self._checked(observation)
        distribution = self.network.action_distribution(self.look(images), self.tensor(states))
        if not distribution:
            raise GraspError("only a PPO policy can sample its actions")
        actions = rng.normal(*(each.cpu().numpy() for each in distribution)).clip(-1, 1)
        return Choice(actions, np.zeros(len(actions), bool))

    @torch.no_grad()
    def look(self, images: Pixels | Tensor) -> Tensor:
        """`network_image` on the policy's device, from images on any."""
        return self.network_image(self.tensor(images))

    @torch.inference_mode()
    def choose(self, looked: Tensor, state: Floats) -> Choice:
        first, second = self.network.outputs(looked, self.tensor(state))
        return self.network.to_choice(
            (first.cpu().numpy(), second.cpu().numpy()), state, self._cell
        )

    @torch.inference_mode()
    def object_position(self, observation: Observation) -> Floats | None:
        """Where the network takes the objects to be, (n, 3) in the base frame (m), if it says."""
        images, states = self._checked(observation)
        return self.network.object_position(self.look(images), self.tensor(states), self._cell)

    def network_image(self, image: Tensor) -> Tensor:
        """What the network gets of images; a generated one comes before its source."""
        if self.generator and len(image):
            generated = self.generator.canonical_pixels(image)
            return torch.cat([generated, image], -1)[..., : self.card.channels]
        return image[..., 3:] if self.card.view.sensor == "depth" else image

    @cached_property
    def picker(self) -> Picker:
        return Picker.for_policy(self.card, self._cell)

    @cached_property
    def planner(self) -> Any:
        """`planner_for` the cell that it is in."""
        return self.planner_for(self._cell)

    def planner_for(self, cell: Cell) -> Any:
        """A picker's `grasp_policy.picker.planner.Planner`, for that cell's gripper and limits."""
        return resolve_name(_PLANNER_CLASS).for_cell(cell, self.rank)

    @torch.inference_mode()
    def rank(self, patches: Pixels, features: Floats) -> tuple[Floats, Floats]:
        """A picker's log-odds of a lift and of a halt, for some grasps."""
        lifts, halts = self.network.outputs(self.tensor(patches), self.tensor(features))
        return lifts.cpu().numpy(), halts.cpu().numpy()
