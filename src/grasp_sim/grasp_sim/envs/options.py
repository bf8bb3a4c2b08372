"""The keyword options of the environments, and the task that they make. See docs/simulation.md."""

import inspect
import sys
from pathlib import Path
from typing import Any, Literal

import gymnasium
from pydantic import Field, InstanceOf

from grasp_core.cell import TASKS, Cell, load_cell
from grasp_core.control.actions import ActionLayout
from grasp_core.errors import GraspError, suggest
from grasp_core.files.settings import Settings, check, merged
from grasp_core.sensors.observation import Crop, Sensor, View
from grasp_core.tasks.published import Rules
from grasp_sim.engines import default_engine
from grasp_sim.randomization.looks import Look
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.factory import make_task

_NO_LIMIT = -1  # Gymnasium's value of max_episode_steps
_BIN_ONLY = ("objects", "terminate")


class EnvOptions(Settings):
    """The keyword options of an environment. None stands for the task's default."""

    task: Literal["lift", "bin"] = "lift"
    num_envs: int = Field(ge=1)
    cell: InstanceOf[Cell] | Path | None = None
    look: InstanceOf[Look] | str | Path = "random"
    camera: bool = True
    image_size: int | None = Field(None, ge=16, le=512)
    crop: Crop = "pick_area"
    sensor: Sensor = "rgb"
    engine: str | None = None
    threads: int | None = Field(None, ge=1)
    rules: Rules = Rules()
    horizon: int | None = Field(None, ge=1)
    max_episode_steps: int | None = None
    objects: str = "train"
    render_mode: Literal["rgb_array"] | None = None


def read_options(num_envs: int, options: dict[str, Any]) -> tuple[EnvOptions, Task]:
    """The checked options, and their task. The keys of `ActionLayout` are options too."""
    spec = TASKS.get(str(options.get("task")), TASKS["lift"])
    name = f"grasp/{spec.name.capitalize()}-v0"
    _require_known(options, _BIN_ONLY if spec.places_object else (), name)
    action = {key: value for key, value in options.items() if key in ActionLayout.model_fields}
    rest = {key: value for key, value in options.items() if key not in action}
    if isinstance(rest.get("rules"), str):
        rest["rules"] = {"name": rest["rules"]}
    chosen = check(EnvOptions, rest | {"num_envs": num_envs}, name)

    cell = chosen.cell
    if not isinstance(cell, Cell):
        cell = load_cell(cell or spec.shipped_cell)
    cell.require_task(spec.name, name)
    task = make_task(
        chosen.rules,
        cell,
        num_envs,
        chosen.objects,
        layout=check(ActionLayout, merged(spec.action.model_dump(), action, name), name),
        view=View.of(cell, chosen.image_size or spec.image_size, chosen.crop, chosen.sensor),
        look=chosen.look,
        engine=chosen.engine or (default_engine() if num_envs > 1 else "mujoco"),
        horizon=_horizon(chosen, name),
        threads=chosen.threads,
    )
    return chosen, task


def _require_known(options: dict[str, Any], barred: tuple[str, ...], name: str) -> None:
    known = [*EnvOptions.model_fields, *ActionLayout.model_fields]
    for key, value in options.items():
        if key in barred and value is not False:
            raise GraspError(f"{name}: '{key}' is an option of grasp/Bin-v0 only")
        if key not in known:
            hidden = ("task", "num_envs", *barred)
            offered = [each for each in known if each not in hidden]
            raise GraspError(f"{name}: unknown option '{key}'; {suggest(key, offered)}")


def _horizon(options: EnvOptions, name: str) -> int | None:
    """Whichever of the two limits comes first."""
    steps = options.max_episode_steps
    if steps is None:
        return options.horizon
    if steps == _NO_LIMIT:
        return options.horizon or sys.maxsize
    if steps < 1:
        raise GraspError(f"{name}: max_episode_steps must be 1 or more, or -1 for no limit")
    return min(steps, options.horizon or steps)


def steps_given_to_make() -> int | None:
    """The `max_episode_steps` of the `gymnasium.make` that is building an environment, if any.

    `make` gives it only to its `TimeLimit` wrapper, which can shorten a task's horizon but not
    lengthen it. A registered limit in place of the horizon would cap the `horizon` option, and the
    bin task has to know which decision is its last. So it is read from the caller.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if not frame:
        return None
    given = frame.f_locals
    steps: int | None = given["max_episode_steps"] or given["env_spec"].max_episode_steps
    return steps
