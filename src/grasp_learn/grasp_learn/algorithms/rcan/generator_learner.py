"""Teaches RCAN's generator on a task's states, each drawn in a random look and canonical."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grasp_core.arrays import Pixels
from grasp_core.sensors.observation import for_people
from grasp_learn.common.buffer import Buffer
from grasp_learn.common.callbacks import weakly
from grasp_learn.common.gpu import Batch, graphed, learner_device, restore, set_rate
from grasp_learn.common.supervised import rate_share
from grasp_learn.common.trainer import Metrics, State
from grasp_learn.runs.recipe import Recipe
from grasp_policy.networks.generator import CLASSES, CanonicalImages, Generator, as_pixels
from grasp_sim.randomization.looks import load_look
from grasp_sim.render.cpu.cameras import Cameras
from grasp_sim.tasks.base import Task
from grasp_sim.threads import cores
from grasp_sim.world import scene

_FILTERS = (32, 32, 64, 128)
_SCALES = 3
_OBJECT_STRESS = 3
# The discriminator costs more than the generator, so it sees one image in so many.
_JUDGED_SHARE = 8
_PALETTE = np.array(
    [(230, 40, 40), (200, 200, 200), (60, 160, 60), (50, 90, 200), (0, 0, 0)], np.uint8
)


class Discriminator(nn.Module):
    """Scores patches of an image as canonical, at full, half and quarter size."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in zip((3, *_FILTERS), _FILTERS, strict=False):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.LeakyReLU(0.2)]
        self.patches = nn.Sequential(*layers, nn.Conv2d(_FILTERS[-1], 1, 1))

    def forward(self, colour: Tensor) -> Tensor:
        """Logits, (n, patches), of colours (n, 3, size, size) from 0 to 1."""
        scaled = (functional.avg_pool2d(2 * colour - 1, 2**level) for level in range(_SCALES))
        return torch.cat([self.patches(each).flatten(1) for each in scaled], 1)


def pairwise_error(predicted: Tensor, wanted: Tensor) -> Tensor:
    """MPSE: the mean squared error of the differences between all pairs of an image's values."""
    return 2 * (predicted - wanted).flatten(1).var(dim=1).mean()


