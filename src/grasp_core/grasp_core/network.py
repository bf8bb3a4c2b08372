"""What a policy needs of its neural network. The networks themselves are in `grasp_policy`."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name
from typing import NamedTuple

from torch import Tensor, nn

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import Cell
from grasp_core.policy_card import PolicyCard


class Choice(NamedTuple):
    """A policy's decisions for a batch of n observations."""

    actions: Floats  # (n, axes + 1), in [-1, 1]
    no_object: Bools  # (n,), whether it sees nothing to pick up


class Network(nn.Module, ABC):
    """A network is built from a `PolicyCard` alone, and only `outputs` is required of it.

    Images are (n, size, size, `card.channels`) uint8, and states (n, 12) as in `STATE_NAMES`.
    """

    #: What the two results of `outputs` are called in an ONNX file.
    output_names = "action", "no_object"

    @abstractmethod
    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """All that is computed in torch, and so exported. By default, the fields of `Choice`."""

    def to_choice(self, outputs: tuple[Floats, Floats], state: Floats, cell: Cell) -> Choice:
        """The decisions that those outputs stand for, in the cell that the arm is in."""
        return Choice(outputs[0], outputs[1].astype(bool))

    def action_distribution(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor] | None:
        """The mean and standard deviation of its actions, if it was trained to sample them."""
        return None

    def object_position(self, image: Tensor, state: Tensor, cell: Cell) -> Floats | None:
        """Where it takes the objects to be, (n, 3) in the base frame (m), if it estimates that."""
        return None


def make_network(card: PolicyCard) -> Network:
    """An untrained `NETWORK` of the module that is named after `card.network.kind`."""
    network: Network = resolve_name(f"grasp_policy.networks.{card.network.kind}:NETWORK")(card)
    return network
