"""The graph's topics, each with its type and quality of service, and message conversions."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState, TimeReference

from grasp_core.arrays import Floats, Pixels
from grasp_core.robot.gripper import GripperReading
from grasp_interfaces import msg


class Topic(NamedTuple):
    """A topic's message type, name and quality of service."""

    kind: Any
    name: str
    depth: int = 1
    #: Listeners want only the newest message; waiting for a lost one would hold up the rest.
    lossy: bool = False

    @property
    def listening_qos(self) -> QoSProfile:
        reliability = ReliabilityPolicy.BEST_EFFORT if self.lossy else ReliabilityPolicy.RELIABLE
        return QoSProfile(depth=self.depth, reliability=reliability)


IMAGE = Topic(Image, "policy/image", lossy=True)
GENERATED = Topic(Image, "policy/generated", lossy=True)
ACTION = Topic(msg.Action, "policy/action", lossy=True)
CAPTURE = Topic(msg.Capture, "camera/capture")
HEIGHTMAP = Topic(msg.Heightmap, "twin/heightmap")
PROPOSALS = Topic(msg.Proposals, "policy/proposals")
TWIN_STATE = Topic(msg.TwinState, "twin/state", lossy=True)
STATUS = Topic(msg.Status, "twin/status", 10, lossy=True)
TARGET = Topic(JointState, "twin/target", lossy=True)
JOINT_STATES = Topic(JointState, "joint_states", 4, lossy=True)
#: The external force on the tool, in the base frame. Its torque is left at zero.
FORCE = Topic(WrenchStamped, "arm/force", lossy=True)
GRIPPER_COMMAND = Topic(msg.GripperCommand, "gripper/command")
GRIPPER_STATE = Topic(msg.GripperState, "gripper/state", lossy=True)
HEALTH = Topic(msg.Health, "health", 16, lossy=True)
DIAGNOSTICS = Topic(DiagnosticArray, "/diagnostics", 10)
TRUTH = Topic(msg.Truth, "emulator/truth", 10)
#: `source` is "frame" or "target" under an image's stamp, or "command" under a target's.
TIMING = Topic(TimeReference, "timing", 100)

#: The std_srvs/Trigger services under /sim_twin.
COMMANDS = ("start", "empty_bin", "stop", "home", "reset", "step", "activate_gripper", "release")
MOVING_PHASES = ("homing", "running")
#: Bytes to a pixel.
CHANNELS = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "32FC1": 4, "16UC1": 2}


def to_stamp(seconds: float) -> Time:
    return Time(sec=int(seconds), nanosec=int(seconds % 1 * 1e9))


def to_seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def timing(source: str, under: Time, at: Time) -> TimeReference:
    message = TimeReference(source=source, time_ref=at)
    message.header.stamp = under
    return message


def joint_state(stamp: Time, positions: Floats, names: Sequence[str]) -> JointState:
    message = JointState(name=list(names), position=positions.tolist())
    message.header.stamp = stamp
    return message


def arm_joints(
    names: Sequence[str], positions: Sequence[float], wanted: Sequence[str]
) -> Floats | None:
    """The `wanted` joints, in that order; None unless each is there exactly once."""
    if len(names) != len(positions) or any(names.count(name) != 1 for name in wanted):
        return None
    return np.array([positions[names.index(name)] for name in wanted])


def wrench_message(wrench: Floats, stamp: Time, frame: str) -> WrenchStamped:
    """Of a force (N) and a torque (N m), (6,)."""
    message = WrenchStamped()
    message.header.stamp, message.header.frame_id = stamp, frame
    force, torque = message.wrench.force, message.wrench.torque
    force.x, force.y, force.z, torque.x, torque.y, torque.z = wrench.tolist()
    return message


def wrench(message: WrenchStamped) -> Floats:
    """Its force and torque, (6,)."""
    force, torque = message.wrench.force, message.wrench.torque
    return np.array([force.x, force.y, force.z, torque.x, torque.y, torque.z])


def gripper_reading(state: msg.GripperState) -> GripperReading:
    return GripperReading(state.opening_m, state.closing, state.holding, state.moving)


def pose_change(action: msg.Action) -> Floats:
    """An action's move and turn, (6,)."""
    move, turn = action.move, action.turn
    return np.array([move.x, move.y, move.z, turn.x, turn.y, turn.z])


def depth_topic(stated: str) -> str:
    """The cell file's, or else the Zivid's."""
    return stated or "depth/image"


def camera_info_topic(stream_topic: str) -> Topic:
    """ROS keeps a camera's info beside its images."""
    folder = stream_topic.rpartition("/")[0] if stream_topic else "color"
    return Topic(CameraInfo, f"{folder}/camera_info", lossy=True)


def image_message(image: Pixels, stamp: Time, frame: str) -> Image:
    """Of RGB, or of RGB and height."""
    height, width, channels = image.shape
    encoding = "rgb8" if channels == 3 else "rgba8"
    message = Image(height=height, width=width, encoding=encoding, step=channels * width)
    message.header.stamp, message.header.frame_id = stamp, frame
    message.data = array("B", image.tobytes())
    return message


def pixels(image: Image) -> Pixels:
    """A view of an image's bytes, (height, width, channels)."""
    channels = CHANNELS[image.encoding]
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    return rows[:, : image.width * channels].reshape(image.height, image.width, channels)


def depth_m(image: Image) -> Floats:
    """A depth image in metres, (height, width). By REP 118, integers are millimetres."""
    order, raw = ">" if image.is_bigendian else "<", pixels(image)
    if image.encoding == "16UC1":
        return np.asarray(raw.view(f"{order}u2")[..., 0] * np.float32(0.001))
    return raw.view(f"{order}f4")[..., 0].astype(np.float32, copy=False)
