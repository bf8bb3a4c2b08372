"""The Zivid ROS driver's service and topic, or a streaming camera, in the emulated world."""

import time
from array import array
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from grasp_core.arrays import Pixels
from grasp_core.cell import Cell
from grasp_core.policy_card import PolicyCard
from grasp_core.sensors.lens import camera_matrix
from grasp_core.sensors.observation import LINEAR_TO_SRGB, View, full_lens
from grasp_description.urdf import CAMERA_FRAME
from grasp_emulator.optics import Distortion, MountedBoard
from grasp_interfaces.srv import Expose
from grasp_ros import topics
from grasp_ros.node import GraphNode
from grasp_sim.randomization.looks import Look
from grasp_sim.render.cameras import make_cameras
from grasp_sim.world import scene

_WORLD = np.zeros(1, int)
_SENSOR_NOISE = 0.004
_STREAM_S, _DEPTH_STREAM_S = 0.05, 0.25  # depth takes long to draw
_SLOW_S, _LATE_S = 0.125, 0.12
_SRGB_TO_LINEAR = np.interp(np.arange(256), LINEAR_TO_SRGB, np.arange(256)).round().astype(np.uint8)


class EmulatedCamera:
    """Draws at twice a policy's resolution, or at a heightmap's, and scales up to the wire's."""

    def __init__(
        self,
        cell: Cell,
        card: PolicyCard,
        look: Look,
        engine: str,
        board: MountedBoard | None,
        linear: bool,
        exposure: Expose.Response,
    ) -> None:
        self._board = board
        self._distortion = Distortion(cell.camera) if any(cell.camera.distortion) else None
        self._camera, self._linear, self._faults = cell.camera, linear, set[str]()
        camera, view = cell.camera, card.view
        # Depth that nothing reads would only slow the colour to under a real camera's rate.
        self._streams_depth = bool(camera.depth_topic) and view.sensor != "rgb"
        step = max(view.side // (2 * view.size), 1)
        if card.has_heightmaps:
            view = View.for_heightmaps(card.cell)
            step = view.side // view.size
        width, height = camera.width // step, camera.height // step
        lens = full_lens(camera) * np.tile([width / camera.width, height / camera.height], 2)
        self._cameras = [
            make_cameras(
                "mujoco",
                cell,
                look if engine == "mujoco" else Look(),
                lens,
                (height, width),
                detail="fine",
            )
        ]
        # Another engine's renderer is slow, so it draws only the square that the policy sees.
        left, top, side = view.left // step, view.top // step, view.side // step + 2
        self._square = np.s_[top : top + side, left : left + side]
        if engine != "mujoco" and camera.on_wrist:  # the twin uses the whole frame
            self._cameras = [make_cameras(engine, cell, look, lens, (height, width))]
        elif engine != "mujoco":
            shape = min(side, height - top), min(side, width - left)
            self._cameras.append(make_cameras(engine, cell, look, lens - (0, 0, left, top), shape))
        self._seed: int | None = None
        self._rng = np.random.default_rng(0)
        self._small: Pixels = np.empty(0, np.uint8)
        self._buffer = array("B")
        self._late: deque[tuple[float, Image]] = deque()
        self._frame(self._expose(exposure))  # slow the first time

    def serve(
        self,
        node: GraphNode,
        look: Callable[[], Expose.Response | None],
        abort: Callable[[str], None],
    ) -> None:
        """`look` says what is before the lens, and `abort` ends the driver."""
        self._look, self._abort, camera = look, abort, self._camera
        self._send_image = node.sender(
            topics.Topic(Image, camera.stream_topic or "color/image_color", 10)
        )
        self._send_depth = node.sender(
            topics.Topic(Image, topics.depth_topic(camera.depth_topic), 10)
        )
        self._send_info = node.sender(
            topics.camera_info_topic(camera.stream_topic)._replace(depth=10)
        )
        if camera.stream_topic:
            node.create_timer(_DEPTH_STREAM_S if self._streams_depth else _STREAM_S, self._stream)
            return
        node.create_timer(0.02, self._send_late)
        for name, in_3d in (("capture_2d", False), ("capture", True)):
            node.create_service(Trigger, name, partial(self._capture, in_3d))

    def _stream(self) -> None:
        if (exposure := self._look()) and "camera_gone" not in exposure.faults:
            frame = self._frame(self._expose(exposure))
            frame.header.stamp = exposure.truth.header.stamp
            if self._streams_depth:
                self._send_depth(self._depth(frame))
            self._send(frame)

    def _capture(
        self, in_3d: bool, _: Trigger.Request, reply: Trigger.Response
    ) -> Trigger.Response:
        called_at, exposure = time.monotonic(), self._look()
        if not exposure or "camera_gone" in exposure.faults:
            reply.message = "the camera is not connected"
            if not in_3d:  # only there does the Zivid's driver check outside its `try`
                self._abort(reply.message)
            return reply
        if "camera_failing" in exposure.faults:
            reply.message = "the capture timed out"
            return reply
        slow = "camera_slow" in exposure.faults
        seconds = self._camera.capture_3d_s if in_3d else self._camera.capture_2d_s
        ready_at = called_at + (max(seconds, _SLOW_S) if slow else seconds)
        frame = self._frame(self._expose(exposure), shared=not slow)
        depth = self._depth(frame) if in_3d else None
        while (left_s := ready_at - time.monotonic()) > 0:
            time.sleep(min(left_s, 0.005) if self._late else left_s)
            self._send_late()
        frame.header.stamp = topics.to_stamp(time.time())
        if depth:
            self._send_depth(depth)
        if slow:
            self._late.append((time.monotonic() + _LATE_S, frame))
        else:
            self._send(frame)
        reply.success = True
        return reply

    def _expose(self, exposure: Expose.Response) -> Pixels:
        self._faults, truth = set(exposure.faults), exposure.truth
        if exposure.seed != self._seed:
            self._seed = exposure.seed
            for cameras in self._cameras:
                cameras.resample(_WORLD, np.random.default_rng([exposure.seed, 3]))
                cameras.appearances["noise"] = cameras.appearances["noise"].clip(_SENSOR_NOISE)
            # The examiner's camera is off its calibration, and the whole frame is of one camera.
            self._cameras[0].appearances["camera"] = self._cameras[-1].appearances["camera"]
        if "camera_frozen" not in self._faults or not self._small.size:
            props = truth.contents or truth.half_size_m
            self._shot = _WORLD, (scenes := np.array([truth.scene])), np.array([props]), self._rng
            if "camera_overlooks" in self._faults:
                poses = scene.object_poses(scenes)[0]
                scene.take_away(poses, np.arange(len(poses)) % 2 == 1)
            self._small = self._joined([each.render(*self._shot)[0] for each in self._cameras])
        return np.zeros_like(self._small) if "camera_black" in self._faults else self._small

    def _joined(self, pictures: list[Any]) -> Any:
        whole, *squares = pictures
        for square in squares:
            whole[self._square] = square
        return whole

    def _depth(self, colour: Image) -> Image:
        """Of the last exposure, sharing its colour's header. A stream's is as a RealSense's."""
        small_m = self._joined([each.render_depth(*self._shot)[0] for each in self._cameras])
        if "camera_no_depth" in self._faults:
            small_m[:] = np.nan
        size = width, height = self._camera.width, self._camera.height
        full_m = cv2.resize(small_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
        if self._distortion:
            self._distortion.apply(full_m)
        values, encoding = full_m, "32FC1"
        if self._camera.depth_topic:
            values, encoding = (
                np.rint(1000 * np.nan_to_num(full_m)).clip(0, 65535).astype("<u2"),
                "16UC1",
            )
        frame = Image(header=colour.header, height=height, width=width, encoding=encoding)
        frame.step, frame.data = values.strides[0], array("B", values.tobytes())
        return frame

    def _frame(self, image: Pixels, shared: bool = True) -> Image:
        """A frame on the wire. With `shared` its pixels last only until the next one is made."""
        shrink = 2 if "camera_size" in self._faults else 1
        width, height = self._camera.width // shrink, self._camera.height // shrink
        if self._linear:
            image = _SRGB_TO_LINEAR[image]
        if not shared or len(self._buffer) != 4 * width * height:
            self._buffer = array("B", bytes(4 * width * height))
        pixels = np.frombuffer(self._buffer, np.uint8).reshape(height, width, 4)
        cv2.resize(
            cv2.cvtColor(image, cv2.COLOR_RGB2RGBA),
            (width, height),
            pixels,
            interpolation=cv2.INTER_NEAREST_EXACT,
        )
        if self._board and shrink == 1:
            joints = self._shot[1][0, : scene.OPENING].copy()
            self._board.paint(pixels, joints, self._cameras[-1].appearances["camera"][0])
        if self._distortion and shrink == 1:
            self._distortion.apply(pixels)
        encoding = "mono8" if "camera_encoding" in self._faults else "rgba8"
        frame = Image(height=height, width=width, encoding=encoding, step=4 * width)
        frame.header.stamp, frame.header.frame_id = topics.to_stamp(time.time()), CAMERA_FRAME
        frame.data = self._buffer
        return frame

    def _send_late(self) -> None:
        while self._late and self._late[0][0] <= time.monotonic():
            self._send(self._late.popleft()[1])

    def _send(self, frame: Image) -> None:
        camera = self._camera
        self._send_image(frame)
        info = CameraInfo(header=frame.header, height=camera.height, width=camera.width)
        info.distortion_model = (
            "plumb_bob" if len(camera.distortion) == 5 else "rational_polynomial"
        )
        info.k, info.d, info.r = camera_matrix(camera).ravel(), camera.distortion, np.eye(3).ravel()
        info.p = np.column_stack([info.k.reshape(3, 3), np.zeros(3)]).ravel()
        self._send_info(info)
