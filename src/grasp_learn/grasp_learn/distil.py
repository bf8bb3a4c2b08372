"""Distils the teacher into a student that sees only what the real cell measures (DAgger)."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grasp_core.cell import Cell
from grasp_core.network import NAMED_KEYPOINTS, Prediction, cell_centres
from grasp_core.observation import View, observe
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_core.robotiq import STROKE_M, GripperReading
from grasp_learn.buffer import Buffer
from grasp_learn.collect import Collector
from grasp_learn.recipe import Recipe
from grasp_learn.seeds import training_rng
from grasp_sim.lift import Lift

# The rough size of each state value's changes, as in STATE_NAMES.
_STATE_SCALE = (0.05, 0.05, 0.02, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.3, 0.5, 0.5)
_WARM_UP_SHARE = 0.03


class Distillation:
    def __init__(self, recipe: Recipe, cell: Cell, seed: int) -> None:
        self._recipe, self._rng = recipe, training_rng(seed)
        torch.manual_seed(seed)
        view = View.of(cell, recipe.image_size, recipe.crop)
        card = PolicyCard(network=recipe.network, view=view, action=recipe.action, cell=cell)
        self.student = Policy(card)
        self.task = Lift(
            cell,
            recipe.worlds,
            layout=recipe.action,
            view=view,
            look=recipe.look,
            engine=recipe.engine,
            rng=self._rng,
        )
        network = self.student.network
        half_way = GripperReading(0.75 * STROKE_M, 0.5, 0.5, False)
        at_home = observe(np.empty(0, np.uint8), cell.home[None], half_way, self.task.limits.tool)
        network.state_mean[:] = torch.from_numpy(at_home["state"][0])
        network.state_mean[2] = cell.table.height_m + cell.object.size_m
        network.state_scale[:] = torch.tensor(_STATE_SCALE)
        self._optimiser = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True
        )
        self.samples = 0

    def rounds(self) -> Iterator[dict[str, float]]:
        """Train until the recipe's samples are used, yielding figures after each decision."""
        recipe, owed, losses = self._recipe, 0.0, {}
        collector, buffer = Collector(self.task, self.student, recipe), Buffer(recipe.buffer)
        while self.samples < recipe.samples:
            done = self.samples / recipe.samples
            handed_over = 2 * done / max(recipe.teacher_share, 1e-9) - 1
            buffer.add(collector.collect(teacher_drives=1 - handed_over))
            self.samples += recipe.worlds
            owed += recipe.worlds * recipe.replay / recipe.batch
            rate = recipe.learning_rate * min((done + 1e-3) / _WARM_UP_SHARE, 1, 1.6 * (1 - done))
            self.student.network.train()
            while owed >= 1:
                losses = self._update(buffer.draw(recipe.batch, self._rng), rate)
                owed -= 1
            self.student.network.eval()
            lifted, halted = np.mean(collector.recent or [(0, 0)], axis=0)
            yield {"episodes/lifted": lifted, "episodes/halted": halted, **losses}

    def _update(self, batch: dict[str, Tensor], rate: float) -> dict[str, float]:
        network = self.student.network
        losses = _losses(network(batch["image"], batch["state"]), batch)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.zero_grad()
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        self._optimiser.step()
        return {f"loss/{name}": loss.item() for name, loss in losses.items()}


def _losses(predicted: Prediction, truth: dict[str, Tensor]) -> dict[str, Tensor]:
    side, action = predicted.heat.shape[-1], truth["action"]
    # Bilinear weights on the cells around each true keypoint, whose mean is that keypoint.
    apart = (cell_centres(side, action.device) - truth["keypoints"][:, :, None]).abs()
    wanted = (1 - apart * side / 2).clamp(min=0).prod(dim=-1)
    found = predicted.keypoints[:, :NAMED_KEYPOINTS]
    close = predicted.action[:, -1], (action[:, -1] > 0).float()
    return {
        "heat": -0.2 * (wanted * predicted.heat[:, :NAMED_KEYPOINTS].flatten(2)).sum(2).mean(),
        "keypoints": 10 * functional.smooth_l1_loss(found, truth["keypoints"], beta=0.01),
        "offset": 2
        * functional.smooth_l1_loss(predicted.estimate[:, :3], truth["estimate"][:, :3], beta=0.1),
        "yaw": functional.mse_loss(predicted.estimate[:, 3:], truth["estimate"][:, 3:]),
        "move": 2 * functional.smooth_l1_loss(predicted.action[:, :-1], action[:, :-1], beta=0.3),
        "gripper": functional.binary_cross_entropy_with_logits(*close),
    }
