"""`zivid_bridge`: one policy-sized image a control period, stamped with its trigger's time."""

import time
from array import array
from collections import deque

import cv2
import numpy as np
from rclpy.qos import ReliabilityPolicy
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from grasp_interfaces.srv import Snapshot
from grasp_ros import topics
from grasp_ros.node import WatchedNode
from zivid_bridge.frames import BadFrameError, Frames

_PATIENCE_S = 0.2  # on top of a period or a capture, whichever is longer
_GIVE_UP_S = 1.0  # a restarted driver never answers the call that it lost


class ZividBridge(WatchedNode):
    def __init__(self) -> None:
        super().__init__("zivid_bridge", "camera")
        cv2.setNumThreads(0)
        cell = self.read_cell()
        view = (card := self.read_card(cell)).view
        self._frames, self._with_depth = Frames(cell, card), view.sensor != "rgb"
        self._newest: tuple[float, Image] = -np.inf, Image()
        self._service = "capture" if self._with_depth else "capture_2d"
        self._colour = self._depth = Image()
        self._period_s, self._stream = cell.control_period_s, cell.camera.stream_topic
        self._timeout_s = max(self._period_s, view.capture_s(cell.camera)) + _PATIENCE_S
        self._trouble, self._framed_at, self._due_at = "", 0.0, 0.0
        self._send_image, self._send_timing = self.sender(topics.IMAGE), self.sender(topics.TIMING)
        self.listen(topics.camera_info_topic(self._stream), self._on_info)
        self.create_service(Snapshot, "~/snapshot", self._snapshot)
        if self._stream:
            self._timer = self.create_timer(0.2, self._find_stream)
        else:  # frames this large are lost unless they are taken reliably
            self.listen(topics.Topic(Image, "color/image_color"), self._on_colour)
            if self._with_depth:
                self.listen(topics.Topic(Image, "depth/image"), self._on_depth)
            self._capture = self.create_client(Trigger, self._service)
            self._call: Future | None = None
            self._triggers: deque[float] = deque([0.0], maxlen=8)
            self._overdue = False
            self._timer = self.create_timer(self._period_s, self._trigger)

    def problem(self) -> str:
        if self._trouble:
            return f"camera: {self._trouble}"
        if time.monotonic() - self._framed_at <= self._timeout_s:
            return ""
        if self._stream:
            return f"camera: no frames on {self._stream}; start or restart its driver"
        return (
            f"camera: no frames from /{self._service}; connect the Zivid and restart zivid_camera"
        )

    def _on_info(self, info: CameraInfo) -> None:
        self._frames.follow_lens(info.distortion_model, info.k.tolist(), info.d.tolist())

    def _snapshot(self, request: Snapshot.Request, reply: Snapshot.Response) -> Snapshot.Response:
        taken_at, frame = self._newest
        if taken_at > topics.to_seconds(request.after):
            order = np.s_[:3] if frame.encoding.startswith("bgr") else np.s_[2::-1]
            pixels, quality = topics.pixels(frame)[..., order], (cv2.IMWRITE_JPEG_QUALITY, 95)
            reply.jpeg = array("B", cv2.imencode(".jpg", pixels, quality)[1].tobytes())
            reply.k, reply.d = self._frames.lens
        return reply

    def _find_stream(self) -> None:
        """Listen reliably, as large frames need, unless the camera offers only best effort."""
        if publishers := self.get_publishers_info_by_topic(self._stream):
            lossy = publishers[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
            self.listen(topics.Topic(Image, self._stream, lossy=lossy), self._on_streamed)
            self._timer.cancel()

    def _trigger(self) -> None:
        if self._call:
            self._overdue = True
            if time.time() - self._triggers[-1] < self._timeout_s + _GIVE_UP_S:
                return
            self._capture.remove_pending_request(self._call)
        self._call, self._overdue = None, False
        if self._capture.service_is_ready():
            self._triggers.append(time.time())
            self._call = self._capture.call_async(Trigger.Request())
            self._call.add_done_callback(self._on_reply)

    def _on_reply(self, call: Future) -> None:
        self._call = None
        if not (reply := call.result()).success:
            self._complain(f"the capture failed ({reply.message}); check its cable and settings")
        if self._overdue:  # a slow camera is run as fast as it goes
            self._timer.reset()
            self._trigger()

    def _on_colour(self, frame: Image) -> None:
        self._colour = frame
        self._on_captured(frame)

    def _on_depth(self, frame: Image) -> None:
        self._depth = frame
        self._on_captured(self._colour)

    def _on_captured(self, frame: Image) -> None:
        if self._with_depth and self._depth.header.stamp != frame.header.stamp:
            return
        # The driver stamps after the capture, and the reply may overtake the frame.
        stamp = topics.to_seconds(frame.header.stamp)
        self._forward(frame, max((at for at in self._triggers if at <= stamp), default=stamp))

    def _on_streamed(self, frame: Image) -> None:
        now = time.monotonic()
        if now >= self._due_at:
            self._due_at = max(self._due_at + self._period_s, now + 0.6 * self._period_s)
            self._forward(frame, topics.to_seconds(frame.header.stamp))

    def _forward(self, frame: Image, taken_at: float) -> None:
        try:
            self._check(frame, depth=False)
            if abs(time.time() - taken_at) > self._timeout_s:
                raise BadFrameError(
                    "its frames are too old; check its speed and its computer's clock"
                )
            image = self._frames.reduce(topics.pixels(frame), frame.encoding)
            if self._with_depth:
                self._check(self._depth, depth=True)
                metres = topics.pixels(self._depth).view(
                    ">f4" if self._depth.is_bigendian else "<f4"
                )
                image = self._frames.add_depth(image, metres[..., 0])
        except BadFrameError as error:
            self._complain(str(error))
            return
        self._trouble, self._framed_at, self._newest = "", time.monotonic(), (taken_at, frame)
        message = topics.image_message(image, topics.to_stamp(taken_at), frame.header.frame_id)
        self._send_image(message)
        self._send_timing(topics.timing("frame", message.header.stamp, frame.header.stamp))

    def _check(self, frame: Image, depth: bool) -> None:
        self._frames.check_format(frame.width, frame.height, frame.encoding, depth)
        row_bytes = frame.width * topics.CHANNELS[frame.encoding]
        if len(frame.data) != frame.height * frame.step or frame.step < row_bytes:
            raise BadFrameError("its frames are incomplete; restart its driver")

    def _complain(self, trouble: str) -> None:
        self._trouble = trouble
        self.beat()
