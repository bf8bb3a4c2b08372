"""On-policy experience: the student drives, and the teacher labels every state that it reaches."""

import numpy as np

from grasp_core.policy import Policy
from grasp_learn.common.action_perturbation import ActionPerturbation
from grasp_learn.common.buffer import Samples
from grasp_learn.common.off_policy import Experience
from grasp_learn.common.perception import truth
from grasp_learn.runs.recipe import Recipe
from grasp_sim.tasks.lift import teacher
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene

_PATIENCE = 120  # decisions; a stuck student would fill the buffer with one state
_KEEP_WHILE_CARRYING = 0.3


class Collector:
    """Runs the student in a batch of worlds, and labels its states with the teacher's actions."""

    def __init__(self, task: Lift, student: Policy, recipe: Recipe) -> None:
        self._task, self._student, self._recipe = task, student, recipe
        self._perturbation = ActionPerturbation(
            len(task.all), task.layout.size
        )  # they teach it to recover
        self._dice = task.rng.random(len(task.all))
        task.odd_size_share = recipe.odd_size_share
        task.reset(task.all)

    def collect(self, teacher_drives: float) -> Experience:
        """One decision in each world. The teacher drives that share of the episodes."""
        task, rng, count = self._task, self._task.rng, len(self._task.all)
        task.resample_some_looks(self._recipe.restyle_rate)
        seen = task.observe(task.all)
        looked, state = self._student.look(seen["image"]), seen["state"]
        labels = teacher.teach(task, task.all)
        samples: Samples = {"image": looked, "state": state, "action": labels}
        samples |= truth(task, task.all)
        keep = ~task.worlds.lifted & (
            rng.random(count) < np.where(task.worlds.rise_m > 0.01, _KEEP_WHILE_CARRYING, 1)
        )

        actions = labels.copy()
        if teacher_drives < 1:
            student = self._dice >= teacher_drives
            actions[student] = self._student.choose(looked, state).actions[student]
        if self._recipe.empty_share:
            self._empty_some(samples)
        outcome = task.step(
            task.all, self._perturbation.disturb(actions, self._recipe.blunder_rate, rng)
        )
        over = outcome.over | (task.decisions >= min(_PATIENCE, self._recipe.horizon))
        endings = list(zip(outcome.lifted[over], outcome.halted[over], strict=True))
        task.reset(task.all[over])
        self._dice[over] = rng.random(over.sum())
        self._perturbation.end(over)
        return Experience({name: values[keep] for name, values in samples.items()}, endings)

    def _empty_some(self, samples: Samples) -> None:
        """Show some samples again with nothing on the table."""
        task, rng = self._task, self._task.rng
        is_open = ~task.worlds.fingers.read(task.all).closing
        empty = task.all[is_open & (rng.random(len(task.all)) < self._recipe.empty_share)]
        if len(empty):
            images = task.picture(empty, scene.without_object(task.pictured(empty)))
            samples["image"][empty], samples["present"][empty] = self._student.look(images), 0
