"""The wrench that each ros2_control stack makes of the true force on its tool."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.robot import stacks
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import link_frames, point_jacobian, tool_pose

#: These two are from lbr_system_config.yaml.
LBR_DAMPING = 0.2
_LBR_DEAD_BAND = np.repeat([2.0, 0.5], 3)
_LEVER_M = 0.1  # makes errors of torque from those of force


class _Errors(NamedTuple):
    offset_n: float
    posture_n_rad: float  # how the offset changes as each joint turns
    noise_n: float
    cutoff_hz: float


#: Only lbr's cut-off is in a driver's source; the rest is unconfirmed.
_ERRORS: dict[stacks.Stack, _Errors] = {
    "lbr": _Errors(3.0, 1.0, 0.5, 10.0),
    "ur": _Errors(4.0, 0.5, 0.5, 100.0),
    "franka": _Errors(3.0, 1.0, 0.3, 10.0),
    "generic": _Errors(4.0, 0.5, 0.5, 100.0),
}


def wrench_frame(cell: Cell) -> str:
    """The `frame_id` of the cell's wrench topic."""
    frames = {"lbr": "lbr_link_ee", "ur": "tool0_controller", "franka": "panda_link0"}
    return frames.get(stacks.wrench_source(cell.arm), cell.robot.arm.file.flange)


class ForceSensor:
    """The source of the cell's wrench topic. All contact is taken to be at the grip point."""

    def __init__(self, cell: Cell) -> None:
        self._robot, self._home = cell.robot, cell.home
        self._source, self._rng = stacks.wrench_source(cell.arm), np.random.default_rng(1)
        self._errors = errors = _ERRORS[self._source]
        way = self._rng.normal(size=3)
        self._offset_n = errors.offset_n * way / np.linalg.norm(way)
        self._slopes_n_rad = self._rng.normal(0, errors.posture_n_rad, (3, len(cell.home)))
        self._filtered_n = np.zeros(3)

    def feel(self, force_n: Floats, cycles: int) -> None:
        """Let cycles pass under a force on the tool, (3,), in the base frame."""
        kept = np.exp(-2 * np.pi * self._errors.cutoff_hz * CYCLE_S * cycles)
        self._filtered_n = force_n + kept * (self._filtered_n - force_n)

    def read(self, joints: Floats) -> Floats:
        """The force (N) and torque (N m), (6,), in the frame that `wrench_frame` names."""
        chain = self._robot.to_flange
        frames = link_frames(joints, chain)
        axes, origin_m = frames[-1, :3, :3], frames[-1, :3, 3].copy()
        lever_m = tool_pose(joints, self._robot.to_grip_point)[:3, 3] - origin_m
        offset_n = axes @ self._offset_n + self._slopes_n_rad @ np.sin(joints - self._home)
        wrench = np.concatenate([self._filtered_n + offset_n, np.cross(lever_m, self._filtered_n)])
        wrench += self._rng.normal(0, self._errors.noise_n, 6) * np.repeat([1, _LEVER_M], 3)
        if self._source == "franka":  # the force that the robot exerts, in the base frame
            return np.asarray(-wrench)
        if self._source == "lbr":  # from the joints' torques, as its FTEstimator does
            jacobian = point_jacobian(frames, chain.axes, origin_m)
            square = jacobian @ jacobian.T
            wrench = np.linalg.solve(square + LBR_DAMPING**2 * np.eye(6), square @ wrench)
            wrench -= wrench.clip(-_LBR_DEAD_BAND, _LBR_DEAD_BAND)
        return np.asarray((wrench.reshape(2, 3) @ axes).ravel())
