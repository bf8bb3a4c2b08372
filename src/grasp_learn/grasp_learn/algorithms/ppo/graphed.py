"""Stable-Baselines3's PPO, with its update restated so that it never waits for the host."""

from collections.abc import Callable
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv
from torch.nn import functional

from grasp_learn.algorithms.ppo.image_buffer import RolloutImageBuffer
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.gpu import Batch, graphed, set_rate

_COLUMNS = ("actions", "log_probs", "advantages", "returns")
_METRICS = (
    *("loss", "policy_gradient_loss", "value_loss", "entropy_loss"),
    *("approx_kl", "clip_fraction"),
)


class _Policy(MultiInputActorCriticPolicy):
    image_buffer: RolloutImageBuffer | None

    def with_images(self, rows: Batch) -> Batch:
        if self.image_buffer and rows["image"].dtype == torch.int64:
            return rows | {"image": self.image_buffer.fetch(rows["image"])}
        return rows

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Any:
        """The encoder turns pixels into floats itself, a few images at a time."""
        return self.features_extractor(self.with_images(obs))

    def predict_values(self, obs: Any) -> torch.Tensor:
        return super().predict_values(self.with_images(obs))


class GraphedPpo(PPO):
    """PPO whose update can be captured as one CUDA graph."""

    policy: _Policy

    def __init__(
        self,
        envs: VecEnv,
        image_buffer: RolloutImageBuffer | None,
        before_batch: Callable[[], None],
        **options: Any,
    ) -> None:
        super().__init__(_Policy, envs, **options)
        self.policy.image_buffer, self.before_batch = image_buffer, before_batch
        self._clip = options["clip_range"]
        self._fast_update = graphed(weakly(self._update), self.policy.optimizer)

    def train(self) -> None:
        rollouts: Any = self.rollout_buffer
        arrays = rollouts.observations | {name: getattr(rollouts, name) for name in _COLUMNS}
        columns = {
            name: torch.as_tensor(each, device=self.device).flatten(0, 1)
            for name, each in arrays.items()
        }
        set_rate(self.policy.optimizer, rate := self.lr_schedule(self._current_progress_remaining))
        found = []
        for _ in range(self.n_epochs):
            order = torch.randperm(len(columns["actions"])).to(self.device)
            for rows in order.split(self.batch_size):
                self.before_batch()
                batch = {name: each.index_select(0, rows) for name, each in columns.items()}
                found.append(self._fast_update(self.policy.with_images(batch))["metrics"].clone())
        means = torch.stack(found).mean(dim=0).tolist()
        metrics = dict(zip(_METRICS, means, strict=True)) | {
            "explained_variance": explained_variance(
                rollouts.values.ravel(), rollouts.returns.ravel()
            ),
            "std": self.policy.log_std.exp().mean().item(),
            "learning_rate": rate,
        }
        for name, value in metrics.items():
            self.logger.record(f"train/{name}", value)

    def _update(self, batch: Batch) -> Batch:
        values, log_probs, entropy = self.policy.evaluate_actions(batch, batch["actions"])
        assert entropy is not None
        if len(advantages := batch["advantages"]) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        ratio = (log_ratio := log_probs - batch["log_probs"]).exp()
        clipped = ratio.clamp(1 - self._clip, 1 + self._clip)
        acting = -torch.minimum(advantages * ratio, advantages * clipped).mean()
        judging, certainty = functional.mse_loss(values[:, 0], batch["returns"]), -entropy.mean()
        loss = acting + self.vf_coef * judging + self.ent_coef * certainty
        self.policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm, foreach=True)
        self.policy.optimizer.step()
        with torch.no_grad():
            strayed = (ratio - 1 - log_ratio).mean(), (clipped != ratio).float().mean()
            return {"metrics": torch.stack([loss, acting, judging, certainty, *strayed])}
