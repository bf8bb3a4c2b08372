"""Cells of every shipped arm and gripper, and MuJoCo as the judge of their kinematics."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest

from grasp_core.cell import check_cell, load_cell
from grasp_core.files.settings import merged
from grasp_core.gl import mujoco
from grasp_core.robot.model_folder import SHIPPED
from grasp_description.urdf import urdf

IIWA7 = {
    "arm": {"model": "iiwa7", "home_rad": [0, 0.652, 0, -1.486, 0, 1.003, 0]},
    "tool": {"flange_m": None, "adapter_m": 0.0139, "grip_point_m": 0.225},
    "gripper": {"model": "robotiq_2f140"},
    "workspace": {"min_m": [0.42, -0.3, -0.1], "max_m": [0.72, 0.3, 0.3]},
    "object": {"area_centre_m": [0.58, 0]},
    "camera": {"position_m": [1.352578, -0.01935, 0.849809]},
}


@pytest.fixture(scope="session", params=["iiwa14", "iiwa7", "ur5e", "panda"])
def any_cell(request):
    if request.param == "iiwa7":
        return check_cell(merged(load_cell().model_dump(), IIWA7, "test"), "test")
    return load_cell(request.param)


@pytest.fixture(scope="session")
def robosuite_assets():
    return Path(str(distribution("robosuite").locate_file("robosuite/models/assets")))


class MujocoRobot:
    """A cell's URDF, as MuJoCo reads and poses it."""

    def __init__(self, cell):
        spec = mujoco.MjSpec.from_string(
            urdf(cell).replace("package://grasp_description", str(SHIPPED))
        )
        spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
        spec.compiler.fusestatic = False
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)

    def put(self, positions):
        for name, position in positions.items():
            self.data.joint(name).qpos = position
        mujoco.mj_kinematics(self.model, self.data)

    def pose(self, link):
        pose, body = np.eye(4), self.data.body(link)
        pose[:3, :3], pose[:3, 3] = body.xmat.reshape(3, 3), body.xpos
        return pose


@pytest.fixture
def in_mujoco(any_cell):
    return MujocoRobot(any_cell)


@pytest.fixture(scope="session")
def depth_of_boxes():
    """Depth by the slab method. A box is its least and its greatest corner."""

    def cast(boxes, pose, lens, shape):
        rows, columns = np.indices(shape[:2]) + 0.5
        ways = np.dstack([(columns - lens[2]) / lens[0], (rows - lens[3]) / lens[1], 1 + 0 * rows])
        inverse = 1 / (ways @ pose[:3, :3].T + 1e-12).transpose(2, 0, 1).astype(np.float32)
        depth_m = np.full(shape[:2], np.nan, np.float32)
        for box in boxes:
            one, other = (np.float32(end - pose[:3, 3])[:, None, None] * inverse for end in box)
            enter, leave = np.minimum(one, other).max(axis=0), np.maximum(one, other).min(axis=0)
            depth_m = np.fmin(depth_m, np.where(enter < leave, enter, np.float32(np.nan)))
        return depth_m

    return cast


@pytest.fixture(scope="session")
def in_true_boxes():
    def inside(points, boxes):
        lows, highs = np.array(boxes, float).transpose(1, 0, 2)
        return ((points[:, None] > lows) & (points[:, None] < highs)).all(axis=2).any(axis=1)

    return inside