class GeneratorLearner:
    """Trains RCAN's generator on pairs of randomised and canonical images."""

    def __init__(self, generator: Generator, recipe: Recipe, task: Task) -> None:
        self._generator, self._recipe, self._task, cell = generator, recipe, task, task.cell
        self._discriminator, self._pairs = (
            Discriminator().to(learner_device()),
            Buffer(recipe.rcan.buffer),
        )
        self._optimisers = [
            torch.optim.Adam(network.parameters(), betas=(0.7, 0.99))
            for network in (generator, self._discriminator)
        ]
        self._fast_update = graphed(weakly(self._update), *self._optimisers)
        self._random, self._canonical = (
            Cameras(cell, load_look(look), task.lens, task.view.shape[:2], recipe.worlds, cores())
            for look in (recipe.look, "canonical")
        )
        # Depth runs from 0 at the camera to 1 at twice its distance from the pick area.
        centre = (*cell.object.area_centre_m, cell.table.height_m)
        self._furthest_m = 2 * np.linalg.norm(np.subtract(cell.camera.position_m, centre))
        self._metrics: Metrics = {}
        self._owed = 0.0

    @staticmethod
    def buffer_bytes(recipe: Recipe) -> int:
        return min(recipe.rcan.buffer, recipe.samples) * 8 * recipe.image_size**2

    def learn(self, done: float) -> Metrics:
        """Render pairs of the task, and learn. `done` is the share of training so far."""
        settings = self._recipe.rcan
        self._owed += self._add_pairs() * settings.replay / settings.batch
        for optimiser, scale in zip(self._optimisers, (1.0, 0.1), strict=True):
            set_rate(optimiser, settings.learning_rate * rate_share(done) * scale)
        losses: Batch = {}
        while self._owed >= 1:
            losses = self._fast_update(self._pairs.sample(settings.batch, self._task.rng))
            self._owed -= 1
        self._metrics |= {f"rcan/{name}": loss.item() for name, loss in losses.items()}
        return self._metrics

    def forget_pairs(self) -> None:
        self._pairs = Buffer(self._recipe.rcan.buffer)

    def picture(self, seed: int) -> Pixels | None:
        """Columns of the source; then colour, mask and depth, each generated above the truth."""
        if not len(self._pairs):
            return None
        batch = self._pairs.sample(10, np.random.default_rng(seed))
        with torch.inference_mode():
            made = CanonicalImages(*(each.cpu() for each in self._generator(batch["source"])))
        batch = {name: each.cpu() for name, each in batch.items()}
        colour, mask, depth = as_pixels(made.colour), made.mask.argmax(1), as_pixels(made.depth)
        rows = [batch["source"].numpy(), colour.numpy(), batch["colour"].numpy()]
        rows += [_PALETTE[mask.numpy()], _PALETTE[batch["mask"].numpy()]]
        for depths in (depth.numpy(), batch["depth"].numpy()):
            rows.append(np.array([for_people(each.repeat(4, axis=-1))[1] for each in depths]))
        return np.vstack([np.hstack(list(row)) for row in rows])

    def state(self) -> State:
        return {
            "rcan": [each.state_dict() for each in self._learners()],
            "pairs": self._pairs.state(),
        }

    def restore(self, state: State) -> None:
        for each, saved in zip(self._learners(), state["rcan"], strict=True):
            restore(each, saved)
        self._pairs.restore(state["pairs"])

    def _learners(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self._generator, self._discriminator, *self._optimisers]

    def _add_pairs(self) -> int:
        """Draw some worlds' present state twice: in a fresh random look, and canonical."""
        task, rng, recipe = self._task, self._task.rng, self._recipe
        worlds = rng.permutation(task.all)[: max(round(recipe.rcan.share * len(task.all)), 1)]
        scenes, props = task.worlds.scenes[worlds], task.worlds.props[worlds]
        empty = rng.random(len(worlds)) < recipe.empty_share
        scenes[empty] = scene.without_object(scenes[empty])
        self._random.resample(worlds, rng)
        self._canonical.show_canonical(worlds, self._random.appearances[worlds])
        depth_m, mask = self._canonical.render_ground_truth(worlds, scenes, props)
        pairs = {
            "source": self._random.render(worlds, scenes, props, rng),
            "colour": self._canonical.render(worlds, scenes, props, rng),
            "mask": mask,
            "depth": np.rint(255 * (depth_m / self._furthest_m).clip(0, 1)).astype(np.uint8)[
                ..., None
            ],
        }
        self._pairs.add(pairs)
        return len(worlds)

    def _update(self, batch: Batch) -> Batch:
        weights, made = self._recipe.rcan, self._generator(batch["source"])
        colour, depth = (batch[name].permute(0, 3, 1, 2) / 255 for name in ("colour", "depth"))
        mask = torch.eye(CLASSES, device=colour.device)[batch["mask"].long()].permute(0, 3, 1, 2)
        judged = max(len(colour) // _JUDGED_SHARE, 1)
        fake = self._discriminator(made.colour[:judged])
        # MPSE is blind to an image's mean, which the policy is not.
        offset = (made.colour - colour).mean(dim=(1, 2, 3)).square().mean()
        # The object is a hundredth of the image, and its corners give its yaw.
        stress = 1 + _OBJECT_STRESS * functional.max_pool2d(mask[:, :1], 3, 1, 1)
        losses = {
            "colour": weights.colour
            * (pairwise_error(stress * made.colour, stress * colour) + offset),
            "mask": weights.mask * functional.mse_loss(made.mask, mask),
            "depth": weights.depth * functional.mse_loss(made.depth, depth),
            "gan": weights.gan * functional.softplus(-fake).mean(),
        }
        real = self._discriminator(colour[:judged])
        judging = functional.softplus(-real).mean() + functional.softplus(fake).mean()
        making = torch.stack(list(losses.values())).sum()
        for loss, optimiser in zip((making, judging), self._optimisers, strict=True):
            optimiser.zero_grad()
            torch.autograd.backward(
                loss, inputs=optimiser.param_groups[0]["params"], retain_graph=loss is making
            )
        for optimiser in self._optimisers:
            optimiser.step()
        return {name: loss.detach() for name, loss in (losses | {"judge": judging}).items()}
