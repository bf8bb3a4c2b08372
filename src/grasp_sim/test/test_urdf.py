"""MuJoCo's own URDF reader is the judge."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.robot import iiwa, robotiq
from grasp_description import parts
from grasp_description.urdf import CAMERA_FRAME, urdf
from grasp_sim.gl import mujoco

CELL = load_cell()


@pytest.mark.parametrize("opening_m", [0.085, 0.04, 0.0])
def test_links_are_where_the_simulation_draws_them(opening_m):
    cell = CELL.model_copy(update={"tool": CELL.tool.model_copy(update={"yaw_deg": 30})})
    spec = mujoco.MjSpec.from_string(urdf(cell))
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    spec.compiler.fusestatic = False
    model = spec.compile()
    data, joints = mujoco.MjData(model), np.random.default_rng(0).uniform(-1.5, 1.5, 7)
    data.qpos[:] = robotiq.linkage(opening_m)[0]
    for name, angle in zip(iiwa.JOINT_NAMES, joints, strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)

    poses = parts.link_poses(joints, opening_m, cell.tool.frame(0.0))
    for name, pose in zip((*parts.LINKS, CAMERA_FRAME), (*poses, cell.camera.to_base), strict=True):
        assert data.body(name).xpos == pytest.approx(pose[:3, 3], abs=1e-6), name
        assert data.body(name).xmat == pytest.approx(pose[:3, :3].ravel(), abs=1e-5), name
