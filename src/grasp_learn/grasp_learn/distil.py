"""Distils the teacher into a student that sees only what the real cell measures (DAgger)."""

import numpy as np

from grasp_core.cell import Cell
from grasp_core.network import Network
from grasp_core.policy import Policy
from grasp_learn.collect import Collector
from grasp_learn.evaluate import task_for
from grasp_learn.recipe import Recipe, Sight
from grasp_learn.sight import sight_lessons
from grasp_learn.trainer import Figures, State, Trainer


class Distillation(Trainer):
    """A round is one decision in each world."""

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(recipe, cell, seed, samples)
        student = self._policy
        assert isinstance(student.network, Network)
        self.task = task_for(student.card, recipe.worlds, recipe.look, recipe.engine, self.rng)
        self._lessons = sight_lessons(student.network, recipe.learning, cell)
        self._collector = Collector(self.task, student, recipe)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.buffer, recipe.samples) * recipe.image_bytes

    def round(self) -> Figures:
        recipe, done = self.recipe, self.samples / self.recipe.samples
        handed_over = 2 * done / max(recipe.teacher_share, 1e-9) - 1
        self._lessons.buffer.add(self._collector.collect(teacher_drives=1 - handed_over))
        self.samples += recipe.worlds
        losses = self._lessons.learn(recipe.worlds, done, self.rng)
        lifted, halted = np.mean(self._collector.recent or [(0, 0)], axis=0)
        return {"episodes/lifted": lifted, "episodes/halted": halted, **losses}

    def state(self) -> State:
        return self._lessons.state() | {"policy": self._policy.weights()}

    def restore(self, state: State) -> None:
        self._lessons.restore(state)
        self._policy.set_weights(state["policy"])
