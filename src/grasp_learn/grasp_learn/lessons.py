"""Supervised learning from a buffer, a few updates for each new sample."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from grasp_learn.buffer import Buffer
from grasp_learn.recipe import Sight
from grasp_learn.trainer import Figures, State

Losses = Callable[[dict[str, Tensor]], dict[str, Tensor]]
_WARM_UP_SHARE = 0.03


class Lessons:
    def __init__(self, network: nn.Module, settings: Sight, losses: Losses, buffer: Buffer | None = None) -> None:
        """`losses` gives the named losses of a batch from `buffer`."""
        self._network, self._settings, self._losses, self._owed = network, settings, losses, 0.0
        self._figures: Figures = {}
        self.buffer = Buffer(settings.buffer) if buffer is None else buffer
        self._optimiser = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True
        )

    def learn(self, new_samples: int, done: float, rng: np.random.Generator) -> Figures:
        """Make the updates that so many samples earn, when that share of the run is `done`."""
        settings, network = self._settings, self._network
        self._owed += new_samples * settings.replay / settings.batch
        self._optimiser.param_groups[0]["lr"] = settings.learning_rate * rate_share(done)
        network.train()
        while self._owed >= 1:
            losses = self._losses(self.buffer.draw(settings.batch, rng))
            self._optimiser.zero_grad()
            torch.autograd.backward(torch.stack(list(losses.values())).sum())
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
            self._optimiser.step()
            self._figures = {f"loss/{name}": loss.item() for name, loss in losses.items()}
            self._owed -= 1
        network.eval()
        return self._figures

    def state(self) -> State:
        return {
            "network": self._network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "buffer": self.buffer.state(),
        }

    def restore(self, state: State) -> None:
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(copy.deepcopy(state["optimiser"]))
        self.buffer.restore(state["buffer"])


def rate_share(done: float) -> float:
    """Of the peak learning rate, when that share of a run is done."""
    return min((done + 1e-3) / _WARM_UP_SHARE, 1, 1.6 * (1 - done))
