"""Trains the picker's ranking on grasps that it tries in simulation."""

from copy import deepcopy
from functools import partial
from itertools import chain, islice

import cv2
import numpy as np
import torch

from grasp_core.arrays import Ints, Records
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.memory import keep_freed_memory
from grasp_core.network import make_network
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_learn.algorithms.ranking.outcomes import (
    OUTCOME,
    fit_ranking,
    outcome_type,
    with_all_features,
)
from grasp_learn.algorithms.ranking.trials import GraspTrials
from grasp_learn.common.trainer import Metrics, State, Trainer
from grasp_learn.finetune.attempts import Attempt
from grasp_learn.runs.recipe import Recipe
from grasp_sim.processes import in_processes
from grasp_sim.threads import cores

_LEAST_GRASPS, _GRASPS_A_CORE = 50, 200  # in a round
_MOST_BINS = 20  # of one core in a round
_FIRST_FIT, _GROWTH = 500, 1.3  # it fits anew whenever the outcomes have grown by so much
_MOST_BARREN_ROUNDS, _TUNING_REPLAY = 3, 4.0
_COUNTED = "lifted", "halted"


class RankerTrainer(Trainer):
    """Each fit starts again from the geometric ranking, or from `start`, and picks what to try."""

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        super().__init__(recipe, cell, seed, samples, start)
        self._start = start and deepcopy(start.network.state_dict())
        self._real, self._real_share = np.zeros(0, OUTCOME), 0.0
        self._cell, self._outcomes, self._fitted = cell, np.zeros(0, OUTCOME), 0
        self.task = GraspTrials(self._policy, cell, recipe.look, recipe.engine).task
        self._barren_rounds = 0

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return 2 * OUTCOME.itemsize * min(recipe.buffer, recipe.samples)

    def round(self) -> Metrics:
        recipe, policy = self.recipe, self._policy
        left = recipe.samples - self.samples
        jobs = min(cores(), -(-left // _LEAST_GRASPS))
        quota = min(_GRASPS_A_CORE, -(-left // jobs))
        weights = {name: each.numpy() for name, each in policy.weights().items()}
        work = partial(_try_bins, policy.card, weights, self._cell, recipe, quota)
        new = in_processes(work, self.rng.integers(2**63, size=(jobs, _MOST_BINS)), jobs)
        self._barren_rounds = 0 if len(new) else self._barren_rounds + 1
        if self._barren_rounds == _MOST_BARREN_ROUNDS:
            raise GraspError(
                "the picker finds no grasp in this cell; grasp eval bin --protocol clear says why"
            )
        self._outcomes = np.concatenate([self._outcomes, new])[-recipe.buffer :]
        self.samples += len(new)
        self.task.control_periods += int(new["periods"].sum())
        metrics = {f"episodes/{name}": new[name].sum() / max(len(new), 1) for name in _COUNTED}
        due = min(max(_GROWTH * self._fitted, _FIRST_FIT), recipe.samples)
        if len(self._outcomes) and (self._start or self.samples >= due):
            metrics |= self._fit()
        return metrics

    def add_attempt(self, attempt: Attempt, share: float) -> None:
        """Real outcomes count as that share of the simulated ones, each at least once."""
        if len(attempt.images) and attempt.outcome != "stopped":
            real = np.zeros(1, outcome_type(attempt.states.shape[1]))
            real["patch"], real["features"], real["force_n"] = (
                attempt.images,
                attempt.states,
                np.nan,
            )
            real["lifted"], real["halted"] = attempt.lifted, attempt.outcome == "fault"
            self._real, self._real_share = np.append(self._real, with_all_features(real)), share

    def _fit(self) -> Metrics:
        network, settings = self._policy.network, self.recipe.learning
        network.load_state_dict(self._start or make_network(self._policy.card).state_dict())
        if self._start:  # a few outcomes must not undo what many have taught
            settings = settings.model_copy(update={"replay": _TUNING_REPLAY})
        times = max(round(self._real_share * len(self._outcomes) / max(len(self._real), 1)), 1)
        outcomes, self._fitted = np.append(self._outcomes, self._real.repeat(times)), self.samples
        return fit_ranking(network, outcomes, self._cell.arm.collision_force_n, settings)

    def state(self) -> State:
        outcomes = torch.from_numpy(self._outcomes.view(np.uint8).copy())
        return {"weights": self._policy.weights(), "outcomes": outcomes, "fitted": self._fitted}

    def restore(self, state: State) -> None:
        self._policy.set_weights(state["weights"])
        stored = state["outcomes"].numpy().view(outcome_type(len(state["weights"]["geometric"])))
        self._outcomes, self._fitted = with_all_features(stored), state["fitted"]


def _try_bins(
    card: PolicyCard,
    weights: dict[str, Records],
    cell: Cell,
    recipe: Recipe,
    quota: int,
    seeds: Ints,
) -> Records:
    """The first `quota` outcomes from bins with those seeds, so that all cores end together."""
    keep_freed_memory()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    (policy := Policy(card)).set_weights({name: torch.tensor(w) for name, w in weights.items()})
    trials = GraspTrials(policy, cell, recipe.look, recipe.engine)
    bins = (trials.empty_one_bin(np.random.default_rng(seed)) for seed in seeds.ravel())
    return np.array([*islice(chain.from_iterable(bins), quota)], OUTCOME)
