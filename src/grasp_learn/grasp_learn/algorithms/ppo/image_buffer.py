"""Keeps a rollout's images on the learner's device, where Stable-Baselines3 never copies them."""

from math import prod
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor

from grasp_learn.common.gpu import storage_device
from grasp_sim.sb3 import LiftVecEnv


class RolloutImageBuffer(VecEnvWrapper):
    """Keeps rollout images on the learner's device, and gives SB3 an index in place of each.

    An index stays valid for `steps` more steps; that of an episode's last image, for one.
    """

    def __init__(self, envs: LiftVecEnv, steps: int) -> None:
        space: Any = envs.observation_space
        shape = (steps + 2, envs.num_envs, *envs.task.view.shape)
        indices = spaces.Box(0, prod(shape[:2]), (1,), np.int64)
        super().__init__(envs, spaces.Dict(state=space["state"], image=indices))
        envs.task.leave_images_on_gpu()
        self._images = torch.empty(shape, dtype=torch.uint8, device=storage_device(prod(shape)))
        self._indices, self._newest = np.arange(prod(shape[:2])).reshape(*shape[:2], 1), 0

    def fetch(self, indices: Tensor) -> Tensor:
        """The images at indices (n, 1), on the indices' device."""
        rows = indices[:, 0].to(self._images.device)
        return self._images.flatten(0, 1).index_select(0, rows).to(indices.device)

    def reset(self) -> Any:
        return self._stored(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, ended, infos = self.venv.step_wait()
        for world in np.flatnonzero(ended):
            last = infos[world]["terminal_observation"]
            self._images[-1, world] = torch.as_tensor(last["image"])
            last["image"] = self._indices[-1, world]
        return self._stored(observation), rewards, ended, infos

    def _stored(self, observation: Any) -> Any:
        self._newest = (self._newest + 1) % (len(self._images) - 1)
        self._images[self._newest] = torch.as_tensor(observation["image"])
        return observation | {"image": self._indices[self._newest]}
