"""SAC from pixels with no teacher, split so that the costly part sees each image only a few times.

The `keypoints` network learns where the cube is from the simulator's truth. The actor sees what
that network believes, and the critics see the true state, so their updates touch no image.
"""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ContinuousCritic
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.sac.policies import Actor, SACPolicy
from torch import Tensor, nn

from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.tasks.success import LIFT_HEIGHT_M
from grasp_learn.algorithms.sac.trainer import SacTrainer
from grasp_learn.common import perception
from grasp_learn.common.action_perturbation import ActionPerturbation
from grasp_learn.common.gpu import learner_device
from grasp_learn.common.supervised import SupervisedLearner
from grasp_learn.common.trainer import Metrics, State
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.keypoints import BELIEF_SIZE, KeypointNetwork
from grasp_sim.sb3 import LiftVecEnv
from grasp_sim.tasks.lift.task import Lift

_HIDDEN_SIZE = 14  # what only the critics know besides the true belief: see `_hidden`
_SPEED_UNIT_RAD_S = 0.25


class _Beliefs(LiftVecEnv):
    """An observation is the network's belief, then the true one, then `_hidden`."""

    def __init__(
        self, count: int, network: KeypointNetwork, learner: SupervisedLearner, **options: Any
    ) -> None:
        super().__init__(count, **options)
        self._network, self._learner = network, learner
        self.task.leave_images_on_gpu()
        size = 2 * BELIEF_SIZE + _HIDDEN_SIZE
        self.observation_space = spaces.Box(-np.inf, np.inf, (size,), np.float32)

    @torch.no_grad()
    def observe(self, worlds: Ints) -> Floats:
        assert isinstance(self.task, Lift)
        seen, true = self.task.observe(worlds), perception.truth(self.task, worlds)
        device = learner_device()
        rows = {
            name: torch.as_tensor(each, device=device) for name, each in {**seen, **true}.items()
        }
        self._learner.buffer.add(rows)
        believed = self._network(rows["image"], rows["state"]).belief
        beliefs = torch.cat([believed, self._network.believe(rows["estimate"], rows["state"])], 1)
        return np.hstack([beliefs.cpu().numpy(), self._hidden(worlds)], dtype=np.float32)

    def _hidden(self, worlds: Ints) -> Floats:
        state = self.task.worlds
        return np.column_stack(
            [
                state.touches[worlds],
                state.rise_m[worlds] / LIFT_HEIGHT_M,
                state.aloft_s[worlds],
                state.arm.speeds[worlds] / _SPEED_UNIT_RAD_S,
                np.log(state.dynamics["acceleration_rad_s2"][worlds]),
            ]
        )


class _Columns(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Space[Any], start: int, size: int) -> None:
        super().__init__(space, size)
        self._start = start

    def forward(self, observation: Tensor) -> Tensor:
        return observation.narrow(1, self._start, self.features_dim)


class _Asymmetric(SACPolicy):
    def make_actor(self, features_extractor: Any = None) -> Actor:
        return super().make_actor(_Columns(self.observation_space, 0, BELIEF_SIZE))

    def make_critic(self, features_extractor: Any = None) -> ContinuousCritic:
        known = _Columns(self.observation_space, BELIEF_SIZE, BELIEF_SIZE + _HIDDEN_SIZE)
        critic = super().make_critic(known)
        # Normalised layers keep the values of untried actions in bounds.
        for layers in critic.q_networks:
            assert isinstance(layers, nn.Sequential)
            for after in (2, 0):
                layers.insert(after + 1, nn.LayerNorm(layers[after].out_features))  # type: ignore[arg-type]
        return critic.to(self.device)


class KeypointSacTrainer(SacTrainer):
    """Trains the `keypoints` network: its perception from ground truth, and its actor by SAC."""

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(recipe, cell, seed, samples)
        network = self._policy.network
        assert isinstance(network, KeypointNetwork)
        self._learner = perception.perception_learner(network, recipe.sight, cell)
        self._use(_Beliefs(recipe.worlds, network, self._learner, **self._env_options()))
        self._perturbation = ActionPerturbation(recipe.worlds, recipe.action.size, one_value=True)
        layers = {"net_arch": [recipe.network.hidden] * 2, "activation_fn": nn.SiLU}
        self._start_sac(_Asymmetric, self._episodes, recipe.sac.return_steps, **layers)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        images, rows = (min(most, recipe.samples) for most in (recipe.sight.buffer, recipe.buffer))
        return images * recipe.image_bytes + rows * 500

    def round(self) -> Metrics:
        recipe, task, done = self.recipe, self.task, self.samples / self.recipe.samples
        task.resample_some_looks(recipe.restyle_rate)
        return super().round() | self._learner.learn(recipe.worlds, done, self.rng)

    def state(self) -> State:
        return super().state() | {"sight": self._learner.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._learner.restore(state["sight"])

    def _explore(self, actions: Floats) -> Floats:
        """Without this the actor can settle for hovering, or for holding the cube on the table."""
        rate = self.recipe.blunder_rate * (1 - self.samples / self.recipe.samples)
        return self._perturbation.disturb(actions, rate, self.rng)
