"""Distils the teacher into a student that sees only what the real cell measures (DAgger)."""

from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_learn.algorithms.dagger.collector import Collector
from grasp_learn.common.off_policy import Experience, OffPolicyTrainer
from grasp_learn.common.perception import perception_learner
from grasp_learn.finetune.attempts import Attempt
from grasp_learn.finetune.self_supervised import cube_labels, cube_losses
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.keypoints import KeypointNetwork
from grasp_sim.tasks.lift.task import Lift


class DaggerTrainer(OffPolicyTrainer):
    """Trains the `keypoints` network to imitate the scripted teacher."""

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        super().__init__(recipe, cell, seed, samples, start)
        student = self._policy
        assert isinstance(student.network, KeypointNetwork)
        assert isinstance(self.task, Lift)
        self._learner = perception_learner(student.network, recipe.learning, cell)
        self._collector = Collector(self.task, student, recipe)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.buffer, recipe.samples) * recipe.image_bytes

    def collect(self) -> Experience:
        handed_over = 2 * self._done / max(self.recipe.teacher_share, 1e-9) - 1
        experience = self._collector.collect(teacher_drives=1 - handed_over)
        if self._policy.card.squash:  # SAC's actor is not the teacher's to change
            del experience.samples["action"]
        return experience

    def add_attempt(self, attempt: Attempt, share: float) -> None:
        policy = self._policy
        if samples := cube_labels(attempt, policy.card):
            samples["image"] = policy.look(samples["image"])
            self._learner.add_real(
                samples, lambda b: cube_losses(policy.network(b["image"], b["state"]), b), share
            )
