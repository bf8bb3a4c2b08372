"""QT-Opt (Kalashnikov et al., 2018): Q-learning with no actor, on a sparse reward."""

import copy
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grasp_core.arrays import Bools
from grasp_core.cell import Cell
from grasp_core.observation import Observation
from grasp_core.q_network import (
    CEM_ROUNDS,
    CEM_SAMPLES,
    CLOSING,
    END,
    MOVE,
    OPTION_SIZE,
    TOGGLE,
    QNetwork,
    as_actions,
    as_options,
    best_options,
)
from grasp_core.tray_grid import TrayGrid
from grasp_learn.buffer import Samples
from grasp_learn.evaluate import task_for
from grasp_learn.lessons import Lessons
from grasp_learn.random_grasps import grasp_at_random
from grasp_learn.recipe import Recipe
from grasp_learn.replay import CUT_SHORT, ENDED, Replay
from grasp_learn.trainer import Figures, State, Trainer
from grasp_learn.tray_maps import as_they_appear, drift_loss, true_drifts
from grasp_sim.relief import Relief

_RANDOM_KINDS = (0.75, 0.17, 0.08)  # move, toggle, end
_SCRIPT_JITTER = 0.12  # of an option's values, which is half a millimetre around no move


class QtOpt(Trainer):
    """A round is one decision in each world."""

    def __init__(self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0) -> None:
        super().__init__(recipe, cell, seed, samples)
        network, card = self._policy.network, self._policy.card
        assert isinstance(network, QNetwork)
        self.task = task_for(card, recipe.worlds, recipe.look, recipe.engine, self.rng)
        self._network, self._grid = network, TrayGrid(cell)
        self._relief = Relief(self._grid)
        # A running average of the weights, and a copy of that average from some updates ago.
        self._targets = nn.ModuleList(copy.deepcopy(network) for _ in range(2)).requires_grad_(False)
        self._waiting, self._updates = copy.deepcopy(network.state_dict()), 0
        self._layout = card.model_dump_json(include={"view", "generator", "action", "cell"})
        self._replay = Replay(recipe.buffer)
        if recipe.qtopt.offline:
            self._replay = Replay.load(Path(recipe.qtopt.offline).expanduser(), self._layout)
        self._lessons = Lessons(network, recipe.learning, self._losses, self._replay)
        self._recent: deque[tuple[bool, bool]] = deque(maxlen=300)
        self._dice = self.rng.random(recipe.worlds)
        self.task.reset(self.task.all)

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.buffer, recipe.samples) * (28_000 + 23_000 * recipe.stacked)

    def round(self) -> Figures:
        recipe, done = self.recipe, self.samples / self.recipe.samples
        if not recipe.qtopt.offline:
            self._replay.add(self._collect(2 - 2 * done / max(recipe.qtopt.scripted_share, 1e-9)))
        self.samples += recipe.worlds
        figures = self._lessons.learn(recipe.worlds, done, self.rng) if len(self._replay) > 4 * recipe.worlds else {}
        if self._recent:
            lifted, halted = np.mean(self._recent, axis=0)
            figures = figures | {"episodes/lifted": lifted, "episodes/halted": halted}
        return figures

    def state(self) -> State:
        lagged = {"targets": self._targets.state_dict(), "waiting": self._waiting}
        state = self._lessons.state() | lagged | {"policy": self._policy.weights()}
        return state | {"buffer": Replay(1).state()} if self.recipe.qtopt.offline else state

    def restore(self, state: State) -> None:
        self._lessons.restore(state)
        self._replay.cut()
        self._policy.set_weights(state["policy"])
        self._targets.load_state_dict(state["targets"])
        self._waiting = copy.deepcopy(state["waiting"])

    def leave(self, folder: Path) -> None:
        if self.recipe.qtopt.save_buffer:
            self._replay.save(folder, self._layout)

    def _collect(self, scripted_share: float) -> Samples:
        task, rng, worlds = self.task, self.rng, self.task.worlds
        task.restyle_some(self.recipe.restyle_rate)
        seen, drifts = self._policy.perceive(task.observe(task.all)), true_drifts(task, self._grid)
        flat = self._network.trunk.lay_flat(torch.from_numpy(seen["image"]))
        relief = as_they_appear(self._relief.coarse(worlds.scenes, worlds.props), drifts, self._grid)
        state, scripted = torch.from_numpy(seen["state"]), self._dice < scripted_share
        options = self._explore(flat, state, scripted, seen)
        outcome = task.step(task.all, as_actions(options, state).numpy())
        ahead = np.select([outcome.cut_short, outcome.terminal], [CUT_SHORT, ENDED], len(task.all))
        over = outcome.over
        self._recent.extend(zip(outcome.lifted[over], outcome.halted[over], strict=True))
        task.reset(task.all[over])
        self._dice[over] = rng.random(over.sum())
        known = {"flat": flat.numpy(), "state": seen["state"], "option": options.numpy()}
        results = {"reward": outcome.reward.astype(np.float32), "ahead": ahead}
        return known | results | {"drift": drifts, "relief": relief}

    @torch.no_grad()
    def _explore(self, flat: Tensor, state: Tensor, scripted: Bools, seen: Observation) -> Tensor:
        """The script's option in its worlds and the best one in the others; now and then any."""
        rng, count = self.rng, len(state)
        holding = state.clone()
        holding[:, CLOSING + 1] = holding[:, CLOSING]  # the script rises whatever it has gripped
        script = grasp_at_random(self._policy.picker, rng, seen | {"state": holding.numpy()})
        options = as_options(torch.from_numpy(script.actions), state)
        jitter = state.new_tensor(rng.normal(0, _SCRIPT_JITTER, (count, 4)))
        options[:, MOVE] += jitter * (options[:, MOVE].abs() < 0.1) * options[:, MOVE].any(1, True)
        if (greedy := torch.from_numpy(~scripted)).any():
            value = partial(self._network, self._network.see(flat[greedy]), state[greedy])
            options[greedy] = best_options(value, self._noise(int(greedy.sum())))[:, 0]
        kinds, anything = rng.choice(3, count, p=_RANDOM_KINDS), np.zeros((count, OPTION_SIZE))
        anything[:, MOVE] = rng.uniform(-1, 1, (count, 4)) * (kinds == 0)[:, None]
        anything[:, TOGGLE], anything[:, END] = kinds == 1, kinds == 2
        chosen = rng.random(count) < self.recipe.qtopt.epsilon * np.where(scripted, 0.5, 1)
        options[chosen] = state.new_tensor(anything[chosen])
        return options

    def _noise(self, count: int) -> Tensor:
        return torch.from_numpy(self.rng.standard_normal((CEM_ROUNDS, count, CEM_SAMPLES, 4), np.float32))

    def _losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        self._follow()
        wanted, (first, second) = batch["reward"].clone(), self._targets
        if len(state := batch["next_state"]):
            values = [partial(each, each.see(batch["next_flat"]), state) for each in (first, second)]
            best = best_options(values[0], self._noise(len(state)))
            smaller = torch.minimum(values[0](best), values[1](best))[:, 0].sigmoid()
            wanted[batch["ahead"] > 0] += self.recipe.discount * smaller
        seen = self._network.see(batch["flat"])
        logits = self._network(seen, batch["state"], batch["option"][:, None])[:, 0]
        relief = batch["relief"].permute(0, 3, 1, 2) / 255
        truth = self.recipe.qtopt.truth
        return {
            "q": 3 * functional.binary_cross_entropy_with_logits(logits, wanted.clamp(0, 1)),
            "relief": 10 * truth * functional.mse_loss(seen.maps[:, :2], 2 * relief),
            "drift": truth * drift_loss(seen.drift, batch["drift"]),
        }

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
