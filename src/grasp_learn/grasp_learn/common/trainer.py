"""What a run needs of a training method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import Any

import torch

from grasp_core.arrays import Pixels
from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_learn.algorithms import TRAINERS
from grasp_learn.common.gpu import learner_device
from grasp_learn.common.seeds import training_rng
from grasp_learn.runs.recipe import Recipe
from grasp_sim.tasks.base import Task

Metrics = dict[str, float]
#: Tensors and plain values in dicts and lists: what `torch.load` reads without running code.
State = dict[str, Any]


class InterruptedRoundError(Exception):
    """A long round was given up. `Trainer.state` is that of the round before."""


class Trainer(ABC):
    """A training method. A run calls `round` until it has its samples, and saves `state`."""

    task: Task

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        """A run that resumes after some `samples` goes on with `restore`; `start` is tuned."""
        self.recipe, self.rng, self.samples = recipe, training_rng(seed, samples), samples
        self.stopping = Event()
        #: Called with the samples so far, also in the middle of a long round.
        self.on_progress: Callable[[int], None] = lambda samples: None
        torch.manual_seed(seed)
        self._policy = (start or Policy(recipe.card(cell))).to(learner_device())
        if recipe.generator and self._policy.generator and not (samples or start):
            source = Policy.load(recipe.generator).generator
            assert source
            self._policy.generator.load_state_dict(source.state_dict())

    @staticmethod
    @abstractmethod
    def buffer_bytes(recipe: Recipe) -> int:
        """The memory that the run's samples will take."""

    @abstractmethod
    def round(self) -> Metrics:
        """Collect some samples, count them in `samples`, and learn."""

    @abstractmethod
    def state(self) -> State:
        """All that has been learnt: networks, optimisers, normalisation and buffers."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Continue from a state, with new episodes."""

    def policy(self) -> Policy:
        """The policy of `state`; training may go on to change it."""
        return self._policy

    def leave(self, folder: Path) -> None:  # noqa: B027
        """Write whatever else a finished run's folder should hold."""

    def picture(self) -> Pixels | None:
        """What the run should show of its progress, if anything."""
        return None


def find_trainer(recipe: Recipe) -> type[Trainer]:
    name = TRAINERS[recipe.method][recipe.network.kind]
    trainer: type[Trainer] = resolve_name(f"grasp_learn.algorithms.{name}")
    return trainer
