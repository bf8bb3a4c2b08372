"""`iiwa_bridge`: measured joints in, checked targets out."""

import threading
import time

from sensor_msgs.msg import JointState

from grasp_core.arrays import Floats
from grasp_interfaces.msg import Status
from grasp_ros import topics
from grasp_ros.node import WatchedNode
from iiwa_bridge.links import LINKS, RELAYED
from iiwa_bridge.watch import TWIN_SILENT_S, ArmWatch

_FORWARD_S = 0.015  # every other state: each one costs every listener a wake-up
_UNCONFIRMED = (
    "arm: the PC cannot feel contact, so a real arm stays still until the cell file sets "
    "arm.collision_stop_confirmed and arm.load_data_confirmed; check both on the cabinet first"
)


class IiwaBridge(WatchedNode):
    """The link has its own context, so its own thread; one lock covers both."""

    def __init__(self) -> None:
        super().__init__("iiwa_bridge", "KUKA LBR iiwa 14 R820")
        cell = self.read_cell()
        emulated = self.setting("emulated", False, "Look for the arm in the graph's own domain")
        shadow = self.setting("shadow", False, "Only read: make no publisher for commands")
        discovery = self.setting("discovery", "", "The link's ROS_AUTOMATIC_DISCOVERY_RANGE")
        confirmed = cell.arm.collision_stop_confirmed and cell.arm.load_data_confirmed
        self._barred = "" if emulated or shadow or confirmed else _UNCONFIRMED
        self._shadow, self._forwarded_at = shadow, 0.0
        self._watch, self._lock = ArmWatch(cell), threading.Lock()
        self._status, self._status_at = Status(), 0.0
        self._send_joints = self.sender(topics.JOINT_STATES)
        self._send_timing = self.sender(topics.TIMING)
        self.listen(topics.STATUS, self._on_status)
        self.listen(topics.TARGET, self._on_target)

        domain = self.context.get_domain_id() if emulated else cell.arm.dds_domain
        read_only = shadow or bool(self._barred)
        self._link = LINKS[cell.arm.driver](cell, domain, discovery, read_only, self._on_state)
        self._ending = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def problem(self) -> str:
        with self._lock:
            now, watch = time.monotonic(), self._watch
            if rivalry := self._link.rivalry():
                watch.trip(rivalry)
            if watch.driving and now - self._status_at > TWIN_SILENT_S:
                watch.trip("software: sim_twin fell silent in mid-motion; restart the graph")
            watch.check(now)
            if watch.fault:
                self._hold()
            missing = "" if watch.fresh(now) else self._link.missing
            return watch.fault or missing or self._barred

    def finish(self) -> None:
        with self._lock:
            self._hold()
        self._ending.set()
        self._reader.join()
        self._link.close()

    def _read(self) -> None:
        while not self._ending.is_set():
            self._link.poll(0.1)

    def _on_state(self, joints: Floats) -> None:
        with self._lock:
            usable = self._watch.measure(joints, now := time.monotonic())
        if usable and now - self._forwarded_at > _FORWARD_S:
            self._forwarded_at = now
            message = topics.joint_state(topics.to_stamp(time.time()), joints)
            message.header.frame_id = RELAYED
            self._send_joints(message)

    def _on_status(self, status: Status) -> None:
        with self._lock:
            if status.resets != self._status.resets:
                self._watch.reset()
            self._status, self._status_at = status, time.monotonic()
            if status.phase not in topics.MOVING_PHASES:
                self._hold()

    def _on_target(self, message: JointState) -> None:
        if self._shadow or self._barred or self._status.phase not in topics.MOVING_PHASES:
            return
        target = topics.arm_joints(message.name, message.position)
        stamp = topics.to_seconds(message.header.stamp)
        with self._lock:
            admitted = self._watch.admit(target, stamp, time.time() - stamp, time.monotonic())
            if admitted and target is not None:
                self._link.send(target, self._watch.joints)
        if admitted:
            sent = topics.to_stamp(time.time())
            self._send_timing(topics.timing("command", message.header.stamp, sent))
        else:
            self.beat()

    def _hold(self) -> None:
        if (joints := self._watch.hold(time.monotonic())) is not None:
            self._link.send(joints, joints)
