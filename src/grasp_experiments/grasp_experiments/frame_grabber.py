"""A graph as an instrument: whole camera frames, each with the joints at which it was taken."""

import io
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from grasp_bringup.graph import Graph
from grasp_bringup.options import DEVICES, GraphName, read_options
from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera, Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import NO_POLICY
from grasp_core.sensors.frame_rate import FrameRate
from grasp_core.sensors.lens import with_lens
from grasp_core.sensors.observation import LINEAR_TO_SRGB
from grasp_experiments.connection import connect
from grasp_interfaces.msg import TwinState
from grasp_interfaces.srv import Snapshot
from grasp_ros import topics
from grasp_ros.client import START_UP_S, Client

_DISCOVERY_S, _JOINTS_S = 3.0, 15.0
_STILL_RAD, _REST_S = 1e-4, 0.3
_NEVER_S = 86_400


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
        for _ in range(10):
            before = np.array(self._next_state().joints)
            self.client.wait(lambda: False, _REST_S)
            snapshot, state = self.client.snapshot(time.time()), self._next_state()
            if np.abs(state.joints - before).max() < _STILL_RAD:
                break
        else:
            raise GraspError("the arm does not stand still; stop it first")
        frame, camera = np.array(Image.open(io.BytesIO(snapshot.jpeg))), self.cell.camera
        if camera.colour_space == "linear_rgb":
            frame = LINEAR_TO_SRGB[frame]
        if snapshot.k:
            camera = with_lens(camera, np.array(snapshot.k), list(snapshot.d))
        return Shot(frame, camera, bool(snapshot.k), before, state.gripper.opening_m)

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
    name: GraphName | None, given: Mapping[str, str], moving: bool
) -> Iterator[FrameGrabber]:
    """The named graph, with no policy; with no name, the one that runs in this shell's domain.

    Unless `moving`, a graph that is started here can only read its devices.
    """
    with ExitStack() as stack:
        graph = None
        if name:
            fixed = {"policy": NO_POLICY, "autostart": False, "shadow": not moving}
            graph = stack.enter_context(
                closing(Graph(read_options(name, {"page": "off", **given, **fixed})))
            )
        if not graph or len(graph.options.real) == len(DEVICES):  # both share the shell's domain
            with Client() as client:
                if client.wait(lambda: client.status.phase, _DISCOVERY_S * (1 if graph else 3)):
                    if graph:
                        raise GraspError("a graph already runs in this domain; use --attach")
                    yield FrameGrabber(client)
                    return
            if not graph:
                raise GraspError(client.status.reason)
        log = Path(stack.enter_context(TemporaryDirectory(prefix="grasp-")), "graph.log")
        client = stack.enter_context(connect(graph, log))
        if not client.wait(lambda: client.status.phase, START_UP_S):
            raise GraspError(client.status.reason)
        # A real device that is missing stays so, but emulated ones take time to come up.
        client.wait(lambda: client.status.ready, _JOINTS_S if graph.options.real else START_UP_S)
        yield FrameGrabber(client)
