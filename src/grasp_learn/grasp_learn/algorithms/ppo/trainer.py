"""Stable-Baselines3's PPO with the published network. A round is one update."""

import copy
from typing import Any

from grasp_core.cell import Cell
from grasp_learn.algorithms.ppo.graphed import GraphedPpo
from grasp_learn.algorithms.ppo.image_buffer import RolloutImageBuffer
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.sb3 import Sb3Trainer
from grasp_learn.common.trainer import InterruptedRoundError, Metrics, State
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.published import HEAD


class PpoTrainer(Sb3Trainer):
    """Trains the `published` network by PPO."""

    _model: GraphedPpo

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(recipe, cell, seed, samples)
        ppo, envs = recipe.ppo, self._plain_envs()
        steps = min(ppo.steps, max(-(-recipe.samples // recipe.worlds), 2))
        image_buffer = RolloutImageBuffer(envs, steps) if recipe.observe.image else None
        self._use(image_buffer or envs)
        model = GraphedPpo(
            self._normalised(),
            image_buffer,
            weakly(self._give_up_if_stopping),
            learning_rate=weakly(self._learning_rate),
            n_steps=steps,
            batch_size=recipe.batch,
            n_epochs=ppo.epochs,
            gamma=recipe.discount,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            ent_coef=ppo.entropy,
            vf_coef=ppo.value,
            max_grad_norm=ppo.gradient,
            policy_kwargs=self._published_features() | {"net_arch": list(HEAD)},
            seed=self._seed(),
        )
        self._start(model)
        self._keep()

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        rows = min(recipe.ppo.steps * recipe.worlds, recipe.samples) + 2 * recipe.worlds
        return rows * (recipe.image_bytes + 100)

    def round(self) -> Metrics:
        metrics = self._learn(1, self._after_step)
        self._keep()
        return metrics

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

    def _learning_rate(self, _progress: float) -> float:
        return self.recipe.learning_rate * (1 - self.samples / self.recipe.samples)

    def _after_step(self, *_: Any) -> bool:
        self.on_progress(self._model.num_timesteps)
        self._give_up_if_stopping()
        return True

    def _give_up_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise InterruptedRoundError
