"""The tasks behind Gymnasium's single and vector interfaces. See docs/simulation.md."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from grasp_core.arrays import Bools, Floats, Ints, Pixels
from grasp_core.errors import GraspError
from grasp_core.sensors.observation import STATE_NAMES
from grasp_sim.envs.options import read_options, steps_given_to_make

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}


class Batch:
    """A task with the spaces, observations and info that all interfaces share."""

    def __init__(self, count: int, **options: Any) -> None:
        """Options are those of `EnvOptions` and `ActionLayout`."""
        chosen, self.task = read_options(count, options)
        layout, view = self.task.layout, self.task.view
        self._camera, self.render_mode = chosen.camera, chosen.render_mode
        self.render_fps = round(1 / self.task.cell.control_period_s)
        self.action_space = spaces.Box(-1, 1, (layout.size,), np.float32)
        self.observation_space = spaces.Dict(state=spaces.Box(-2, 2, (len(STATE_NAMES),)))
        if chosen.camera:
            self.observation_space["image"] = spaces.Box(0, 255, view.shape, np.uint8)

    def start(self, rng: np.random.Generator, worlds: Ints | None = None) -> None:
        """Reset those worlds, by default all, with `rng` from here on."""
        self.task.rng = rng
        self.task.reset(self.task.all if worlds is None else worlds)

    def observe(self, worlds: Ints) -> dict[str, Any]:
        observation = dict(self.task.observe(worlds, self._camera))
        return {key: observation[key] for key in self.observation_space}

    def step(self, worlds: Ints, actions: Floats) -> tuple[Floats, Bools, Bools, dict[str, Any]]:
        """Rewards, terminations, truncations and info."""
        outcome = self.task.step(worlds, np.asarray(actions))
        info = {
            "is_success": outcome.lifted,
            "halted": outcome.halted,
            "unstable": self.task.worlds.unstable[worlds],
            **outcome.terms,
        }
        return outcome.reward, outcome.terminated, outcome.truncated, info

    def render(self) -> Pixels:
        """The present camera images, leaving the task's random numbers alone."""
        task, rng = self.task, np.random.default_rng(0)
        return task.cameras.render(task.all, task.pictured(task.all), task.worlds.props, rng)


class TaskEnv(gymnasium.Env[dict[str, Any], Floats]):
    """One world. Options are those of `Batch`."""

    metadata = _METADATA

    def __init__(self, **options: Any) -> None:
        self._batch = Batch(1, **{"max_episode_steps": steps_given_to_make()} | options)
        self.task, self.render_mode = self._batch.task, self._batch.render_mode
        self.metadata = self.metadata | {"render_fps": self._batch.render_fps}
        self.action_space = self._batch.action_space
        self.observation_space = self._batch.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.start(self.np_random)
        return _only(self._batch.observe(self.task.all)), {}

    def step(self, action: Floats) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        reward, ended, cut, info = self._batch.step(self.task.all, np.asarray(action)[None])
        info = {key: value.item() for key, value in info.items()}
        return (
            _only(self._batch.observe(self.task.all)),
            reward.item(),
            ended.item(),
            cut.item(),
            info,
        )

    def render(self) -> Any:
        return self._batch.render()[0] if self.render_mode else None


def _only(observations: dict[str, Any]) -> dict[str, Any]:
    return {key: values[0] for key, values in observations.items()}


class TaskVectorEnv(VectorEnv[dict[str, Any], Floats, Any]):
    """A task as a Gymnasium vector environment.

    Many worlds on all cores. One that has ended resets on the next step, ignoring its action.
    """

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self.num_envs, self._batch = num_envs, Batch(num_envs, **options)
        self.task, self.render_mode = self._batch.task, self._batch.render_mode
        self.metadata = self.metadata | {"render_fps": self._batch.render_fps}
        self.single_action_space = self._batch.action_space
        self.single_observation_space = self._batch.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._ended = np.ones(num_envs, bool)
        self._observation: dict[str, Any] = {}  # the latest

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Reset all worlds, or those of `options["reset_mask"]`.

        One seed seeds the batch. With a list, each world starts as a single one with its seed does.
        """
        worlds = self._masked((options or {}).get("reset_mask"))
        if seed is None or isinstance(seed, int | np.integer):
            super().reset(seed=None if seed is None else int(seed))
            self._batch.start(self.np_random, worlds)
        else:
            self._start_each(worlds, seed)
        self._ended[worlds] = False
        fresh = self._batch.observe(worlds)
        if len(worlds) == self.num_envs:
            self._observation = fresh
        else:
            self._observation = deepcopy(self._observation)  # the caller has the old arrays
            for key, rows in fresh.items():
                self._observation[key][worlds] = rows
        return self._observation, {}

    def _masked(self, mask: Any) -> Ints:
        if mask is None:
            return self.task.all
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise GraspError(
                f"reset_mask must hold {self.num_envs} booleans, one for each world; "
                f"it is {mask.dtype} of shape {mask.shape}"
            )
        if not (self._observation or mask.all()):
            raise GraspError("reset all worlds once before you use reset_mask")
        return np.flatnonzero(mask)

    def _start_each(self, worlds: Ints, seeds: Sequence[int | None]) -> None:
        if len(seeds) != self.num_envs:
            raise GraspError(f"give one seed or a list of {self.num_envs}, not {len(seeds)}")
        if given := [seeds[world] for world in worlds if seeds[world] is not None]:
            # For noise and later episodes; a child, so that it repeats no world's own numbers.
            self.np_random = np.random.default_rng(np.array(given)).spawn(1)[0]
        for world in worlds:
            seed = seeds[world]
            rng = self.np_random if seed is None else np.random.default_rng(seed)
            self._batch.start(rng, np.array([world]))
        self.task.rng = self.np_random

    def step(self, actions: Floats) -> tuple[dict[str, Any], Floats, Bools, Bools, dict[str, Any]]:
        stepped = ~self._ended
        self.task.reset(self.task.all[self._ended])
        *results, info = self._batch.step(self.task.all[stepped], np.asarray(actions)[stepped])

        def spread(values: Any) -> Any:
            full = np.zeros(self.num_envs, values.dtype)
            full[stepped] = values
            return full

        reward, ended, cut = map(spread, results)
        self._ended = ended | cut
        masks = {f"_{key}": stepped for key in info}
        info = {key: spread(values) for key, values in info.items()} | masks
        self._observation = self._batch.observe(self.task.all)
        return self._observation, reward, ended, cut, info

    def render(self) -> Any:
        return tuple(self._batch.render()) if self.render_mode else None
