"""The tasks as Stable-Baselines3 `VecEnv`s."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from grasp_core.arrays import Floats, Ints, Pixels
from grasp_sim.envs.gymnasium_envs import Batch


class LiftVecEnv(VecEnv):
    """Many worlds on all cores. Options are those of `grasp/Lift-v0`."""

    metadata: dict[str, Any]

    def __init__(
        self, num_envs: int, render_mode: str | None = "rgb_array", **options: Any
    ) -> None:
        self._batch = Batch(num_envs, render_mode=render_mode, **options)
        self.task, self.render_mode = self._batch.task, self._batch.render_mode
        super().__init__(num_envs, self._batch.observation_space, self._batch.action_space)
        self.metadata["render_fps"] = self._batch.render_fps

    def reset(self) -> Any:
        seed = self._seeds[0]
        self._reset_seeds()
        self._batch.start(self.task.rng if seed is None else np.random.default_rng(seed))
        return self.observe(self.task.all)

    def observe(self, worlds: Ints) -> Any:
        """A dict of arrays, or one array, with a row for each of these worlds."""
        return self._batch.observe(worlds)

    def step_async(self, actions: Floats) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        reward, ended, cut, info = self._batch.step(self.task.all, self._actions)
        info["TimeLimit.truncated"] = cut & ~ended
        rows = zip(*(values.tolist() for values in info.values()), strict=True)
        infos = [dict(zip(info, row, strict=True)) for row in rows]
        observation, done = self.observe(self.task.all), self.task.all[ended | cut]
        if len(done):
            self.task.reset(done)
            last = _swap(observation, done, self.observe(done))
            for world, seen in zip(done, last, strict=True):
                infos[world]["terminal_observation"] = seen
        return observation, reward.astype(np.float32), ended | cut, infos

    def get_images(self) -> list[Pixels]:
        return list(self._batch.render())

    def close(self) -> None:
        """The worlds hold no process or file."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise AttributeError(f"the worlds of a batch have no method '{method_name}' of their own")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class BinVecEnv(LiftVecEnv):
    """Options are those of `grasp/Bin-v0`."""

    def __init__(self, num_envs: int, **options: Any) -> None:
        super().__init__(num_envs, task="bin", **options)


def _swap(observation: Any, worlds: Ints, new: Any) -> list[Any]:
    """Put in new rows for some worlds, and return each one's old observation."""
    if isinstance(observation, dict):
        parts = [_swap(rows, worlds, new[key]) for key, rows in observation.items()]
        return [dict(zip(observation, old, strict=True)) for old in zip(*parts, strict=True)]
    old, observation[worlds] = observation[worlds], new
    return list(old)
