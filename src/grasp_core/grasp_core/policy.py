"""A policy folder: `policy.json` and safetensors weights. It holds no pickle."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.folders import replacing
from grasp_core.network import Network
from grasp_core.observation import Observation
from grasp_core.policy_card import CARD_FILE, WEIGHTS_FILE, PolicyCard, find_policy, load_card
from grasp_core.published_network import PublishedNetwork


class Policy:
    def __init__(self, card: PolicyCard) -> None:
        """An untrained policy."""
        self.card = card
        self.network = (
            PublishedNetwork(card.view.size, card.observe, card.action.size)
            if card.network.kind == "published"
            else Network(card.network, card.view.size, card.action.size)
        )
        self.network.eval()

    @classmethod
    def load(cls, policy: str | Path) -> Self:
        """A shipped policy by name, or a folder."""
        loaded, path = cls(load_card(policy)), find_policy(policy) / WEIGHTS_FILE
        try:
            weights = load_file(path)
            loaded.network.load_state_dict(weights)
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
        weights = {name: tensor.contiguous() for name, tensor in self.network.state_dict().items()}
        with replacing(folder / WEIGHTS_FILE) as file:
            file.write(save(weights))
        with replacing(folder / CARD_FILE) as file:
            file.write(self.card.model_dump_json(indent=1).encode() + b"\n")

    @torch.inference_mode()
    def act(self, observation: Observation) -> Floats:
        """Actions, (n, axes + 1), in [-1, 1]. The same observation gives the same action."""
        inputs = torch.from_numpy(observation["image"]), torch.from_numpy(observation["state"])
        actions = self.network.act(*inputs)
        return (actions.tanh() if self.card.squash else actions.clamp(-1, 1)).numpy()
