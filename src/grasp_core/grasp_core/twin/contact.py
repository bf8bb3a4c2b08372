"""Contact, on an arm that reports force: it is felt well before the robot's own stop."""

from collections import deque

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.robot.kinematics import Chain, tool_pose
from grasp_core.twin.robot import FaultError, Robot

_LOADED = 1.5  # times the limit, while the fingers close on something or carry its weight
_JOLT_S = 0.05  # the most that a held object's inertia should push for
_TRAIL, _TRAIL_STEP_M = 40, 0.0005
_MOST_DESCENT_M = 0.003  # on the way back; an object may have moved in under the gripper


class ContactError(FaultError):
    """A motion that expects contact may catch it, and go on in another way."""

    def __init__(self, force_n: float) -> None:
        cause = f"it has touched something, with {force_n:.0f} N"
        super().__init__("arm", cause, "clear what is in its way")


class ContactWatch:
    """Compares the force with what it was at the last `tare`, and remembers the way there."""

    def __init__(self, robot: Robot, limit_n: float, chain: Chain) -> None:
        self._robot, self._limit_n, self._chain = robot, limit_n, chain
        self._tare_n, self._free_at = np.zeros(3), robot.now
        self._trail: deque[tuple[Floats, Floats]] = deque(maxlen=_TRAIL)

    def tare(self) -> None:
        self._tare_n, self._free_at = self._robot.force_n.copy(), self._robot.now
        self._trail.clear()

    def check(self) -> None:
        """Call at each tick of a motion."""
        robot, trail = self._robot, self._trail
        if not robot.feels_force:
            return
        place_m = tool_pose(robot.joints, self._chain)[:3, 3]
        if not trail or np.linalg.norm(place_m - trail[-1][0]) > _TRAIL_STEP_M:
            trail.append((place_m, robot.joints))
        force_n = float(np.linalg.norm(robot.force_n - self._tare_n))
        gripper = robot.gripper
        is_loaded = gripper.holding or (gripper.closing and gripper.moving)
        if force_n <= self._limit_n * (_LOADED if is_loaded else 1.0):
            self._free_at = robot.now
        elif not gripper.holding or robot.now - self._free_at > _JOLT_S:
            raise ContactError(force_n)

    def joints_back(self, way_m: float) -> Floats:
        """Those that the arm had about that far back, or less far after a rise."""
        found = self._robot.joints
        here_m = tool_pose(found, self._chain)[:3, 3]
        for place_m, joints in reversed(self._trail):
            if place_m[2] < here_m[2] - _MOST_DESCENT_M:
                break
            found = joints
            if np.linalg.norm(place_m - here_m) >= way_m:
                break
        return found
