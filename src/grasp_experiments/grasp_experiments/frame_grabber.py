"""A graph as an instrument: whole camera frames, each with the joints at which it was taken."""

import io
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image
from sensor_msgs import msg

from grasp_bringup.graph import Graph
from grasp_bringup.options import DEVICES, GraphName, read_options
from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera, Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import NO_POLICY
from grasp_core.sensors.frame_rate import FrameRate
from grasp_core.sensors.lens import with_lens
from grasp_core.sensors.observation import LINEAR_TO_SRGB
from grasp_core.setup.scans import averaged
from grasp_experiments.connection import connect
from grasp_interfaces.msg import TwinState
from grasp_interfaces.srv import Snapshot
from grasp_ros import topics
from grasp_ros.client import SILENT_S, START_UP_S, Client

_DISCOVERY_S, _JOINTS_S = 3.0, 15.0
_STILL_RAD, _REST_S = 1e-4, 0.3
_TRIES, _RESTLESS = 10, "the arm does not stand still; stop it first"
_AVERAGED = 9
_NEVER_S = 86_400
_WITH_DEPTH = "bin"  # a graph takes depth only for a policy that needs it


class Shot(NamedTuple):
    """A whole camera frame, and the arm's and gripper's state when it was taken."""

    frame: Pixels  # sRGB
    camera: Camera  # the cell's, with the lens that its camera_info gives this frame
    has_info: bool
    joints: Floats
    opening_m: float


class FrameGrabber:
    """Takes whole frames through a running graph."""

    def __init__(self, client: Client) -> None:
        self.client, self.cell_file = client, Path(client.setting("cell"))
        self.cell: Cell = load_cell(client.setting("cell"))
        self._state: TwinState | None = None
        self._states = 0
        client.node.listen(topics.TWIN_STATE, self._on_state)

    def shoot(self) -> Shot:
        """A frame of the arm at rest."""
        for _ in range(_TRIES):
            before = self.at_rest()[0]
            snapshot, state = self.client.snapshot(time.time()), self._next_state()
            if np.abs(state.joints - before).max() < _STILL_RAD:
                break
        else:
            raise GraspError(_RESTLESS)
        frame, camera = np.array(Image.open(io.BytesIO(snapshot.jpeg))), self.cell.camera
        if camera.colour_space == "linear_rgb":
            frame = LINEAR_TO_SRGB[frame]
        if snapshot.k:
            camera = with_lens(camera, np.array(snapshot.k), list(snapshot.d))
        return Shot(frame, camera, bool(snapshot.k), before, state.gripper.opening_m)

    def at_rest(self) -> tuple[Floats, float]:
        """The joints and the gripper's opening (m). It needs no frame."""
        for _ in range(_TRIES):
            before = np.array(self._next_state().joints)
            self.client.wait(lambda: False, _REST_S)
            if np.abs((state := self._next_state()).joints - before).max() < _STILL_RAD:
                return before, state.gripper.opening_m
        raise GraspError(_RESTLESS)

    def shoot_depth(self) -> tuple[Floats, Floats, float]:
        """With the arm at rest: whole depth (m), the joints, and how long a capture took (s).

        A stream's depth is averaged over some frames. The graph must have been opened with `depth`.
        """
        stream, client, frames = self.cell.camera.depth_topic, self.client, list[msg.Image]()
        topic, asked_at = (
            topics.Topic(msg.Image, topics.depth_topic(stream), lossy=bool(stream)),
            inf,
        )

        def keep(frame: msg.Image) -> None:
            if topics.to_seconds(frame.header.stamp) > asked_at:
                frames.append(frame)

        subscription, wanted = client.node.listen(topic, keep), _AVERAGED if stream else 1
        try:
            client.wait(subscription.get_publisher_count, _DISCOVERY_S)
            joints, asked_at = self.at_rest()[0], time.time()
            client.snapshot(asked_at)
            took_s = time.time() - asked_at
            if not client.wait(lambda: len(frames) >= wanted, wanted * SILENT_S):
                raise GraspError(f"no depth arrives on {topic.name}; run grasp doctor")
        finally:
            client.node.destroy_subscription(subscription)
        return averaged([topics.depth_m(frame) for frame in frames[:wanted]]), joints, took_s

    def frame_size(self) -> tuple[int, int]:
        """Width and height. If they are not the cell file's, only camera_info tells them."""
        client, camera, infos = self.client, self.cell.camera, list[msg.CameraInfo]()
        client.node.listen(topics.camera_info_topic(camera.stream_topic), infos.append)
        client.wait(lambda: client.status.ready or infos, START_UP_S / 2)
        if not (infos and infos[-1].width):
            return camera.width, camera.height
        info = infos[-1]
        return (
            (info.roi.width or info.width) // max(info.binning_x, 1),
            (info.roi.height or info.height) // max(info.binning_y, 1),
        )

    def go_to(self, goal: Floats) -> None:
        """Move the grip point to a pose, (4, 4). A stop or a fault, also an earlier one, raises."""
        client = self.client
        self._require_going_on()
        client.wait_until_ready(SILENT_S)
        client.visit(goal)
        client.follow(lambda: client.status.phase != "homing")
        self._require_going_on()

    def open_gripper(self) -> None:
        """Wide. One that is not active yet sweeps its whole stroke first."""
        self._require_going_on()
        self.client.command(
            "release" if self._next_state().gripper.activated else "activate_gripper"
        )
        # The twin accepts no motion until the fingers are at rest.
        self.client.follow(lambda: "release" in self.client.status.accepted or self._has_ended())
        self._require_going_on()

    def _has_ended(self) -> bool:
        return bool(self.client.stopped or self.client.status.phase == "fault")

    def _require_going_on(self) -> None:
        self.client.catch_up()
        if self._has_ended():
            stopped = "stopped by the operator" if self.client.stopped else ""
            raise GraspError(stopped or self.client.status.reason)

    def measure_frame_rate(self, seconds: float, timeout_s: float) -> FrameRate:
        """As `zivid_bridge` gets the frames, waiting `timeout_s` for the last. It moves nothing."""
        self._ask_bridge(measure_s=seconds)
        self.client.wait(lambda: False, seconds + timeout_s)
        reply = self._ask_bridge(measure_s=0.0)
        return FrameRate(reply.rate_hz, reply.longest_gap_s, reply.lost, reply.late)

    def _ask_bridge(self, measure_s: float) -> Snapshot.Response:
        never = topics.to_stamp(time.time() + _NEVER_S)  # so that no frame comes with the reply
        request = Snapshot.Request(after=never, measure_s=measure_s)
        return self.client._call(Snapshot, "zivid_bridge/snapshot", request)

    def _on_state(self, state: TwinState) -> None:
        self._state, self._states = state, self._states + 1

    def _next_state(self) -> TwinState:
        wanted = self._states + 2  # the first may have been waiting in the queue
        if not self.client.wait(lambda: self._states >= wanted, _JOINTS_S):
            raise GraspError(f"the arm's joints do not arrive. {self.client.status.reason}")
        return self._state


