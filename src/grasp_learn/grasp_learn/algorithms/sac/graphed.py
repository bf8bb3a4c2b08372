"""Stable-Baselines3's SAC, with its update restated so that it never waits for the host."""

from collections.abc import Callable
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3 import SAC
from torch import Tensor
from torch.optim import Optimizer

from grasp_core.arrays import Floats
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.gpu import Batch, graphed, set_rate

_BATCHES_A_DRAW = 32  # of observations with no image


class GraphedSac(SAC):
    """SAC whose update can be captured as one CUDA graph. Its temperature is always learnt."""

    explore: Callable[[Floats], Floats]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        assert self.ent_coef_optimizer
        self._optimisers = self.ent_coef_optimizer, self.critic.optimizer, self.actor.optimizer
        self._fast_update = graphed(weakly(self._update), *self._optimisers)
        self._keys = list(space) if isinstance(space := self.observation_space, spaces.Dict) else []

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        rate, metrics = self.lr_schedule(self._current_progress_remaining), {}
        for optimiser in self._optimisers:
            set_rate(optimiser, rate)
        at_once = 1 if self._keys else _BATCHES_A_DRAW
        for done in range(0, gradient_steps, at_once):
            drawn = self._draw(batch_size * min(at_once, gradient_steps - done))
            for rows in zip(*(each.split(batch_size) for each in drawn.values()), strict=True):
                metrics = self._fast_update(dict(zip(drawn, rows, strict=True)))
        self.logger.record("train/learning_rate", rate)
        for name, value in metrics.items():
            self.logger.record(f"train/{name}", value.item())

    def _sample_action(self, *arguments: Any, **options: Any) -> tuple[Floats, Floats]:
        """For the environment and for the buffer; both run from -1 to 1."""
        actions = self.explore(super()._sample_action(*arguments, **options)[0])
        return actions, actions

    def _draw(self, count: int) -> Batch:
        assert self.replay_buffer
        drawn: Any = self.replay_buffer.sample(count, self._vec_normalize_env)
        discounts = self.gamma if drawn.discounts is None else drawn.discounts
        batch = {"action": drawn.actions, "reward": drawn.rewards}
        for when, seen in (("now", drawn.observations), ("next", drawn.next_observations)):
            batch |= {when + key: seen[key] for key in self._keys} or {when: seen}
        return batch | {"discount": (1 - drawn.dones) * discounts}

    def _update(self, batch: Batch) -> Batch:
        now, then = (
            {key: batch[when + key] for key in self._keys} or batch[when]
            for when in ("now", "next")
        )
        assert self.log_ent_coef is not None
        actions, log_probs = self.actor.action_log_prob(now)
        temperature = self.log_ent_coef.detach().exp()
        with torch.no_grad():
            next_actions, next_log_probs = self.actor.action_log_prob(then)
            later = torch.minimum(*self.critic_target(then, next_actions))
            later -= temperature * next_log_probs[:, None]
            wanted = batch["reward"] + batch["discount"] * later
        tuning = -self.log_ent_coef * (log_probs.detach().mean() + float(self.target_entropy))
        judging = (torch.cat(self.critic(now, batch["action"]), 1) - wanted).square().mean()
        metrics = {
            "ent_coef": temperature,
            "ent_coef_loss": _descend(tuning[0], self._optimisers[0]),
            "critic_loss": _descend(judging, self.critic.optimizer),
        }
        values = torch.minimum(*self.critic(now, actions))[:, 0]
        acting = _descend((temperature * log_probs - values).mean(), self.actor.optimizer)
        with torch.no_grad():
            lagging, present = self.critic_target.parameters(), self.critic.parameters()
            torch._foreach_lerp_([*lagging], [*present], self.tau)
        return metrics | {"actor_loss": acting}


def _descend(loss: Tensor, optimiser: Optimizer) -> Tensor:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
    return loss.detach()
