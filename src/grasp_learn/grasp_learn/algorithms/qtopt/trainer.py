"""QT-Opt (Kalashnikov et al., 2018): Q-learning with no actor, on a sparse reward."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grasp_core.arrays import Bools, Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_core.sensors.observation import CLOSING, HOLDING, STATE_NAMES, Observation
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid
from grasp_learn.algorithms.grasp_maps.trainer import as_they_appear, true_extrinsic_errors
from grasp_learn.algorithms.qtopt.random_grasps import grasp_at_random
from grasp_learn.algorithms.qtopt.replay_buffer import ENDED, TRUNCATED, ReplayBuffer
from grasp_learn.algorithms.rcan.generator_learner import GeneratorLearner
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.gpu import Batch
from grasp_learn.common.off_policy import Experience, OffPolicyTrainer
from grasp_learn.common.supervised import SupervisedLearner
from grasp_learn.common.trainer import Metrics, State
from grasp_learn.finetune.attempts import Attempt
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.q import (
    END,
    MOVE,
    OPTION_SIZE,
    TOGGLE,
    QNetwork,
    TrunkOutput,
    as_actions,
    as_options,
    best_options,
)
from grasp_policy.networks.top_view import extrinsic_loss, grasp_map_losses
from grasp_sim.tasks.bin.heightmap import Heightmap
from grasp_sim.world import scene

_TARGET_CEM, _EXPLORING_CEM = (2, 64), (3, 192)  # rounds, and samples in each
_SAME = np.array([0.003] * 3 + [0.05] * 9)  # for each value of a state
_MOVED = 0.003  # of an object's position (m), after which its tray is mapped anew
_NEITHER = 127  # a stored grasp that neither grips nor lands
_FIRST_ROUNDS = 4  # before any update
_RANDOM_KINDS = (0.75, 0.17, 0.08)  # move, toggle, end
_SCRIPT_JITTER = 0.12  # of an option's values, which is half a millimetre around no move


class QtOptTrainer(OffPolicyTrainer):
    """Trains the `q` network by clipped double Q-learning, with CEM in place of an actor."""

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        super().__init__(recipe, cell, seed, samples, start)
        network, card = self._policy.network, self._policy.card
        assert isinstance(network, QNetwork)
        self._network, self._grid = copy.deepcopy(network).requires_grad_(True), TrayGrid(cell)
        self._heightmap = Heightmap(self._grid)
        # The policy is a running average of the weights; the other target is an older copy of it.
        self._targets = [network.requires_grad_(False), copy.deepcopy(network)]
        self._waiting, self._updates = copy.deepcopy(network.state_dict()), 0
        self._replay = ReplayBuffer(recipe.buffer)
        if recipe.qtopt.offline:
            self._replay = ReplayBuffer.load(Path(recipe.qtopt.offline), card)
        self._learner = SupervisedLearner(
            self._network,
            recipe.learning,
            weakly(self._losses),
            self._replay,
            weakly(self._before_update),
        )
        self._generating = None
        if recipe.qtopt.generator_share and self._policy.generator:
            self._generating = GeneratorLearner(self._policy.generator, recipe, self.task)
        self._dice = self.rng.random(recipe.worlds)
        self._visited = np.full((recipe.worlds, self.task.horizon, len(STATE_NAMES)), np.inf)
        self._mapped_m = np.full((recipe.worlds, cell.task.object_count, 3), np.inf)
        self._grasps = np.zeros((recipe.worlds, *self._grid.shape, ANGLES), np.uint8)
        self.task.reset(self.task.all)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        pairs = GeneratorLearner.buffer_bytes(recipe) if recipe.qtopt.generator_share else 0
        row = 28_000 + 23_000 * (recipe.stacked + recipe.network.grasp_maps)
        return max(min(recipe.buffer, recipe.samples) * row, pairs)

    def round(self) -> Metrics:
        first = self.recipe.qtopt.generator_share * self.recipe.samples
        if self._generating:
            if self.samples < first:
                return self._teach_generator(self._generating, self.samples / first)
            self._generating.forget_pairs()
        if not self.recipe.qtopt.offline and len(self._replay) < _FIRST_ROUNDS * self.recipe.worlds:
            self._store()
            self.samples += self.recipe.worlds
            return {}
        return super().round()

    def state(self) -> State:
        lagged = {"targets": nn.ModuleList(self._targets).state_dict(), "waiting": self._waiting}
        state = super().state() | lagged | (self._generating.state() if self._generating else {})
        return state | {"buffer": ReplayBuffer(1).state()} if self.recipe.qtopt.offline else state

    def restore(self, state: State) -> None:
        super().restore(state)
        self._replay.cut()
        nn.ModuleList(self._targets).load_state_dict(state["targets"])
        self._waiting = copy.deepcopy(state["waiting"])
        if self._generating:
            self._generating.restore(state)

    def picture(self) -> Pixels | None:
        return self._generating.picture(self.samples) if self._generating else None

    def add_attempt(self, attempt: Attempt, share: float) -> None:
        if not (count := len(attempt.states)):
            return
        images = self._policy.look(attempt.images)
        options = as_options(torch.from_numpy(attempt.actions), torch.from_numpy(attempt.states))
        lifted, ahead = np.zeros(count, bool), np.ones(count, int)
        lifted[-1], ahead[-1] = attempt.lifted, TRUNCATED if attempt.outcome == "timeout" else ENDED
        known = {"flat": self._network.trunk.lay_flat(images), "state": attempt.states}
        results = {"option": options, "lifted": lifted, "ahead": ahead}
        self._learner.add_real(
            known | results, lambda batch: {"q": self._bellman(self._with_noise(batch))[0]}, share
        )

    def leave(self, folder: Path) -> None:
        if self.recipe.qtopt.save_buffer:
            self._replay.save(folder, self._policy.card)

    def _teach_generator(self, learner: GeneratorLearner, done: float) -> Metrics:
        """On the script's states. The generator is then fixed, so stored images stay true to it."""
        task = self.task
        script = grasp_at_random(
            self._policy.picker, self.rng, task.observe(task.all, camera=False)
        )
        task.reset(task.all[task.step(task.all, script).over])
        self.samples += self.recipe.worlds
        return learner.learn(done)

    @property
    def _done(self) -> float:
        first = self.recipe.qtopt.generator_share
        return (super()._done - first) / (1 - first)

    def _store(self) -> None:
        if not self.recipe.qtopt.offline:
            super()._store()

    def collect(self) -> Experience:
        task, rng, worlds = self.task, self.rng, self.task.worlds
        task.resample_some_looks(self.recipe.restyle_rate)
        seen, extrinsic_errors = task.observe(task.all), true_extrinsic_errors(task, self._grid)
        flat = self._network.trunk.lay_flat(self._policy.look(seen["image"]))
        heightmap = as_they_appear(
            self._heightmap.coarse(worlds.scenes, worlds.props), extrinsic_errors, self._grid
        )
        truth = {"drift": extrinsic_errors, "relief": heightmap}
        if self.recipe.network.grasp_maps:
            truth["grasps"] = as_they_appear(
                self._true_grasps(), extrinsic_errors, self._grid, _NEITHER
            )
        scripted = self._dice < 2 - 2 * self._done / max(self.recipe.qtopt.scripted_share, 1e-9)
        state = self._policy.tensor(seen["state"])
        options = self._explore(flat, state, scripted, seen)
        outcome = task.step(task.all, as_actions(options, state).cpu().numpy())
        ended = outcome.terminated | self._is_back(seen["state"])
        ahead = np.select([ended, outcome.truncated], [ENDED, TRUNCATED], self.round_rows)
        over = outcome.over | ended
        self._visited[over] = np.inf
        endings = list(zip(outcome.lifted[over], outcome.halted[over], strict=True))
        task.reset(task.all[over])
        self._dice[over] = rng.random(over.sum())
        known = {"flat": flat, "state": state, "option": options}
        results = {"lifted": outcome.lifted, "ahead": ahead}
        return Experience(known | results | truth, endings)

    def _true_grasps(self) -> Pixels:
        """A grasp grips or lands, never both, so one value holds the two chances."""
        scenes, props = self.task.worlds.scenes, self.task.worlds.props
        places_m = scene.object_poses(scenes)[..., :3]
        if (moved := (np.abs(places_m - self._mapped_m) > _MOVED).any(axis=(1, 2))).any():
            grip, landing = np.split(self._heightmap.grasps(scenes[moved], props[moved]), 2, -1)
            self._grasps[moved] = np.rint(_NEITHER * (1 + grip - landing))
            self._mapped_m[moved] = places_m[moved]
        return self._grasps

    def _is_back(self, before: Floats) -> Bools:
        """Whether each arm is as it has been before. With no memory it would go round for ever.

        Such a loop is worth nothing, but bootstrapping hardly finds that out.
        """
        task = self.task
        self._visited[task.all, task.decisions - 1] = before
        now = task.observe(task.all, camera=False)["state"]
        return np.asarray((np.abs(self._visited - now[:, None]) < _SAME).all(axis=2).any(axis=1))

    @torch.no_grad()
    def _explore(self, flat: Tensor, state: Tensor, scripted: Bools, seen: Observation) -> Tensor:
        """The script's option in its worlds and the best one in the others; now and then any."""
        rng, count = self.rng, len(state)
        holding = seen["state"].copy()
        holding[:, HOLDING] = holding[:, CLOSING]  # the script rises whatever it has gripped
        script = grasp_at_random(self._policy.picker, rng, seen | {"state": holding})
        options = as_options(self._policy.tensor(script), state)
        jitter = state.new_tensor(rng.normal(0, _SCRIPT_JITTER, (count, 4)))
        options[:, MOVE] += jitter * (options[:, MOVE].abs() < 0.1) * options[:, MOVE].any(1, True)
        if len(greedy := self._policy.tensor(np.flatnonzero(~scripted))):
            value = partial(average := self._targets[0], average.see(flat[greedy]), state[greedy])
            options[greedy] = best_options(value, self._noise(len(greedy), _EXPLORING_CEM))[:, 0]
        kinds, anything = rng.choice(3, count, p=_RANDOM_KINDS), np.zeros((count, OPTION_SIZE))
        anything[:, MOVE] = rng.uniform(-1, 1, (count, 4)) * (kinds == 0)[:, None]
        anything[:, TOGGLE], anything[:, END] = kinds == 1, kinds == 2
        epsilon = self.recipe.qtopt.epsilon * (1 - 0.7 * self._done)
        return torch.where(
            state.new_tensor(rng.random((count, 1))) < epsilon, state.new_tensor(anything), options
        )

    def _noise(self, count: int, cem: tuple[int, int]) -> Tensor:
        return self._policy.tensor(self.rng.standard_normal((cem[0], count, cem[1], 4), np.float32))

    def _with_noise(self, batch: Batch) -> Batch:
        return batch | {"noise": self._noise(len(batch["state"]), _TARGET_CEM)}

    def _before_update(self, batch: Batch) -> Batch:
        self._follow()
        return self._with_noise(batch)

    def _losses(self, batch: Batch) -> Batch:
        (loss, seen), weight = self._bellman(batch), self.recipe.qtopt.truth
        heightmap = batch["relief"].permute(0, 3, 1, 2) / 255
        truths = {
            "relief": 10 * functional.mse_loss(seen.maps[:, :2], 2 * heightmap),
            "drift": extrinsic_loss(seen.extrinsic_error, batch["drift"]),
        }
        if "grasps" in batch and self.recipe.network.grasp_maps:
            signed = batch["grasps"].permute(0, 3, 1, 2).contiguous() / _NEITHER - 1
            truths |= grasp_map_losses(seen.grasps, torch.cat([signed, -signed], 1).relu())
        return {"q": loss} | {name: weight * each for name, each in truths.items()}

    def _bellman(self, batch: Batch) -> tuple[Tensor, TrunkOutput]:
        first, second = (
            partial(each, each.see(batch["next_flat"]), batch["next_state"])
            for each in self._targets
        )
        best = best_options(first, batch["noise"])
        smaller = torch.minimum(first(best), second(best))[:, 0].sigmoid()
        later = self.recipe.discount * smaller - self.recipe.qtopt.step_penalty
        wanted = torch.where(batch["ahead"] > 0, later, batch["lifted"].float())
        seen = self._network.see(batch["flat"])
        logits = self._network(seen, batch["state"], batch["option"][:, None])[:, 0]
        return 3 * functional.binary_cross_entropy_with_logits(logits, wanted.clamp(0, 1)), seen

    @torch.no_grad()
    def _follow(self) -> None:
        """Move the targets on by one update."""
        settings, (first, second) = self.recipe.qtopt, self._targets
        lagging, present = (
            [each for each in net.state_dict().values() if each.is_floating_point()]
            for net in (first, self._network)
        )
        torch._foreach_lerp_(lagging, present, settings.target_share)
        self._updates += 1
        if not self._updates % settings.lag:
            second.load_state_dict(self._waiting)
            self._waiting = copy.deepcopy(first.state_dict())
