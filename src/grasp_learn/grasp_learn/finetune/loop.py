"""Fine-tuning on a cell: attempt, put the object down somewhere new, and now and then learn."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import check
from grasp_core.memory import keep_freed_memory
from grasp_core.policy_card import PolicyCard
from grasp_core.robot.kinematics import Place, heading, tool_pose
from grasp_learn.algorithms.ranking.trainer import RankerTrainer
from grasp_learn.common.off_policy import OffPolicyTrainer
from grasp_learn.common.trainer import find_trainer
from grasp_learn.finetune.attempts import Attempt, FaultedError
from grasp_learn.finetune.folder import FinetuneFolder
from grasp_learn.finetune.self_supervised import beside_cube
from grasp_learn.runs.held_out import require_training_look
from grasp_learn.runs.recipe import Recipe
from grasp_sim.engines import default_engine
from grasp_sim.world.worlds import with_objects

#: For each kind of network: the method, and the simulated samples between two sets of attempts.
_METHODS = {
    "keypoints": ("distil", 12_000),
    "maps": ("maps", 1_500),
    "q": ("qtopt", 3_000),
    "ranker": ("outcomes", 200),
}
_BUFFER = 12_000
_WALL_M = 0.06  # kept between a tray's walls and where an object is let go


class CellClient(Protocol):
    """A cell that moves only by its twin, so every guard stays on. Each call waits for the end."""

    cell: Cell

    def attempt(self, policy: Path) -> tuple[Attempt, str]:
        """One episode from home, and why it ended."""

    def handle(self, name: str, place: Place) -> bool:
        """`put_down` or `pick_up`; whether it then holds something. May raise `FaultedError`."""

    def call_operator(self, reason: str, seed: int, place: Place) -> None:
        """Have any fault cleared, and the cube put at a place or the tray filled."""


def tuning_recipe(card: PolicyCard) -> Recipe:
    """The policy's own, made fit to go on from its weights; refuses what cannot be tuned."""
    if card.network.kind not in _METHODS or card.rules.name != "cell":
        raise GraspError("a policy of the published network or rules cannot be fine-tuned")
    recipe = check(Recipe, card.training.get("recipe", {}), "the policy's recipe")
    require_training_look(recipe.look)
    with_objects(card.cell, "train")
    on_policy = {"scripted_share": 0.0, "offline": "", "generator_share": 0.0}
    changes = {
        "method": _METHODS[card.network.kind][0],
        "network": card.network,
        "engine": "mujoco" if card.is_picker else default_engine(),
        "actors": 0,
        "buffer": _BUFFER,
        "teacher_share": 0.0,
        "qtopt": recipe.qtopt.model_copy(update=on_policy),
    }
    return recipe.model_copy(update=changes)


