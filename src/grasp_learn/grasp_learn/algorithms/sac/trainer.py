"""Stable-Baselines3's SAC. A round is one decision in each world, and the updates that it earns."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_learn.algorithms.sac.graphed import GraphedSac
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.sb3 import Sb3Trainer
from grasp_learn.common.trainer import Metrics, State
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.published import HEAD


class SacTrainer(Sb3Trainer):
    """What the two SAC trainers share. Subclasses call `_start_sac`."""

    _model: GraphedSac

    def round(self) -> Metrics:
        recipe = self.recipe
        earned = [
            (self.samples + new) * recipe.replay // recipe.batch for new in (0, recipe.worlds)
        ]
        self._model.gradient_steps = int(earned[1] - earned[0])
        return self._learn(1)

    def policy(self) -> Policy:
        actor = self._model.actor
        self._export(actor.features_extractor, [*actor.latent_pi, actor.mu])
        return self._policy

    def state(self) -> State:
        buffer: Any = self._model.replay_buffer
        filled = {name: torch.from_numpy(rows[: buffer.size()]) for name, rows in _arrays(buffer)}
        mine = {"temperature": self._model.log_ent_coef, "buffer": filled, "next": buffer.pos}
        return super().state() | mine

    def restore(self, state: State) -> None:
        super().restore(state)
        buffer: Any = self._model.replay_buffer
        filled = len(state["buffer"]["rewards"])
        for name, rows in _arrays(buffer):
            rows[:filled] = state["buffer"][name].numpy()
        buffer.pos, buffer.full = state["next"], filled == buffer.buffer_size
        # The episodes under way are gone, so no return may run on into the next ones.
        cut = buffer.dones[buffer.pos - 1] == 0
        buffer.dones[buffer.pos - 1, cut] = buffer.timeouts[buffer.pos - 1, cut] = 1
        assert self._model.log_ent_coef is not None
        self._model.log_ent_coef.data.copy_(state["temperature"])

    def _start_sac(self, policy: Any, envs: VecEnv, return_steps: int, **network: Any) -> None:
        recipe, sac = self.recipe, self.recipe.sac
        model = GraphedSac(
            policy,
            envs,
            learning_rate=weakly(self._learning_rate),
            buffer_size=max(min(recipe.buffer, recipe.samples), 2 * recipe.worlds),
            learning_starts=sac.random_samples,
            batch_size=recipe.batch,
            tau=sac.target_share,
            gamma=recipe.discount,
            n_steps=return_steps,
            ent_coef=f"auto_{sac.temperature}",
            target_entropy=sac.entropy * recipe.action.size,
            policy_kwargs=network,
            seed=self._seed(),
        )
        model.explore = weakly(self._explore)
        self._start(model)

    def _explore(self, actions: Floats) -> Floats:
        return actions

    def _learning_rate(self, _progress: float) -> float:
        """It falls over the last third, so that the last weights are steady ones."""
        left = 1 - self.samples / self.recipe.samples
        return self.recipe.learning_rate * min(1.0, 0.1 + 2.7 * left)


class PixelSacTrainer(SacTrainer):
    """The actor and the critics each have the published network."""

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(recipe, cell, seed, samples)
        self._use(self._plain_envs())
        network = self._published_features()
        self._start_sac("MultiInputPolicy", self._normalised(), 1, net_arch=list(HEAD), **network)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.buffer, recipe.samples) * 2 * recipe.image_bytes


def _arrays(buffer: Any) -> list[tuple[str, Any]]:
    """A replay buffer's arrays, each with a row for each step."""
    named: list[tuple[str, Any]] = []
    for name, value in vars(buffer).items():
        if isinstance(value, dict):
            named += [(f"{name}.{key}", rows) for key, rows in value.items()]
        else:
            named.append((name, value))
    return [(name, rows) for name, rows in named if isinstance(rows, np.ndarray)]
