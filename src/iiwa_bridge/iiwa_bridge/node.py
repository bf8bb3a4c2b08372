"""`iiwa_bridge`: measured joints in, checked targets out."""

import json
import threading
import time

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from grasp_core.arrays import Floats
from grasp_core.clock import Clock
from grasp_core.problems import Problem
from grasp_core.robot.arm import BASE_LINK
from grasp_interfaces.msg import Status
from grasp_ros import topics
from grasp_ros.node import WatchedNode
from iiwa_bridge.drivers import RELAYED
from iiwa_bridge.link import ArmLink
from iiwa_bridge.watchdog import TWIN_SILENT_S, ArmWatchdog

_FORWARD_S = 0.015  # every other state: each one costs every listener a wake-up
_UNCONFIRMED = Problem(
    "arm",
    "grasp is no collision stop, so a real arm stays still until the cell file sets "
    "arm.collision_stop_confirmed and arm.load_data_confirmed",
    "check both on the arm's controller first",
)
_TWIN_SILENT = Problem("software", "sim_twin fell silent in mid-motion", "reset when it is back")


class IiwaBridge(WatchedNode):
    """The link is read on a thread of its own; one lock covers both."""

    def __init__(self) -> None:
        super().__init__("iiwa_bridge", "arm")
        cell = self.read_cell()
        self.hardware, self._joint_names = cell.robot.arm.title, cell.robot.joint_names
        emulated = self.setting("emulated", False, "Look for the arm in the graph's own domain")
        shadow = self.setting("shadow", False, "Only read: make no publisher for commands")
        mapped = self.setting("mapped", False, "The twin keeps the gripper off the tray's walls")
        changes = self.setting("link_environment", "{}", "JSON: variables for the link alone")
        confirmed = cell.arm.collision_stop_confirmed and cell.arm.load_data_confirmed
        self._barred = None if emulated or shadow or confirmed else _UNCONFIRMED
        domain = self.context.get_domain_id() if emulated else cell.arm.dds_domain
        self._link = ArmLink(cell, domain, json.loads(changes), shadow or bool(self._barred))
        self._shadow, self._forwarded_at, self._time = shadow, 0.0, Clock()
        self._watchdog, self._lock = ArmWatchdog(cell, mapped), threading.Lock()
        self._status, self._status_at = Status(), 0.0
        self._send_joints = self.sender(topics.JOINT_STATES)
        self._send_force = self.sender(topics.FORCE)
        self._send_timing = self.sender(topics.TIMING)
        self.listen(topics.STATUS, self._on_status)
        self.listen(topics.TARGET, self._on_target)

        self._ending = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def problem(self) -> Problem | None:
        self._link.require_relay()
        with self._lock:
            now, watchdog = time.monotonic(), self._watchdog
            if rivalry := self._link.rivalry:
                watchdog.trip(rivalry)
            if watchdog.driving and now - self._status_at > TWIN_SILENT_S:
                watchdog.trip(_TWIN_SILENT)
            watchdog.check(now)
            if watchdog.fault:
                self._hold()
            missing = None if watchdog.fresh(now) else watchdog.unusable(now) or self._link.silence
            return watchdog.fault or missing or self._barred or watchdog.stop

    def finish(self) -> None:
        with self._lock:
            self._hold()
        self._ending.set()
        self._reader.join()
        self._link.close()

    def _read(self) -> None:
        while not self._ending.is_set():
            self._link.poll(0.1, self._on_state)
            with self._lock:  # after each message, so that the briefest stop latches
                self._note_stop(time.monotonic())
                if self._watchdog.fault and self._watchdog.driving:
                    self._hold()

    def _note_stop(self, now: float) -> None:
        stop = self._link.stop
        self._watchdog.note_stop(stop or self._link.force_problem, now, paused=stop is not None)

    def _on_state(self, state: Floats | Problem, at: float) -> None:
        with self._lock:
            self._note_stop(at)  # or a first state would look ready
            joints = self._watchdog.joints if self._watchdog.measure(state, at) else None
        if joints is not None and at - self._forwarded_at > _FORWARD_S:
            self._forwarded_at = at
            if (force := self._link.force) and not force.problem:
                wrench = np.append(force.force_n(joints), np.zeros(3))
                self._send_force(topics.wrench_message(wrench, _stamp(force.at), BASE_LINK))
            message = topics.joint_state(_stamp(at), joints, self._joint_names)
            message.header.frame_id = RELAYED
            self._send_joints(message)

    def _on_status(self, status: Status) -> None:
        with self._lock:
            if status.resets != self._status.resets:
                self._watchdog.reset()
            self._status, self._status_at = status, time.monotonic()
            if status.phase not in topics.MOVING_PHASES:
                self._hold()

    def _on_target(self, message: JointState) -> None:
        if self._shadow or self._barred or self._status.phase not in topics.MOVING_PHASES:
            return
        target = topics.arm_joints(message.name, message.position, self._joint_names)
        with self._lock:
            now = self._time.now()
            made_at = self._time.from_stamp(topics.to_seconds(message.header.stamp))
            admitted = self._watchdog.admit(target, made_at, now)
            if admitted and target is not None:
                self._link.send(target, self._watchdog.joints)
        if admitted:
            sent = topics.to_stamp(time.time())
            self._send_timing(topics.timing("command", message.header.stamp, sent))
        else:
            self.beat()

    def _hold(self) -> None:
        if (joints := self._watchdog.hold(time.monotonic())) is not None:
            self._link.send(joints, joints)


def _stamp(monotonic_s: float) -> Time:
    return topics.to_stamp(time.time() - (time.monotonic() - monotonic_s))
