"""Compiles the picker's numeric loops at start-up. In mid-motion that would stall a node."""

import numpy as np

from grasp_core.cell import Cell
from grasp_core.collision.bin_model import nearest_on_section
from grasp_core.collision.body import Body
from grasp_core.collision.heightmap import Heightmap
from grasp_core.collision.registration import Pinhole
from grasp_core.control.paths import PathFollower
from grasp_core.robot.kinematics import pointing_down
from grasp_core.sensors.observation import View, project, rays
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.proposals import PROPOSAL
from grasp_core.twin.perception import mapper_for
from grasp_core.twin.pick_paths import PickPaths

_BLOCK_M, _BLOCK_PX = 0.03, 10


def sample_heightmap(cell: Cell) -> Heightmap:
    """Of a block on the tray's floor."""
    view, model = View.for_heightmaps(cell), BinSpec(cell).model
    joints = plan_viewpoints(cell, model).bin[0] if cell.camera.on_wrist else cell.home
    camera = Pinhole(pose := cell.camera_pose(joints), view.lens(cell.camera))
    heights_m = np.full(view.shape[:2], model.floor_m, np.float32)
    x, y = project(np.array([*model[:2], model.floor_m]), *camera).astype(int).clip(_BLOCK_PX)
    heights_m[y - _BLOCK_PX : y + _BLOCK_PX, x - _BLOCK_PX : x + _BLOCK_PX] += _BLOCK_M
    depth_m = (heights_m - np.float32(pose[2, 3])) / rays(*camera, heights_m.shape)[2]
    colour = np.zeros((*depth_m.shape, 3), np.uint8)
    return mapper_for(cell, camera, model).build(depth_m, colour, np.zeros((1, 3)))


def warm_up(cell: Cell, body: Body) -> None:
    """For the twin."""
    heightmap, limits = sample_heightmap(cell), cell.limits(mapped=True)
    nearest_on_section(np.zeros(1), np.zeros(1), heightmap.bin.section)
    body.points(cell.home, 0.0)
    paths, proposal = PickPaths(cell, limits, body, heightmap, heightmap), np.zeros(1, PROPOSAL)[0]
    proposal["pose"] = pointing_down(0.0)
    proposal["pose"][:3, 3] = *heightmap.bin[:2], paths.travel_height_m
    paths.pick(proposal, cell.home)
    if path := paths.carry(cell.home, np.array(BinSpec(cell).tray.drop_zone_m), 0.0, 0.0):
        PathFollower(path, body.chain, limits).target(cell.home)
