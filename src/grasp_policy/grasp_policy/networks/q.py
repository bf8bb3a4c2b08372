"""QT-Opt's Q-network, and the cross-entropy method that finds its best action.

An option is a move of the grip point, a toggle of the gripper or the end of the episode, as
x, y, z and yaw from -1 to 1, then 1 for a toggle and 1 for the end. A move's values are raised to a
power on the way to an action, so that short moves are as easy to find as long ones.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grasp_core.network import Network
from grasp_core.policy_card import PolicyCard
from grasp_core.sensors.observation import CLOSING, STATE_NAMES
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid, grasp_scores, with_extrinsic_error
from grasp_policy.networks.top_view import TopView

MOVE, TOGGLE, END, OPTION_SIZE = slice(0, 4), 4, 5, 6
_ELITES = 6
_ACTING_ROUNDS, _ACTING_SAMPLES = 3, 512
_GRIPPER = slice(STATE_NAMES.index("opening"), None)
_FEATURES, _SCALARS, _GRASP_VALUES = 4, 15, 6
# Where the maps are read, in the frame of the gripper at its goal: across the pads, and between.
_PROBES_M = [(across, 0.016 * step) for across in (-0.009, 0.009) for step in range(-4, 5)]


class TrunkOutput(NamedTuple):
    """All that the image trunk makes of an image."""

    maps: Tensor  # (n, _FEATURES, rows, columns); the first is taught heights, the second objects
    extrinsic_error: Tensor
    grasps: Tensor  # logits as from `GraspMaps`; none without `NetworkShape.grasp_maps`
    promise: Tensor  # (n, 1, rows, columns), the best score of those near each cell
    best: Tensor  # (n, 1), the best of all


class QNetwork(Network):
    """The head reads the trunk's maps where an option would put the fingers."""

    _probes: Tensor
    _draws: Tensor
    _full_move: Tensor
    _centre_m: Tensor
    _half_m: Tensor

    def __init__(self, card: PolicyCard) -> None:
        super().__init__()
        shape, grid, layout = card.network, TrayGrid(card.cell), card.action
        outputs, hidden = _FEATURES + 2 * ANGLES * shape.grasp_maps, shape.hidden
        self.trunk = TopView(grid, card.view, card.channels, shape.channels, outputs)
        self.trunk.expect_few(_FEATURES)
        inputs = _FEATURES * len(_PROBES_M) + _SCALARS + _GRASP_VALUES * shape.grasp_maps
        self.head = nn.Sequential(
            nn.Linear(inputs, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            last := nn.Linear(hidden, 1),
        )
        # An optimistic start would make waiting look better than any grasp, for a long time.
        nn.init.constant_(last.bias, -3.0)
        draws = np.random.default_rng(0).standard_normal((_ACTING_ROUNDS, 1, _ACTING_SAMPLES, 4))
        constants = {
            "_probes": _PROBES_M,
            "_draws": draws,
            "_full_move": [layout.move_m] * 3 + [1.0],
            "_centre_m": grid.cell.object.area_centre_m,
            "_half_m": grid.half_m,
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self._grid, self._layout, self._limits = grid, layout, grid.cell.limits()

    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        options = self.choose(self.trunk.lay_flat(image), state)
        return as_actions(options, state), torch.zeros_like(state[:, 0], dtype=torch.bool)

    def see(self, flat: Tensor) -> TrunkOutput:
        maps, extrinsic_error = self.trunk(flat)
        promise = (grasps := maps[:, _FEATURES:].contiguous()).detach().sigmoid()
        if grasps.shape[1]:
            scores = grasp_scores(promise[:, :ANGLES], promise[:, ANGLES:]).amax(1, keepdim=True)
            promise = functional.max_pool2d(scores, 3, 1, 1)
        return TrunkOutput(
            maps[:, :_FEATURES], extrinsic_error, grasps, promise, promise.amax((2, 3))
        )

    def choose(self, flat: Tensor, state: Tensor) -> Tensor:
        """The best options, (n, OPTION_SIZE). CEM's draws are the same at every call."""
        noise = self._draws.expand(-1, len(state), -1, -1)
        return best_options(partial(self, self.see(flat), state), noise)[:, 0]

    def forward(self, seen: TrunkOutput, state: Tensor, options: Tensor) -> Tensor:
        """The logit of Q, (n, k), for options (n, k, OPTION_SIZE)."""
        grid, limits, area = self._grid, self._limits, self._grid.cell.object
        move = _raised(options[..., MOVE]) * self._full_move
        turn, (cos, sin) = (
            move[..., 3] * self._layout.turn_rad,
            (limits.walls.cos, limits.walls.sin),
        )
        x, y = (state[:, None, :2] + move[..., :2] - self._centre_m).unbind(-1)
        x, y = cos * x + sin * y, cos * y - sin * x
        heading = torch.atan2(-state[:, 3:4], state[:, 4:5]) + turn
        cosine, sine = (each(heading - grid.yaw_rad)[..., None] for each in (torch.cos, torch.sin))
        across, along = self._probes.T
        points = torch.stack(
            [
                x[..., None] + cosine * across - sine * along,
                y[..., None] + sine * across + cosine * along,
            ],
            -1,
        ).flatten(1, 2)
        points = with_extrinsic_error(points, seen.extrinsic_error.detach())
        places = (points / self._half_m).flip(-1).unflatten(1, (x.shape[1], -1))
        probed = functional.grid_sample(seen.maps, places, align_corners=False)

        height = state[:, 2:3].expand_as(x) - limits.table_m - limits.tip_m
        goal = (height + move[..., 2]).clamp(min=0)
        half_x, half_y = np.array(area.area_size_m) / 2
        scalars = [
            *(
                10 * height - 1,
                10 * goal.clamp(max=0.3) - 1,
                (-goal / 0.02).exp(),
                (-height / 0.02).exp(),
            ),
            (move[..., :2].norm(dim=-1) / 0.03).tanh(),
            move[..., :2].norm(dim=-1) * 5,
            (2 * turn.abs()).tanh(),
            heading.abs() - 1,
            *(((end - each.abs()) / 0.04).tanh() for end, each in ((half_x, x), (half_y, y))),
            *(2 * options[..., TOGGLE], 2 * options[..., END]),
            *(2 * state[:, None, _GRIPPER] - 1).expand(-1, x.shape[1], -1).unbind(-1),
        ]
        if seen.grasps.shape[1]:
            scalars += _grasp_values(seen, places.mean(2, keepdim=True), heading - grid.yaw_rad)
        inputs = torch.cat([probed.permute(0, 2, 3, 1).flatten(2), torch.stack(scalars, -1)], -1)
        logits: Tensor = self.head(inputs)[..., 0]
        return logits


def _grasp_values(seen: TrunkOutput, places: Tensor, headings: Tensor) -> list[Tensor]:
    """What the grasp maps say of places (n, k, 1, 2), from -1 to 1, and headings in the grid."""
    logits, near = (
        functional.grid_sample(each, places, padding_mode="border", align_corners=False)[..., 0]
        for each in (seen.grasps.detach(), seen.promise)
    )
    angles = torch.arange(ANGLES, device=headings.device)[:, None]
    steps = headings[:, None] * ANGLES / torch.pi - angles
    weights = (1 - (steps - ANGLES * (steps / ANGLES).round()).abs()).clamp(min=0)
    logits = (logits.unflatten(1, (2, ANGLES)) * weights[:, None]).sum(2)
    grip, landing = logits.sigmoid().unbind(1)
    scores = grasp_scores(grip, landing), near[:, 0], seen.best.expand_as(grip)
    return [*(logits / 2 + 1).unbind(1), 4 * landing, *(6 * each.sqrt() - 2 for each in scores)]


def best_options(value: Callable[[Tensor], Tensor], noise: Tensor) -> Tensor:
    """The best option seen, (n, 1, OPTION_SIZE), in rounds of CEM over moves; and the other two.

    `noise` is standard normal, (rounds, n, samples, 4). The first round's moves are uniform.
    """
    best = noise.new_zeros((noise.shape[1], 2, OPTION_SIZE))
    best[:, 0, TOGGLE] = best[:, 1, END] = 1.0
    moves, rounds = torch.erf(noise[0] / 2**0.5), len(noise)
    for number in range(1, rounds + 1):
        options = torch.cat([functional.pad(moves, (0, 2)), best], 1)
        values = value(options)
        best = options.take_along_dim(values.argmax(dim=1)[:, None, None], 1)
        if number < rounds:
            elites = moves.take_along_dim(
                values[:, : moves.shape[1]].topk(_ELITES)[1][..., None], 1
            )
            spread, mean = torch.std_mean(elites, dim=1, keepdim=True)
            moves = (mean + spread * noise[number]).clamp(-1, 1)
    return best


def _raised(moves: Tensor) -> Tensor:
    """Cubes, and the yaw's square with its sign."""
    return moves * moves.abs() * functional.pad(moves[..., :3].abs(), (0, 1), value=1.0)


def as_actions(options: Tensor, state: Tensor) -> Tensor:
    """Actions with a terminate value, (n, 6), from options (n, OPTION_SIZE)."""
    flags = torch.stack(
        [options[:, END] > 0, (options[:, TOGGLE] > 0) != (state[:, CLOSING] > 0)], 1
    )
    return torch.cat([_raised(options[:, MOVE]), 2.0 * flags - 1], 1)


def as_options(actions: Tensor, state: Tensor) -> Tensor:
    """The inverse of `as_actions`; a toggle or an end drops the move that came with it."""
    end = actions[:, -2] > 0
    toggle = ((actions[:, -1] > 0) != (state[:, CLOSING] > 0)) & ~end
    roots = 1 / actions.new_tensor([3, 3, 3, 2])
    moves = actions[:, MOVE].sign() * actions[:, MOVE].abs() ** roots * ~(toggle | end)[:, None]
    return torch.column_stack([moves, toggle, end])


NETWORK = QNetwork
