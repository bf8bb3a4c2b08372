"""`sim_twin`: the supervisor's inputs, outputs and services."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.policy_card import NO_POLICY
from grasp_interfaces.msg import Action, GripperCommand, GripperState, Health, Status, TwinState
from grasp_interfaces.srv import Place, Visit
from grasp_ros import topics
from grasp_ros.node import WatchedNode
from grasp_ros.poses import pose_matrix
from sim_twin.motions import Motions
from sim_twin.robot import Decision, Grip, Robot
from sim_twin.supervisor import Mode, Phase, Supervisor


class SimTwin(WatchedNode):
    def __init__(self) -> None:
        super().__init__("sim_twin", "twin")
        cell = self.read_cell()
        card = self.read_card(cell)
        layout, capture_s = card.action, card.view.capture_s(cell.camera)
        step_mode = self.setting("step_mode", "policy", "'settle', or 'policy' for its own mode")
        speed_scale = self.setting("speed_scale", 1.0, "Slows every motion; 0.05 to 1")
        if step_mode not in ("policy", "settle") or not 0.05 <= speed_scale <= 1:
            raise GraspError("step_mode must be policy or settle, and speed_scale from 0.05 to 1")
        mode = Mode(
            settle="settle" in (step_mode, layout.step_mode),
            single_step=self.setting("single_step", False, "Wait for `step` before each decision"),
            shadow=self.setting("shadow", False, "Show what the policy would do; move nothing"),
            has_policy=self.policy_name != NO_POLICY,
        )
        self._autostart = self.setting(
            "autostart", False, "Run one episode as soon as all is ready"
        )
        self._robot = robot = Robot(self._send_target, self._send_grip, now=time.time())
        self._supervisor = Supervisor(
            robot, Motions(cell, layout, capture_s, speed_scale, robot), mode
        )
        self._phase, self._logged_line = Phase.IDLE, ""
        self._action_stamp = Time()

        self._publish_target, self._publish_grip = (
            self.sender(topics.TARGET),
            self.sender(topics.GRIPPER_COMMAND),
        )
        self._publish_state, self._publish_status = (
            self.sender(topics.TWIN_STATE),
            self.sender(topics.STATUS),
        )
        self._publish_timing = self.sender(topics.TIMING)
        self.listen(topics.JOINT_STATES, self._on_joints)
        self.listen(topics.GRIPPER_STATE, self._on_gripper)
        self.listen(topics.HEALTH, self._on_health)
        self.listen(topics.ACTION, self._on_action)
        for name in topics.COMMANDS:
            self.create_service(
                Trigger, f"~/{name}", partial(self._serve, getattr(self._supervisor, name))
            )
        self.create_service(Visit, "~/visit", self._visit)
        for name in ("put_down", "pick_up"):
            self.create_service(Place, f"~/{name}", partial(self._place, name))

    def problem(self) -> str:
        return self._supervisor.reason if self._supervisor.phase == Phase.FAULT else ""

    def beat(self) -> None:
        self._tick(always_tell=True)

    def finish(self) -> None:
        self._supervisor.stop()
        self._tell()

    def _on_joints(self, message: JointState) -> None:
        robot = self._robot
        if (joints := topics.arm_joints(message.name, message.position)) is None:
            return
        robot.joints, robot.joints_at = joints, topics.to_seconds(message.header.stamp)
        self._tick()
        gripper = GripperState(activated=robot.activated, **robot.gripper._asdict())
        self._publish_state(TwinState(header=message.header, joints=joints, gripper=gripper))

    def _on_gripper(self, state: GripperState) -> None:
        answers = topics.to_seconds(state.last_command)
        self._robot.report_gripper(topics.gripper_reading(state), state.activated, answers)

    def _on_health(self, health: Health) -> None:
        self._robot.now = time.time()
        self._supervisor.report_health(health.node, health.problem)
        if health.problem:
            self._tick()

    def _on_action(self, action: Action) -> None:
        self._action_stamp = action.header.stamp
        taken_at = topics.to_seconds(action.header.stamp)
        self._robot.decision = Decision(
            taken_at, topics.pose_change(action), action.close, action.no_object, action.terminate
        )
        if self._autostart and self._supervisor.ready:
            self._autostart = False
            self._supervisor.start()
        self._tick()

    def _visit(self, request: Visit.Request, reply: Visit.Response) -> Visit.Response:
        visit = partial(self._supervisor.visit, pose_matrix(request.pose))
        return self._serve(visit, request, reply)

    def _place(self, name: str, request: Place.Request, reply: Place.Response) -> Place.Response:
        place = request.x_m, request.y_m, request.yaw_rad
        return self._serve(partial(getattr(self._supervisor, name), place), request, reply)

    def _serve(self, call: Callable[[], str], _: object, reply: Any) -> Any:
        self._robot.now, self._autostart = time.time(), False
        try:
            reply.success, reply.message = True, call()
        except GraspError as refusal:
            reply.success, reply.message = False, str(refusal)
        self._tell()
        return reply

    def _tick(self, always_tell: bool = False) -> None:
        self._robot.now = time.time()
        self._supervisor.tick()
        if always_tell or self._supervisor.phase != self._phase:
            self._tell()

    def _tell(self) -> None:
        supervisor = self._supervisor
        names = "phase", "reason", "ready", "resets", "episode", "decisions", "outcome", "rate_hz"
        status = Status(**{name: getattr(supervisor, name) for name in names})
        status.header.stamp = topics.to_stamp(self._robot.now)
        self._publish_status(status)
        self._phase = supervisor.phase
        line = f"{status.phase}: {status.reason}"
        if line != self._logged_line and (status.ready or status.phase == Phase.FAULT):
            self._logged_line = line
            self.get_logger().info(line)

    def _send_target(self, target: Floats, cause: Decision | None) -> None:
        stamp = topics.to_stamp(time.time())
        self._publish_target(topics.joint_state(stamp, target))
        if cause:
            self._publish_timing(topics.timing("target", self._action_stamp, stamp))

    def _send_grip(self, command: Grip, at: float, opening_m: float) -> None:
        message = GripperCommand(command=command.value, opening_m=opening_m)
        message.header.stamp = topics.to_stamp(at)
        self._publish_grip(message)
