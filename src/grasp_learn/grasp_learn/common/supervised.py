"""Supervised learning from a buffer, a few updates for each new sample."""

import numpy as np
import torch
from torch import nn

from grasp_learn.common.buffer import Buffer, Samples
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.gpu import Batch, Step, graphed, restore, set_rate
from grasp_learn.common.settings import SupervisedSettings
from grasp_learn.common.trainer import Metrics, State

_WARM_UP_SHARE = 0.03
_MOST_REAL = 50_000


class SupervisedLearner:
    """An optimiser with its buffer and learning-rate schedule."""

    def __init__(
        self,
        network: nn.Module,
        settings: SupervisedSettings,
        losses: Step,
        buffer: Buffer | None = None,
        prepare: Step = dict,
    ) -> None:
        """`losses` gives the named losses of a batch from `buffer`, and must suit `graphed`.

        `prepare` has each batch before that, and may do anything.
        """
        self._network, self._settings, self._losses, self._owed = network, settings, losses, 0.0
        self._metrics: Metrics = {}
        self._real: tuple[Buffer, Step, float] | None = None
        self.buffer = Buffer(settings.buffer) if buffer is None else buffer
        self._prepare = prepare
        self._optimiser = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=0.02
        )
        self._fast_update = graphed(weakly(self._update), self._optimiser)

    def add_real(self, samples: Samples, losses: Step, share: float) -> None:
        """Each update from now on has that share of a batch of these as well."""
        if len(next(iter(samples.values()))):
            buffer = self._real[0] if self._real else type(self.buffer)(_MOST_REAL)
            buffer.add(samples)
            self._real = buffer, losses, share

    def learn(self, new_samples: int, done: float, rng: np.random.Generator) -> Metrics:
        """Make the updates that so many samples earn, when that share of the run is `done`."""
        settings, network = self._settings, self._network
        self._owed += new_samples * settings.replay / settings.batch
        set_rate(self._optimiser, settings.learning_rate * rate_share(done))
        network.train(not self._real)  # a few real images would skew the normalisation
        losses: Batch = {}
        while self._owed >= 1:
            batch = self._prepare(self.buffer.sample(settings.batch, rng))
            if self._real:
                buffer, real_losses, share = self._real
                found = real_losses(buffer.sample(max(round(share * settings.batch), 2), rng))
                losses = self._update(batch, {f"real_{name}": found[name] for name in found})
            else:
                losses = self._fast_update(batch)
            self._owed -= 1
        network.eval()
        self._metrics |= {f"loss/{name}": loss.item() for name, loss in losses.items()}
        return self._metrics.copy()

    def _update(self, batch: Batch, more_losses: Batch | None = None) -> Batch:
        losses = self._losses(batch) | (more_losses or {})
        self._optimiser.zero_grad()
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 5.0, foreach=True)
        self._optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}

    def state(self) -> State:
        return {
            "network": self._network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "buffer": self.buffer.state(),
        }

    def restore(self, state: State) -> None:
        self._network.load_state_dict(state["network"])
        restore(self._optimiser, state["optimiser"])
        self.buffer.restore(state["buffer"])


def rate_share(done: float) -> float:
    """Of the peak learning rate, when that share of a run is done."""
    return min((done + 1e-3) / _WARM_UP_SHARE, 1, 1.6 * (1 - done))
