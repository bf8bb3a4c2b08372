"""From a stack's wrench to the external force on the tool, in the base frame."""

from xml.etree import ElementTree

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.problems import Problem
from grasp_core.robot import stacks
from grasp_core.robot.kinematics import link_frames, point_jacobian

_SILENT_S = 0.12
_LONGEST_GAP_S = 0.05  # more between two states is a stall of this computer, and of both topics
_BASE_FRAMES = ("base_link", "link_0", "link0")
_FLANGE_FRAMES = ("tool0", "tool0_controller", "link_ee", "link8")
_DO_WITHOUT = f"or set arm.wrench_topic: {stacks.NO_WRENCH} to do without force"


class ForceReader:
    """Keeps the newest wrench, and says if it cannot be used. Times are monotonic seconds."""

    def __init__(self, cell: Cell) -> None:
        arm = cell.arm
        self._chain, self._source = cell.robot.to_flange, stacks.wrench_source(arm)
        self._topic = f"{arm.namespace}/{stacks.wrench_topic(arm)}"
        self._flange_frames = (*_FLANGE_FRAMES, cell.robot.arm.file.flange)
        self._silent = Problem(
            "arm",
            f"its joints arrive, but no force on {self._topic}",
            f"activate the broadcaster of that WrenchStamped, {_DO_WITHOUT}",
        )
        self._damping = 0.0
        self._wrench, self._in_base = np.zeros(6), True
        self._unusable: Problem | None = None
        self._waited_s, self._state_at = np.inf, -np.inf
        #: When the newest wrench came.
        self.at = -np.inf
        self._frames_and_jacobian(cell.home)  # compiles now, not in mid-motion

    @property
    def problem(self) -> Problem | None:
        """Silence counts only while joints arrive; otherwise the whole arm is what is silent."""
        return self._silent if self._waited_s > _SILENT_S else self._unusable

    def note_state(self, at: float) -> None:
        self._waited_s += min(at - self._state_at, _LONGEST_GAP_S)
        self._state_at = at

    def note_description(self, description: str) -> None:
        """Take the damping of lbr's estimator from the stack's URDF."""
        path = "ros2_control/sensor[@name='estimated_ft_sensor']/param[@name='damping']"
        try:
            damping = float(ElementTree.fromstring(description).findtext(path, ""))
        except (ElementTree.ParseError, ValueError):
            return
        if self._source == "lbr" and np.isfinite(damping):
            self._damping = damping

    def note_wrench(self, wrench: Floats, frame: str, at: float) -> None:
        """Take in a force (N) and torque (N m), (6,), with its message's `frame_id`."""
        self._wrench, self.at, self._waited_s, self._unusable = wrench, at, 0.0, None
        known = self._source != "generic"
        self._in_base = self._source == "franka" if known else frame.endswith(_BASE_FRAMES)
        if not np.isfinite(wrench).all():
            cause = f"the force on {self._topic} is not a finite number"
            self._unusable = Problem("arm", cause, f"restart its driver, {_DO_WITHOUT}")
        elif not (known or self._in_base or frame.endswith(self._flange_frames)):
            cause = f"the force on {self._topic} is in the unknown frame '{frame}'"
            remedy = f"publish it in base_link or {self._flange_frames[-1]}"
            self._unusable = Problem("arm", cause, remedy)

    def force_n(self, joints: Floats) -> Floats:
        """The force on the tool, (3,), in the base frame, with whatever offset the robot has."""
        if self._in_base:  # libfranka gives the force that the robot exerts
            return -self._wrench[:3] if self._source == "franka" else self._wrench[:3]
        frames, jacobian = self._frames_and_jacobian(joints)
        wrench = (self._wrench.reshape(2, 3) @ frames[-1, :3, :3].T).ravel()
        if self._damping:  # a damped pseudo-inverse reads low, by an amount that the posture gives
            lost = np.linalg.lstsq(jacobian @ jacobian.T, wrench, rcond=1e-4)[0]
            wrench = wrench + self._damping**2 * lost
        return np.asarray(wrench[:3])

    def _frames_and_jacobian(self, joints: Floats) -> tuple[Floats, Floats]:
        frames = link_frames(joints, self._chain)
        return frames, point_jacobian(frames, self._chain.axes, frames[-1, :3, 3].copy())
