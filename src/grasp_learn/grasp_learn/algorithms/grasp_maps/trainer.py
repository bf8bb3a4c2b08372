"""Teaches `GraspMaps` every grasp in a tray at once, from the simulator's truth."""

import cv2
import numpy as np
from torch import Tensor

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.picking import RETREAT_M, Picker
from grasp_core.policy import Policy
from grasp_core.robot import kinematics
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.tray_grid import ANGLES, REACH_M, STEP_M, TrayGrid
from grasp_learn.common.buffer import Samples
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.off_policy import Experience, OffPolicyTrainer
from grasp_learn.common.supervised import SupervisedLearner
from grasp_learn.finetune.attempts import Attempt
from grasp_learn.finetune.self_supervised import (
    grasp_labels,
    grasp_losses,
    refined_extrinsic_errors,
)
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.maps import GraspMaps
from grasp_policy.networks.top_view import extrinsic_loss, grasp_map_losses
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.bin.heightmap import Heightmap
from grasp_sim.tasks.bin.objects import as_contents, draw_colours
from grasp_sim.world import scene

_LOOKS = 6  # of each tray
_WITHOUT_DEPTH = 0.12  # of the images, for a network that must also do with a photo
_FULL_SHARE = 0.6  # of the trays; the others are part of the way to empty
_HOVERING, _AT_HOME = 0.55, 0.25  # shares of the images; in the rest the gripper is anywhere


class GraspMapsTrainer(OffPolicyTrainer):
    """Trains the `maps` network on the true grasps of simulated trays.

    Nothing is grasped: the arm is only posed where a policy would look from.
    """

    def __init__(
        self, recipe: Recipe, cell: Cell, seed: int, samples: int = 0, start: Policy | None = None
    ) -> None:
        super().__init__(recipe, cell, seed, samples, start)
        network, card = self._policy.network, self._policy.card
        assert isinstance(network, GraspMaps)
        self._network, self._grid = network, TrayGrid(cell)
        self._heightmap, self._hover_m = (
            Heightmap(self._grid),
            Picker(self._grid, card.action).hover_m,
        )
        self._learner, self._rounds = (
            SupervisedLearner(network, recipe.learning, weakly(self._losses)),
            0,
        )

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.buffer, recipe.samples) * 85_000

    def collect(self) -> Experience:
        if not self._rounds % _LOOKS:
            self._fill()
        self._rounds += 1
        return Experience(self._photograph(), [])

    def add_attempt(self, attempt: Attempt, share: float) -> None:
        network, grid = self._network, self._grid
        if samples := grasp_labels(attempt, self._policy.card, self._policy.picker):
            samples["drift"] = refined_extrinsic_errors(
                network, self._policy.look(samples["image"])
            )
            samples["flat"] = self._flat(samples.pop("image"))
            self._learner.add_real(
                samples, lambda b: grasp_losses(network(b["flat"]), b, grid), share
            )

    def _fill(self) -> None:
        task, rng, count = self.task, self.rng, self.recipe.worlds
        task.reset(task.all)
        self._scenes = task.worlds.scenes.copy()
        poses = scene.object_poses(self._scenes)
        left = rng.integers(task.spec.object_count, size=count)
        left[rng.random(count) < _FULL_SHARE] = task.spec.object_count
        poses[poses[..., 2].argsort().argsort() >= left[:, None], 1] = (
            scene.ABSENT_M
        )  # the highest go first
        maps = self._heightmap.grasps(self._scenes, task.worlds.props)
        self._maps = np.rint(255 * maps).astype(np.uint8)

    def _photograph(self) -> Samples:
        task, rng, props = self.task, self.rng, self.task.worlds.props.copy()
        task.cameras.resample(task.all, rng)
        as_contents(props)["colours"] = draw_colours(rng, len(props), task.spec.object_count)
        for row, maps in zip(self._scenes, self._maps, strict=True):
            row[scene.joints(task.cell)] = self._vantage(maps)
        extrinsic_errors = true_extrinsic_errors(task, self._grid)
        maps = as_they_appear(self._maps, extrinsic_errors, self._grid)
        images = task.picture(task.all, self._scenes, props)
        if self._policy.card.network.without_depth:
            images[rng.random(len(images)) < _WITHOUT_DEPTH, ..., 3:] = 0
        return {"flat": self._flat(images), "drift": extrinsic_errors, "maps": maps}

    def _flat(self, images: Pixels) -> Tensor:
        return self._network.lay_flat(self._policy.look(images))

    def _vantage(self, maps: Pixels) -> Floats:
        """Joints from which a policy might look at a tray with these grasps."""
        rng, grid, cell, dice = self.rng, self._grid, self.task.cell, self.rng.random()
        chain = self.task.limits.chain
        if dice < _AT_HOME:
            return cell.home + rng.uniform(-0.015, 0.015, len(cell.home))
        place, heading = cell.object.in_area(rng.uniform(-1, 1, 2)), rng.uniform(0, np.pi)
        height_m = self._hover_m + rng.choice([0.0, RETREAT_M])
        if dice < _AT_HOME + _HOVERING and len(good := np.argwhere(maps[..., :ANGLES] > 100)):
            row, column, angle = rng.choice(good)
            place = grid.to_base(
                (np.array([row, column]) + rng.normal(0.5, 1, 2)) * STEP_M - grid.half_m
            )
            heading, height_m = grid.headings[angle] + rng.normal(0, 0.3), self._hover_m
        elif dice > 0.96:
            place, height_m = np.array(BinSpec(cell).tray.drop_zone_m), self._hover_m + 0.13
        at_home = float(kinematics.heading(kinematics.tool_pose(cell.home, chain)))
        goal = kinematics.pointing_down(
            at_home + (heading - at_home + np.pi / 2) % np.pi - np.pi / 2
        )
        goal[:3, 3] = *place, height_m
        return kinematics.solve(cell.home, goal, chain)[0]

    def _losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        maps, extrinsic_error = self._network(batch["flat"])
        losses = grasp_map_losses(maps, batch["maps"].permute(0, 3, 1, 2) / 255)
        return losses | {"drift": extrinsic_loss(extrinsic_error, batch["drift"])}


def true_extrinsic_errors(task: Task, grid: TrayGrid) -> Floats:
    return grid.extrinsic_errors(
        task.view, task.cameras.appearances["camera"], task.cameras.appearances["zoom"]
    )


def as_they_appear(
    maps: Pixels, extrinsic_errors: Floats, grid: TrayGrid, outside: int = 0
) -> Pixels:
    """True maps, (n, rows, columns, channels), as cameras with these errors show them."""
    shown, centre = np.empty_like(maps), (np.array(grid.shape) - 1) / 2
    for true, extrinsic_error, out in zip(maps, extrinsic_errors, shown, strict=True):
        stretch = np.eye(2) + extrinsic_error[:, :2] / REACH_M
        shift = centre - stretch @ centre + extrinsic_error[:, 2] / STEP_M
        warp = np.column_stack([stretch[::-1, ::-1], shift[::-1]])  # OpenCV has columns first
        out[:] = cv2.warpAffine(true, warp, grid.shape[::-1], borderValue=(outside,) * 4).reshape(
            out.shape
        )
    return shown