class Finetuning:
    """The loop of attempts and learning."""

    def __init__(self, folder: FinetuneFolder, cell_client: CellClient) -> None:
        self._folder, self._cell_client, self._plan = folder, cell_client, folder.plan
        self._policy, self._learnt_from = folder.newest_policy()
        self._cell = cell = cell_client.cell
        self._policy, self._places_object = (
            self._policy.in_cell(cell),
            cell.task.places_object,
        )
        self._rng = np.random.default_rng([self._plan.seed, len(folder.outcomes), 5])
        self._home_rad = float(heading(tool_pose(cell.home, cell.limits().chain)))
        self._trainer: OffPolicyTrainer | RankerTrainer | None = None
        self._fed = self._misses = 0
        self._place: Place | None = None  # where the cube is known to lie
        self._holding = self._fresh = False

    def run(self) -> Iterator[Attempt]:
        """The attempts that the folder still lacks."""
        folder, plan = self._folder, self._plan
        if len(folder.outcomes) < plan.attempts:
            self._call_operator("")
        while (done := len(folder.outcomes)) < plan.attempts:
            self._reset()
            if self._learnt_from < (due := self._attempts_to_learn_from(done)):
                self._learn(due)
            attempt, reason = self._cell_client.attempt(
                folder.candidate if self._learnt_from else folder.old
            )
            folder.add(attempt := attempt._replace(place=self._place))
            yield attempt
            if done + 1 < plan.attempts:
                self._take_in(attempt, reason)
        if folder.outcomes[-1] == "lifted":
            self._finish()

    def _attempts_to_learn_from(self, done: int) -> int:
        """The attempts to have learnt from by now. The weights stay fixed during a check."""
        first, every = self._plan.check, self._plan.tuning.every
        last = self._plan.attempts - first
        return last if done >= last else (done - (done - first) % every) * (done >= first)

    def _take_in(self, attempt: Attempt, reason: str) -> None:
        self._holding, self._fresh = attempt.lifted, False
        self._misses = 0 if attempt.lifted else self._misses + 1
        if attempt.place and beside_cube(attempt, self._cell).any():
            self._place = None
        if attempt.outcome == "fault":
            self._call_operator(reason)
        elif not self._place and self._misses >= self._plan.tuning.patience:
            self._call_operator(
                f"{self._misses} attempts in a row lifted nothing; is an object lost?"
            )

    def _reset(self) -> None:
        """A cube that was missed and not touched is fetched blind, so that it moves on too."""
        try:
            if self._place and not self._holding and not self._fresh:
                x, y, yaw = self._place
                # Across the last grip, which centres the cube the other way too.
                across = yaw - np.copysign(np.pi / 2, yaw - self._home_rad)
                if not (holding := self._cell_client.handle("pick_up", (x, y, float(across)))):
                    raise FaultedError("the cube is not where it was put down")
                self._holding = holding
            if self._holding:
                self._cell_client.handle("put_down", place := self._anywhere())
                self._lies_at(place)
        except FaultedError as fault:
            self._call_operator(str(fault))

    def _finish(self) -> None:
        try:
            self._cell_client.handle("put_down", self._anywhere())
        except (FaultedError, GraspError) as error:
            print(f"The object was not put down: {error}")

    def _call_operator(self, reason: str) -> None:
        if reason:
            self._folder.note_call(reason)
        self._cell_client.call_operator(
            reason, int(self._rng.integers(2**62)), place := self._anywhere()
        )
        self._lies_at(place)

    def _lies_at(self, place: Place) -> None:
        self._place = place if self._places_object else None
        self._holding, self._fresh, self._misses = False, True, 0

    def _anywhere(self) -> Place:
        *shares, turn = self._rng.uniform(-1, 1, 3)
        margin_m = 0.0 if self._places_object else -_WALL_M
        x, y = self._cell.object.in_area(np.array(shares), margin_m).tolist()
        return x, y, self._home_rad + float(turn) * np.pi / 4

    def _learn(self, attempts: int) -> None:
        """With the arm at rest. Each update has fresh simulated samples and real ones."""
        plan, card = self._plan, self._policy.card
        each = (plan.tuning.samples or _METHODS[card.network.kind][1]) / plan.tuning.every
        total, until = (round(each * n) for n in (plan.attempts - plan.check, attempts))
        if not self._trainer:
            keep_freed_memory()
            changes = {"samples": total, "learning_rate": plan.tuning.learning_rate}
            recipe = tuning_recipe(card).model_copy(update=changes)
            kind = cast(type[OffPolicyTrainer | RankerTrainer], find_trainer(recipe))
            self._trainer = kind(
                recipe, card.cell, plan.seed, round(each * self._learnt_from), self._policy
            )
        print(f"Learning from {attempts} attempts…", flush=True)
        for number in range(self._fed, attempts):
            self._trainer.add_attempt(self._folder.attempt(number), plan.tuning.real_share)
        self._fed = self._learnt_from = attempts
        while self._trainer.samples < until:
            self._trainer.round()
        self._policy.card = card.model_copy(
            update={"training": card.training | {"attempts": attempts}}
        )
        self._policy.save(self._folder.candidate)
