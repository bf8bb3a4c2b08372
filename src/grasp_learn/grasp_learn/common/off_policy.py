"""Trainers that learn from a buffer. Their worlds can be spread over Ray actors."""

import copy
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_learn.common.buffer import Samples
from grasp_learn.common.supervised import SupervisedLearner
from grasp_learn.common.trainer import Metrics, State, Trainer
from grasp_learn.distributed.cluster import Actors
from grasp_learn.evaluation.evaluate import task_for
from grasp_learn.finetune.attempts import Attempt
from grasp_learn.runs.recipe import Recipe


class Experience(NamedTuple):
    """What one round collected."""

    samples: Samples
    endings: list[tuple[bool, bool]]  # whether each episode that ended was lifted, and halted


class OffPolicyTrainer(Trainer):
    """A round is one sample from each world, and the updates that those earn."""

    _learner: SupervisedLearner

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        super().__init__(recipe, cell, seed, samples, start)
        self.task = task_for(self._policy.card, recipe.worlds, recipe.look, recipe.engine, self.rng)
        self.task.leave_images_on_gpu()
        self._recent: deque[tuple[bool, bool]] = deque(maxlen=200)
        self._actors: Actors | None = None
        #: The worlds of the whole run, also in an actor that has only some.
        self.round_rows = recipe.worlds

    def round(self) -> Metrics:
        recipe, done = self.recipe, self._done
        self._store()
        self.samples += recipe.worlds
        metrics = self._learner.learn(recipe.worlds, done, self.rng)
        names = "episodes/lifted", "episodes/halted"
        return (
            metrics | dict(zip(names, np.mean(self._recent, axis=0), strict=True))
            if self._recent
            else metrics
        )

    def state(self) -> State:
        return self._learner.state() | {"policy": self._policy.weights()}

    def restore(self, state: State) -> None:
        self._learner.restore(state)
        self._policy.set_weights(state["policy"])

    @abstractmethod
    def collect(self) -> Experience:
        """From each of its own worlds, with the present weights."""

    @abstractmethod
    def add_attempt(self, attempt: Attempt, share: float) -> None:
        """Learn from a real attempt too from now on, with that share of a batch in each update."""

    @property
    def _done(self) -> float:
        return self.samples / self.recipe.samples

    def _store(self) -> None:
        for samples, endings in self._from_actors() if self.recipe.actors else [self.collect()]:
            self._learner.buffer.add(samples)
            self._recent.extend(endings)

    def _from_actors(self) -> list[Experience]:
        """They collect the next round, with weights one round old, while this one is learnt."""
        if not self._actors:
            self._actors = Actors([self._maker(count) for count in self.recipe.actor_worlds])
        weights = {name: each.numpy() for name, each in self._policy.weights().items()}
        orders = [(weights, self.samples, self.round_rows)] * self.recipe.actors
        if not self._actors.busy:
            self._actors.start(_collect, orders)
        experience, are_new, periods, unstable = zip(*self._actors.finish(), strict=True)
        self._actors.start(_collect, orders)
        if any(are_new):
            self._learner.buffer.cut()
        self.task.control_periods += sum(periods)
        self.task.unstable_count += sum(unstable)
        return copy.deepcopy(list(experience))  # Ray's arrays are read-only

    def _maker(self, worlds: int) -> Callable[[], "OffPolicyTrainer"]:
        recipe, card = self.recipe.model_copy(update={"worlds": worlds}), self._policy.card
        return partial(_make_collector, type(self), recipe, card, int(self.rng.integers(2**32)))


def _make_collector(
    kind: type[OffPolicyTrainer], recipe: Recipe, card: PolicyCard, seed: int
) -> OffPolicyTrainer:
    return kind(recipe, card.cell, seed, 0, Policy(card))


def _collect(
    trainer: OffPolicyTrainer, is_new: bool, order: tuple[Any, int, int]
) -> tuple[Any, ...]:
    (weights, trainer.samples, trainer.round_rows), task = order, trainer.task
    trainer.policy().set_weights({name: torch.tensor(each) for name, each in weights.items()})
    task.control_periods = task.unstable_count = 0
    samples, endings = trainer.collect()
    arrays = {name: torch.as_tensor(each).numpy(force=True) for name, each in samples.items()}
    return Experience(arrays, endings), is_new, task.control_periods, task.unstable_count
