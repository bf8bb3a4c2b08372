"""The tasks behind Gymnasium's single and vector interfaces. See docs/simulation.md."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from grasp_core.actions import ActionLayout
from grasp_core.arrays import Bools, Floats, Ints, Pixels
from grasp_core.cell import BIN_CELL, Cell, load_cell
from grasp_core.observation import STATE_NAMES, Crop, Sensor, View
from grasp_core.settings import check, merged
from grasp_core.success import Rules
from grasp_sim.bin import Bin
from grasp_sim.engines import default_engine
from grasp_sim.lift import Lift
from grasp_sim.looks import Look
from grasp_sim.tasks import make_task

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 10}


class Batch:
    """A task with the spaces, observations and info that all interfaces share."""

    def __init__(
        self,
        count: int,
        task: str = "lift",
        cell: str | Path | Cell | None = None,
        look: str | Path | Look = "random",
        camera: bool = True,
        image_size: int | None = None,
        crop: Crop = "pick_area",
        sensor: Sensor = "rgb",
        engine: str | None = None,
        threads: int | None = None,
        rules: str | Rules = "cell",
        horizon: int | None = None,
        objects: str = "train",
        **action: Any,
    ) -> None:
        in_a_tray, name = task == "bin", f"grasp/{task.title()}-v0"
        if not isinstance(cell, Cell):
            cell = load_cell(cell or (BIN_CELL if in_a_tray else None))
        cell.require_tray(in_a_tray, name)
        usual_layout, usual_size, _ = (Bin if in_a_tray else Lift).usual
        layout = check(ActionLayout, merged(usual_layout.model_dump(), action, name), name)
        view = View.of(cell, image_size or usual_size, crop, sensor)
        if isinstance(rules, str):
            rules = check(Rules, {"name": rules}, f"{name}: rules")
        self.task = make_task(
            rules,
            cell,
            count,
            objects,
            layout=layout,
            view=view,
            look=look,
            engine=engine or (default_engine() if count > 1 else "mujoco"),
            horizon=horizon,
            threads=threads,
        )
        self._camera = camera
        self.action_space = spaces.Box(-1, 1, (layout.size,), np.float32)
        self.observation_space = spaces.Dict(state=spaces.Box(-2, 2, (len(STATE_NAMES),)))
        if camera:
            self.observation_space["image"] = spaces.Box(0, 255, view.shape, np.uint8)

    def start(self, rng: np.random.Generator) -> None:
        """Reset all worlds, with `rng` from here on."""
        self.task.rng = rng
        self.task.reset(self.task.all)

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
            **self.task.progress(worlds),
        }
        return outcome.reward, outcome.terminal, outcome.cut_short, info

    def render(self) -> Pixels:
        """The present camera images, leaving the task's random numbers alone."""
        task, rng = self.task, np.random.default_rng(0)
        return task.cameras.draw(task.all, task.pictured(task.all), task.worlds.props, rng)


class TaskEnv(gymnasium.Env[dict[str, Any], Floats]):
    """One world. Options are those of `Batch` and `ActionLayout`."""

    metadata = _METADATA

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode, self._batch = render_mode, Batch(1, **options)
        self.task = self._batch.task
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
    """Many worlds on all cores. One that has ended resets on the next step, ignoring its action."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        self.num_envs, self.render_mode = num_envs, render_mode
        self._batch = Batch(num_envs, **options)
        self.task = self._batch.task
        self.single_action_space = self._batch.action_space
        self.single_observation_space = self._batch.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._ended = np.ones(num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self._ended[:] = False
        self._batch.start(self.np_random)
        return self._batch.observe(self.task.all), {}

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
        return self._batch.observe(self.task.all), reward, ended, cut, info

    def render(self) -> Any:
        return tuple(self._batch.render()) if self.render_mode else None
