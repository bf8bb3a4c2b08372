"""`sim_twin`: the supervisor's inputs, outputs and services."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from grasp_core.arrays import Floats
from grasp_core.clock import Clock
from grasp_core.collision.heightmap import Heightmap
from grasp_core.errors import GraspError
from grasp_core.policy_card import NO_POLICY
from grasp_core.problems import Problem
from grasp_core.twin.factory import make_supervisor
from grasp_core.twin.pick_supervisor import PickSupervisor
from grasp_core.twin.robot import Decision, Grip, Robot
from grasp_core.twin.supervisor import Mode, Phase
from grasp_core.twin.warm_up import warm_up
from grasp_description.surfaces import body_of
from grasp_interfaces.msg import (
    Action,
    Capture,
    GripperCommand,
    GripperState,
    Health,
    Proposals,
    Status,
    TwinState,
)
from grasp_interfaces.srv import Place, Visit
from grasp_ros import picking, topics
from grasp_ros.node import WatchedNode
from grasp_ros.poses import pose_matrix
from sim_twin.expiry import Expiry

# The fields of Status.msg that the supervisor has under the same names.
_STATUS_FIELDS = (
    *("phase", "reason", "ready", "resets", "stops", "wants_images"),
    *("episode", "decisions", "outcome", "rate_hz", "picked", "bin_outcome"),
)


class SimTwin(WatchedNode):
    """The node that connects the supervisor to the graph."""

    def __init__(self) -> None:
        super().__init__("sim_twin", "twin")
        cell = self.read_cell()
        card = self.read_card(cell)
        step_mode = self.setting("step_mode", "policy", "'settle', or 'policy' for its own mode")
        speed_scale = self.setting("speed_scale", 1.0, "Slows every motion; 0.05 to 1")
        if step_mode not in ("policy", "settle") or not 0.05 <= speed_scale <= 1:
            raise GraspError("step_mode must be policy or settle, and speed_scale from 0.05 to 1")
        mode = Mode(
            settle="settle" in (step_mode, card.action.step_mode),
            single_step=self.setting("single_step", False, "Wait for `step` before each decision"),
            shadow=self.setting("shadow", False, "Show what the policy would do; move nothing"),
            has_policy=self.policy_name != NO_POLICY,
        )
        self._autostart = self.setting(
            "autostart", False, "Run one episode as soon as all is ready"
        )
        self._time, self._expiry = Clock(), Expiry()
        self._robot = robot = Robot(
            cell.robot,
            self._send_target,
            self._send_grip,
            self._send_heightmap,
            ThreadPoolExecutor(1).submit,
            now=self._time.now(),
            feels_force=cell.arm.feels_force and not mode.shadow,
        )
        self._joint_names = cell.robot.joint_names
        self._supervisor = make_supervisor(card, cell, robot, mode, body_of, speed_scale)
        if card.has_heightmaps:
            cv2.setNumThreads(0)
            warm_up(cell, body_of(cell.robot))
        self._told, self._logged_line = self._urgent_news(), ""
        self._action_stamp = Time()
        self._capture_stamps: deque[tuple[float, Time]] = deque(maxlen=8)

        self._publish_target, self._publish_grip = (
            self.sender(topics.TARGET),
            self.sender(topics.GRIPPER_COMMAND),
        )
        self._publish_state, self._publish_status = (
            self.sender(topics.TWIN_STATE),
            self.sender(topics.STATUS),
        )
        self._publish_timing = self.sender(topics.TIMING)
        self._publish_heightmap = self.sender(topics.HEIGHTMAP)
        self.listen(topics.CAPTURE, self._on_capture)
        self.listen(topics.PROPOSALS, self._on_proposals)
        self.listen(topics.FORCE, self._on_force)
        self.listen(topics.JOINT_STATES, self._on_joints)
        self.listen(topics.GRIPPER_STATE, self._on_gripper)
        self.listen(topics.HEALTH, self._on_health)
        self.listen(topics.ACTION, self._on_action)
        for name in topics.COMMANDS:
            self._offer(Trigger, name, lambda _: ())
        self._offer(Visit, "visit", lambda request: (pose_matrix(request.pose),))
        for name in ("put_down", "pick_up"):
            self._offer(Place, name, lambda place: ((place.x_m, place.y_m, place.yaw_rad),))

    def problem(self) -> Problem | None:
        return self._supervisor.fault

    def beat(self) -> None:
        self._tick(always_tell=True)
        if self._autostart and self._supervisor.ready:
            self._autostart = False
            self._supervisor.start()

    def finish(self) -> None:
        self._supervisor.stop()
        self._tell()

    def _on_joints(self, message: JointState) -> None:
        robot = self._robot
        if (joints := topics.arm_joints(message.name, message.position, self._joint_names)) is None:
            return
        robot.joints, robot.joints_at = joints, self._time_of(message.header.stamp)
        self._tick()
        gripper = GripperState(activated=robot.activated, **robot.gripper._asdict())
        self._publish_state(
            TwinState(header=message.header, joints=joints.tolist(), gripper=gripper)
        )

    def _on_force(self, message: WrenchStamped) -> None:
        if np.isfinite(force_n := topics.wrench(message)[:3]).all():
            self._robot.force_n, self._robot.force_at = force_n, self._time_of(message.header.stamp)

    def _on_gripper(self, state: GripperState) -> None:
        answers = self._time_of(state.last_command)
        self._robot.report_gripper(topics.gripper_reading(state), state.activated, answers)

    def _on_health(self, health: Health) -> None:
        self._read_clock()
        problem = Problem(health.device, health.cause, health.remedy) if health.cause else None
        self._supervisor.health.report(health.node, problem)
        if problem:
            self._tick()

    def _on_action(self, action: Action) -> None:
        if self._supervisor.next_step:  # of a snapshot; the step that is shown keeps its own stamp
            return
        self._action_stamp = action.header.stamp
        flags = action.close, action.no_object, action.terminate
        taken_at = self._time_of(action.header.stamp)
        self._robot.decision = Decision(taken_at, topics.pose_change(action), *flags)
        self._tick()

    def _on_capture(self, message: Capture) -> None:
        taken_at = self._time_of(message.header.stamp)
        self._capture_stamps.append((taken_at, message.header.stamp))
        self._robot.capture = picking.read_capture(message, taken_at)
        self._tick()

    def _on_proposals(self, message: Proposals) -> None:
        for taken_at, stamp in self._capture_stamps:
            if stamp == message.header.stamp:
                self._robot.proposals = taken_at, picking.read_proposals(message)

    def _send_heightmap(self, heightmap: Heightmap, taken_at: float) -> None:
        stamp = dict(self._capture_stamps).get(taken_at, Time())
        self._publish_heightmap(picking.heightmap_message(heightmap, stamp))

    def _offer(self, kind: Any, name: str, arguments: Callable[[Any], tuple[Any, ...]]) -> None:
        """Serve the supervisor's method of that name; `arguments` takes its own from a request."""

        def answer(request: Any, sent_s: float) -> Any:
            self._autostart = False
            self._tick()
            try:
                self._expiry.admit(name, self._time.from_stamp(sent_s), self._robot.now)
                message = getattr(self._supervisor, name)(*arguments(request))
                reply = kind.Response(success=True, message=message)
            except GraspError as refusal:
                reply = kind.Response(success=False, message=str(refusal))
            self._tell()
            return reply

        self.serve_with_stamp(kind, f"~/{name}", answer)

    def _read_clock(self) -> None:
        self._robot.now, self._robot.clock_steps = self._time.now(), self._time.steps

    def _time_of(self, stamp: Time) -> float:
        self._read_clock()
        return self._time.from_stamp(topics.to_seconds(stamp))

    def _tick(self, always_tell: bool = False) -> None:
        self._read_clock()
        self._supervisor.tick()
        if always_tell or self._urgent_news() != self._told:
            self._tell()

    def _urgent_news(self) -> tuple[object, ...]:
        """What the bridges act on, and must not wait a heartbeat for."""
        supervisor = self._supervisor
        return (
            supervisor.phase,
            supervisor.wants_images,
            supervisor.decisions > 0,
            supervisor.outcome,
        )

    def _tell(self) -> None:
        supervisor = self._supervisor
        status = Status(**{name: getattr(supervisor, name) for name in _STATUS_FIELDS})
        status.header.stamp = topics.to_stamp(self._time.to_stamp(self._robot.now))
        status.holding = bool(self._robot.gripper.holding)
        status.accepted = [name for name in topics.COMMANDS if not supervisor.refusal(name)]
        status.leftovers = [each.reason for each in supervisor.leftovers]
        status.leftovers_m = [float(at) for each in supervisor.leftovers for at in each.place_m]
        status.is_picker = isinstance(supervisor, PickSupervisor)
        if isinstance(supervisor, PickSupervisor) and (chosen := supervisor.proposal) is not None:
            status.grasp_pose = chosen["pose"].ravel().tolist()
            status.grasp_opening_m = float(chosen["opening_m"])
        if step := supervisor.next_step:
            status.waiting_for_step = True
            status.next_joints, status.next_grip = step.joints.tolist(), step.grip
        self._publish_status(status)
        self._told = self._urgent_news()
        line = f"{status.phase}: {status.reason}"
        if line != self._logged_line and (status.ready or status.phase == Phase.FAULT):
            self._logged_line = line
            self.get_logger().info(line)

    def _send_target(self, target: Floats, cause: Decision | None) -> None:
        stamp = topics.to_stamp(time.time())
        self._publish_target(topics.joint_state(stamp, target, self._joint_names))
        if cause:
            self._publish_timing(topics.timing("target", self._action_stamp, stamp))

    def _send_grip(self, command: Grip, at: float, opening_m: float) -> None:
        message = GripperCommand(command=command.value, opening_m=opening_m)
        message.header.stamp = topics.to_stamp(self._time.to_stamp(at))
        self._publish_grip(message)
