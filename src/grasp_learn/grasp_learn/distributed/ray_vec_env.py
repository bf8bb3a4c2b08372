"""One Stable-Baselines3 `VecEnv` whose worlds are spread over Ray actors."""

from functools import partial
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from grasp_core.arrays import Floats
from grasp_learn.distributed.cluster import Actors
from grasp_sim.sb3 import LiftVecEnv


class RayVecEnv(LiftVecEnv):
    """A vector environment whose worlds are on Ray actors.

    Its own one world only gives the spaces and keeps the counts.
    """

    def __init__(self, worlds: list[int], rng: np.random.Generator, **options: Any) -> None:
        super().__init__(1, render_mode=None, **options)
        VecEnv.__init__(self, sum(worlds), self.observation_space, self.action_space)
        self._actors = Actors([partial(LiftVecEnv, count, **options) for count in worlds])
        self._starts, self._rng = np.cumsum(worlds)[:-1], rng

    def reset(self) -> Any:
        self._actors.start(_reset, self._new_seeds())
        self._last = _joined(self._actors.finish())
        return self._last

    def step_async(self, actions: Floats) -> None:
        self._actors.start(
            _step, list(zip(np.split(actions, self._starts), self._new_seeds(), strict=True))
        )

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos, periods, unstable = zip(
            *self._actors.finish(), strict=True
        )
        self.task.control_periods += sum(periods)
        self.task.unstable_count += sum(unstable)
        joined = [info for part in infos for info in part]
        for world, info in enumerate(joined):
            if info.pop("lost", False):  # its episode is cut short where it was last seen
                info["terminal_observation"] = {
                    key: rows[world] for key, rows in self._last.items()
                }
        self._last = _joined(observations)
        return self._last, np.concatenate(rewards), np.concatenate(ended), joined

    def _new_seeds(self) -> list[int]:
        return [int(seed) for seed in self._rng.integers(2**31, size=len(self._starts) + 1)]


def _reset(envs: LiftVecEnv, _is_new: bool, seed: int) -> Any:
    envs.seed(seed)
    return envs.reset()


def _step(envs: LiftVecEnv, is_new: bool, order: tuple[Floats, int]) -> tuple[Any, ...]:
    (actions, seed), task, count = order, envs.task, envs.num_envs
    task.control_periods = task.unstable_count = 0
    if is_new:
        lost = {"lost": True, "TimeLimit.truncated": True, "is_success": False, "halted": False}
        infos = [lost.copy() for _ in range(count)]
        return (
            _reset(envs, True, seed),
            np.zeros(count, np.float32),
            np.ones(count, bool),
            infos,
            0,
            0,
        )
    return *envs.step(actions), task.control_periods, task.unstable_count


def _joined(observations: Any) -> dict[str, Any]:
    return {key: np.concatenate([each[key] for each in observations]) for key in observations[0]}
