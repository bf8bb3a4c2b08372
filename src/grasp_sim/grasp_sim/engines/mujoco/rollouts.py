"""Steps one MuJoCo model for each world, in MuJoCo's C loop on all cores."""

import copy
import logging
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.gl import mujoco, rollout
from grasp_sim.threads import in_slices

#: Makes a model that of one record of dynamics, with the help of an `MjData`.
Fit = Callable[[Any, Any, np.void], None]

# Instability is counted by the caller; by default MuJoCo would also write a log file.
mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)


class AnyRollouts(Protocol):
    """A state is a row of time, qpos and qvel."""

    def __init__(self, model: Any, count: int, threads: int) -> None: ...

    def refit(self, worlds: Ints, dynamics: Records, fit: Fit) -> None: ...

    def roll(self, worlds: Ints, start: Floats, controls: Floats) -> tuple[Floats, Floats]:
        """States and sensor data after each step of `controls`, (n, steps, actuators)."""


class Rollouts:
    """One MuJoCo model for each world, and the threads that step them."""

    def __init__(self, model: Any, count: int, threads: int) -> None:
        self._models = [copy.copy(model) for _ in range(count)]
        self._workers = [(rollout.Rollout(nthread=0), mujoco.MjData(model)) for _ in range(threads)]
        self._sensors = model.nsensordata

    def refit(self, worlds: Ints, dynamics: Records, fit: Fit) -> None:
        for world, drawn in zip(worlds, dynamics, strict=True):
            fit(self._models[world], self._workers[0][1], drawn)

    def roll(self, worlds: Ints, start: Floats, controls: Floats) -> tuple[Floats, Floats]:
        states = np.empty((*controls.shape[:2], start.shape[1]))
        sensors = np.empty((*controls.shape[:2], self._sensors))

        def work(thread: int, rows: slice) -> None:
            runner, data = self._workers[thread]
            for some, models, datas in self._calls(worlds.tolist(), rows, data):
                inputs = models, datas, start[some], controls[some]
                outputs = {"state": states[some], "sensordata": sensors[some]}
                runner.rollout(*inputs, nstep=controls.shape[1], skip_checks=True, **outputs)

        in_slices(work, len(worlds), len(self._workers))
        return states, sensors

    def _calls(self, worlds: list[int], rows: slice, data: Any) -> list[tuple[slice, Any, Any]]:
        """The rows, models and datas of each call into MuJoCo that those rows need."""
        return [(rows, [self._models[world] for world in worlds[rows]], [data])]


class SleepingRollouts(Rollouts):
    """Bodies at rest sleep and cost nothing, so each world keeps its own `MjData`."""

    def __init__(self, model: Any, count: int, threads: int) -> None:
        super().__init__(model, count, threads)
        self._datas = [mujoco.MjData(model) for model in self._models]

    def refit(self, worlds: Ints, dynamics: Records, fit: Fit) -> None:
        super().refit(worlds, dynamics, fit)
        for world in worlds:
            mujoco.mj_resetData(self._models[world], self._datas[world])

    def _calls(self, worlds: list[int], rows: slice, data: Any) -> list[tuple[slice, Any, Any]]:
        return [
            (slice(row, row + 1), [self._models[world]], [self._datas[world]])
            for row, world in enumerate(worlds[rows], rows.start)
        ]
