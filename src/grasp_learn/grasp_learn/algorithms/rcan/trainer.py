"""RCAN: a generator learns to turn randomised images into canonical ones.

Beside it a student is distilled on canonical images only, and its states are the ones that are
drawn in pairs. The policy is that student behind the generator.
"""

from grasp_core.arrays import Pixels
from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_learn.algorithms.dagger.trainer import DaggerTrainer
from grasp_learn.algorithms.rcan.generator_learner import GeneratorLearner
from grasp_learn.common.gpu import learner_device
from grasp_learn.common.trainer import Metrics, State
from grasp_learn.runs.recipe import Recipe


class RcanTrainer(DaggerTrainer):
    """Trains a generator and a student on canonical images, side by side."""

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(
            recipe.model_copy(update={"look": "canonical", "method": "distil"}), cell, seed, samples
        )
        self._whole = Policy(recipe.card(cell)).to(learner_device())
        assert self._whole.generator
        self._generating = GeneratorLearner(self._whole.generator, recipe, self.task)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return DaggerTrainer.buffer_bytes(recipe) + GeneratorLearner.buffer_bytes(recipe)

    def round(self) -> Metrics:
        done = self.samples / self.recipe.samples
        self._soften()
        return super().round() | self._generating.learn(done)

    def policy(self) -> Policy:
        self._whole.network.load_state_dict(self._policy.network.state_dict())
        return self._whole

    def picture(self) -> Pixels | None:
        return self._generating.picture(self.samples)

    def state(self) -> State:
        return super().state() | self._generating.state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._generating.restore(state)

    def _soften(self) -> None:
        """Blur and noise on the student's canonical images; generated ones are never as crisp."""
        appearances = self.task.cameras.appearances
        for name, most in (("blur_px", 1.2), ("noise", 0.02), ("mottle", 0.3)):
            appearances[name] = self.rng.uniform(0, most, len(appearances))
        appearances["falloff"] = self.rng.uniform(-0.15, 0.15, (len(appearances), 2))