@contextmanager
def open_frame_grabber(
    name: GraphName | None,
    given: Mapping[str, str],
    moving: bool,
    *,
    depth: bool = False,
    emulated_cell: Path | None = None,
    until_ready: bool = True,
    log: Path | None = None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[FrameGrabber]:
    """The named graph, with no policy; with no name, the one that runs in this shell's domain.

    Unless `moving`, a graph that is started here can only read its devices. With `depth` it
    runs the picker, which is never started. `emulated_cell` is as `actual_cell`, but may be for
    another task than the cell file. `log` and `check` are as for `connect`.
    """
    with ExitStack() as stack:
        graph = None
        if name:
            policy = _WITH_DEPTH if depth else NO_POLICY
            fixed = {"policy": policy, "autostart": False, "shadow": not moving}
            graph = stack.enter_context(
                closing(Graph(read_options(name, {"page": "off", **given, **fixed})))
            )
            for node in graph.nodes:
                if emulated_cell and "actual_cell" in node.parameters:
                    node.parameters["actual_cell"] = str(emulated_cell.resolve())
        if not graph or len(graph.options.real) == len(DEVICES):  # both share the shell's domain
            with Client() as client:
                if client.wait(lambda: client.status.phase, _DISCOVERY_S * (1 if graph else 3)):
                    if graph:
                        raise GraspError("a graph already runs in this domain; use --attach")
                    yield FrameGrabber(client)
                    return
            if not graph:
                raise GraspError(client.status.reason)
        log = log or Path(stack.enter_context(TemporaryDirectory(prefix="grasp-")), "graph.log")
        client = stack.enter_context(connect(graph, log, check, frames=depth))
        if not client.wait(lambda: client.status.phase, START_UP_S):
            raise GraspError(client.status.reason)
        # A real device that is missing stays so, but emulated ones take time to come up.
        patience_s = _JOINTS_S if graph.options.real else START_UP_S
        client.wait(lambda: client.status.ready or not until_ready, patience_s)
        yield FrameGrabber(client)
