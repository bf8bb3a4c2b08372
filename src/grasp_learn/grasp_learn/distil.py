"""Distils the teacher into a student that sees only what the real cell measures (DAgger)."""

import numpy as np

from grasp_core.cell import Cell
from grasp_core.network import Network
from grasp_core.policy import Policy
from grasp_learn.attempts import Attempt
from grasp_learn.collect import Collector
from grasp_learn.evaluate import task_for
from grasp_learn.hindsight import cube_labels, cube_losses
from grasp_learn.recipe import Recipe
from grasp_learn.sight import sight_lessons
from grasp_learn.trainer import Figures, State, Trainer
from grasp_sim.lift import Lift


class Distillation(Trainer):
    """A round is one decision in each world."""

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        super().__init__(recipe, cell, seed, samples, start)
        student = self._policy
        assert isinstance(student.network, Network)
        self.task = task = task_for(
            student.card, recipe.worlds, recipe.look, recipe.engine, self.rng
        )
        assert isinstance(task, Lift)
        self._lessons = sight_lessons(student.network, recipe.learning, cell)
        self._collector = Collector(task, student, recipe)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.buffer, recipe.samples) * recipe.image_bytes

    def round(self) -> Figures:
        recipe, done = self.recipe, self.samples / self.recipe.samples
        handed_over = 2 * done / max(recipe.teacher_share, 1e-9) - 1
        samples = self._collector.collect(teacher_drives=1 - handed_over)
        if self._policy.card.squash:  # SAC's actor is not the teacher's to change
            del samples["action"]
        self._lessons.buffer.add(samples)
        self.samples += recipe.worlds
        losses = self._lessons.learn(recipe.worlds, done, self.rng)
        lifted, halted = np.mean(self._collector.recent or [(0, 0)], axis=0)
        return {"episodes/lifted": lifted, "episodes/halted": halted, **losses}

    def add_attempt(self, attempt: Attempt, share: float) -> None:
        policy = self._policy
        if samples := cube_labels(attempt, policy.card):
            samples["image"] = policy.perceive_images(samples["image"])
            self._lessons.add_real(
                samples, lambda b: cube_losses(policy.network(b["image"], b["state"]), b), share
            )

    def state(self) -> State:
        return self._lessons.state() | {"policy": self._policy.weights()}

    def restore(self, state: State) -> None:
        self._lessons.restore(state)
        self._policy.set_weights(state["policy"])
