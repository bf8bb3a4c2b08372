"""The `maps` network: the chance of each grasp in a tray. `Picker` turns those into actions."""

import numpy as np
from torch import Tensor

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.network import Choice, Network
from grasp_core.picking import Picker
from grasp_core.policy_card import PolicyCard
from grasp_core.sensors.observation import state_poses
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid
from grasp_policy.networks.top_view import TopView


class GraspMaps(TopView, Network):
    """Maps the grasps of a tray.

    For each heading, the logit of a good grip; then for each, that of landing on something.
    """

    output_names = "chances", "drift"

    def __init__(self, card: PolicyCard) -> None:
        grid = TrayGrid(card.cell)
        super().__init__(grid, card.view, card.channels, card.network.channels, 2 * ANGLES)
        self.expect_few(0)
        self._card, self._picker = card, Picker(grid, card.action)

    def outputs(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        maps, extrinsic_error = self(self.lay_flat(image))
        return maps.sigmoid(), extrinsic_error

    def to_choice(self, outputs: tuple[Floats, Floats], state: Floats, cell: Cell) -> Choice:
        return Choice(*self._picker_in(cell).act(*outputs, state))

    def object_position(self, image: Tensor, state: Tensor, cell: Cell) -> Floats:
        """On the tray's floor, under the best grasp."""
        chances, extrinsic_error = (each.cpu().numpy() for each in self.outputs(image, state))
        poses = state_poses(state.cpu().numpy())
        places_m = self._picker_in(cell).best(chances, extrinsic_error, poses).places_m
        return np.column_stack([places_m, np.full(len(places_m), cell.floor_height_m)])

    def _picker_in(self, cell: Cell) -> Picker:
        if self._picker.grid.cell is not cell:
            self._picker = Picker.for_policy(self._card, cell)
        return self._picker


NETWORK = GraspMaps
