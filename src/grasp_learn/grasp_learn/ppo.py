"""Stable-Baselines3's PPO with the published network. A round is one update."""

import copy
from collections.abc import Callable, Generator
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from torch import Tensor

from grasp_core.cell import Cell
from grasp_core.published_network import HEAD
from grasp_learn.baselines import BaselinesTrainer
from grasp_learn.recipe import Recipe
from grasp_learn.trainer import Figures, InterruptedRoundError, State


class _Policy(MultiInputActorCriticPolicy):
    def extract_features(self, obs: Any, features_extractor: Any = None) -> Any:
        """The encoder turns pixels into floats itself, a few images at a time."""
        return self.features_extractor(obs)


class _Rollouts(DictRolloutBuffer):
    """Holds its uint8 images once; the stock buffer copies them all before an update."""

    before_batch: Callable[[], None]

    @staticmethod
    def swap_and_flatten(arr: Any) -> Any:
        return arr.reshape(arr.shape[0] * arr.shape[1], -1)  # batches are shuffled anyway

    def to_torch(self, array: Any, copy: bool = False) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        for batch in super().get(batch_size):
            self.before_batch()
            yield batch


class PpoTrainer(BaselinesTrainer):
    _model: PPO

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(recipe, cell, seed, samples)
        self._use(self._plain_envs())
        ppo, sizes = recipe.ppo, {"net_arch": list(HEAD)}
        adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
        model = PPO(
            _Policy,
            self._normalised(),
            learning_rate=lambda _: recipe.learning_rate * (1 - self.samples / recipe.samples),
            n_steps=min(ppo.steps, max(-(-recipe.samples // recipe.worlds), 2)),
            batch_size=recipe.batch,
            n_epochs=ppo.epochs,
            gamma=recipe.discount,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            ent_coef=ppo.entropy,
            vf_coef=ppo.value,
            max_grad_norm=ppo.gradient,
            rollout_buffer_class=_Rollouts,
            policy_kwargs=self._published_features() | sizes | adam,
            seed=self._seed(),
        )
        assert isinstance(model.rollout_buffer, _Rollouts)
        model.rollout_buffer.before_batch = self._give_up_if_stopping
        self._start(model)
        self._keep()

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        rows = min(recipe.ppo.steps * recipe.worlds, recipe.samples)
        return rows * (recipe.image_bytes + 100)

    def round(self) -> Figures:
        figures = self._learn(1, ConvertCallback(self._after_step))
        self._keep()
        return figures

    def state(self) -> State:
        return self._kept

    def restore(self, state: State) -> None:
        super().restore(state)
        self._keep()

    def _keep(self) -> None:
        """An update that is given up half way must leave no trace."""
        self._kept, policy = copy.deepcopy(super().state()), self._model.policy
        self._export(
            policy.features_extractor, [*policy.mlp_extractor.policy_net, policy.action_net]
        )
        self._policy.network.get_buffer("action_spread")[:] = policy.log_std.detach().exp()

    def _after_step(self, *_: Any) -> bool:
        self.on_progress(self._model.num_timesteps)
        self._give_up_if_stopping()
        return True

    def _give_up_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise InterruptedRoundError
