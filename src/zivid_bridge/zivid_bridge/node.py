"""`zivid_bridge`: policy-sized images while they are wanted, stamped with their triggers' times."""

from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Any, NamedTuple

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from grasp_core.arrays import Floats
from grasp_core.cell import Camera
from grasp_core.problems import Problem
from grasp_core.sensors import camera_info
from grasp_core.sensors.lens import CameraError, camera_matrix
from grasp_interfaces.msg import Status
from grasp_interfaces.srv import Snapshot
from grasp_ros import picking, topics
from grasp_ros.node import WatchedNode
from zivid_bridge.arrivals import Arrivals, RateMeter
from zivid_bridge.clock import FrameClock
from zivid_bridge.frames import ALIGN, Frames
from zivid_bridge.pairing import Pairing
from zivid_bridge.schedule import StreamSchedule, TriggerSchedule

_SOONEST_S = 1e-4
_LOOK_S = 0.1  # between looks at who publishes and serves
_DISCOVERY_S = 1.0  # a driver's camera_info may be discovered this long after its frames
_LONGEST_MEASUREMENT_S = 30.0
_UNCHECKED = Problem("camera", "its first frame has not come yet", "wait a moment")


class _GoodFrame(NamedTuple):
    taken_at: float
    frame: Image
    described: Camera | None


class ZividBridge(WatchedNode):
    """The node that triggers the camera and publishes the policy's images."""

    def __init__(self) -> None:
        super().__init__("zivid_bridge", "camera")
        cv2.setNumThreads(0)
        cell = self.read_cell()
        view = (card := self.read_card(cell)).view
        self._frames, self._with_depth = Frames(cell, card), view.sensor != "rgb"
        self._stream, self._time = cell.camera.stream_topic, FrameClock()
        service = "capture" if self._with_depth else "capture_2d"
        self._colour_topic = self._stream or "color/image_color"
        self._depth_topic = topics.depth_topic(cell.camera.depth_topic)
        self._info_topic = topics.camera_info_topic(self._stream).name
        self._arrivals = Arrivals(
            self._stream, service, self._info_topic, self._depth_topic * self._with_depth
        )
        self._trouble: Problem | None = None
        self._wrong_type: Problem | None = None
        self._pairing = Pairing(bool(self._stream))
        self._newest: _GoodFrame | None = None
        self._meter: RateMeter | None = None
        self._send_image, self._send_timing = self.sender(topics.IMAGE), self.sender(topics.TIMING)
        self._send_capture, self._worker = self.sender(topics.CAPTURE), ThreadPoolExecutor(1)
        self._forwarding = self._worker.submit(lambda: None)
        self.listen(topics.STATUS, self._on_status)
        self.create_service(Snapshot, "~/snapshot", self._snapshot)

        timing = cell.control_period_s, view.capture_s(cell.camera)
        self._schedule: StreamSchedule | TriggerSchedule
        self._followed: dict[str, tuple[QoSProfile, Subscription]] = {}
        self._info_awaited_until = inf
        if self._stream:
            self._schedule = StreamSchedule(*timing)
            self.create_timer(_LOOK_S, self._look_for_stream)
        else:  # frames this large are lost unless they are taken reliably
            self._schedule = TriggerSchedule(*timing)
            self.listen(topics.Topic(Image, self._colour_topic), self._on_colour)
            self.listen(topics.Topic(CameraInfo, self._info_topic), self._on_info)
            if self._with_depth:
                self.listen(topics.Topic(Image, self._depth_topic), self._on_depth)
            self._capture = self.create_client(Trigger, service)
            self._call: Future | None = None
            self._alarm = self.create_timer(_LOOK_S, self._trigger)
            self.create_timer(_LOOK_S, self._look_for_zivid)

    def problem(self) -> Problem | None:
        schedule = self._schedule
        if (since := schedule.check_silence(self._time.now())) is not None:
            self._trouble = self._arrivals.explain(since)
        if schedule.good:
            return None
        if not schedule.present:
            return self._wrong_type or self._arrivals.absence()
        return self._wrong_type or self._trouble or _UNCHECKED

    def _on_status(self, status: Status) -> None:
        now = self._time.now()
        self._schedule.hear_status(now, status.wants_images, status.resets, status.decisions)
        self._trigger()

    def _snapshot(self, request: Snapshot.Request, reply: Snapshot.Response) -> Snapshot.Response:
        now, after = self._time.now(), self._time.from_stamp(topics.to_seconds(request.after))
        if request.measure_s > 0:
            seconds = min(request.measure_s, _LONGEST_MEASUREMENT_S)
            self._schedule.measure(now, seconds)
            self._meter = RateMeter(now, seconds, self._schedule.timeout_s)
        elif self._meter:
            reply.rate_hz, reply.longest_gap_s, reply.lost, reply.late = self._meter.result()
        if (newest := self._newest) and newest.taken_at > after and not self.problem():
            order = np.s_[:3] if newest.frame.encoding.startswith("bgr") else np.s_[2::-1]
            pixels = topics.pixels(newest.frame)[..., order]
            jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 95))[1]
            reply.jpeg = array("B", jpeg.tobytes())
            if camera := newest.described:
                reply.k, reply.d = camera_matrix(camera).ravel().tolist(), list(camera.distortion)
        else:
            self._schedule.ask(now, after)
        self._trigger()
        return reply

    def _look_for_zivid(self) -> None:
        self._schedule.see_driver(self._time.now(), self._capture.service_is_ready())
        if not self._schedule.present:
            self._trouble = None
        elif not self._schedule.good:
            self._wrong_type = None
            self._offer(self._colour_topic, Image)
            self._offer(self._info_topic, CameraInfo)
            if self._with_depth:
                self._offer(self._depth_topic, Image)
        self._trigger()

    def _look_for_stream(self) -> None:
        if self._schedule.good and self._frames.info:
            return
        now, self._wrong_type = self._time.now(), None
        has_info = self._follow(self._info_topic, CameraInfo, self._on_info)
        has_frames = self._follow(self._stream, Image, self._on_colour)
        if self._with_depth:
            self._follow(self._depth_topic, Image, self._on_depth)
        self._schedule.see_driver(now, has_frames)
        if has_info or not has_frames or self._wrong_type:
            self._info_awaited_until = inf
        else:
            self._info_awaited_until = min(self._info_awaited_until, now + _DISCOVERY_S)

    def _offer(self, topic: str, kind: Any) -> QoSProfile | None:
        """How a topic is published, if it is, as that kind. Another kind is noted as a problem."""
        wanted, others = f"sensor_msgs/msg/{kind.__name__}", []
        for publisher in self.get_publishers_info_by_topic(topic):
            if publisher.topic_type == wanted:
                offered = publisher.qos_profile
                return QoSProfile(
                    depth=1, reliability=offered.reliability, durability=offered.durability
                )
            others.append(publisher.topic_type)
        if others:
            cause = f"{topic} carries {others[0]}, not {wanted}"
            remedy = "correct the cell file's camera topics, or the remappings of its driver"
            self._wrong_type = Problem("camera", cause, remedy)
        return None

    def _follow(self, topic: str, kind: Any, callback: Callable[[Any], None]) -> bool:
        """Listen as the publisher offers, which may be best effort or latched. Is there one?"""
        if not (offered := self._offer(topic, kind)):
            return False
        if topic in self._followed and self._followed[topic][0] != offered:
            self.destroy_subscription(self._followed.pop(topic)[1])
        if topic not in self._followed:
            events = SubscriptionEventCallbacks(use_default_callbacks=False)
            made = self.create_subscription(kind, topic, callback, offered, event_callbacks=events)
            self._followed[topic] = offered, made
        return True

    def _trigger(self) -> None:
        """Call the Zivid if a capture is due, and set the alarm for the next one."""
        if not isinstance(schedule := self._schedule, TriggerSchedule):
            return
        now = self._time.now()
        if schedule.trigger(now):
            if self._call:
                self._capture.remove_pending_request(self._call)
            self._call = self._capture.call_async(Trigger.Request())
            self._call.add_done_callback(self._on_reply)
            if self._meter:
                self._meter.expect(now, now)
        wait_s = min(max(schedule.due_at(now) - self._time.now(), _SOONEST_S), 1.0)
        self._alarm.timer_period_ns = int(1e9 * wait_s)
        self._alarm.reset()

    def _on_reply(self, call: Future) -> None:
        reply = call.result()
        if call is not self._call or not isinstance(self._schedule, TriggerSchedule):
            return
        self._call, now = None, self._time.now()
        self._schedule.hear_reply(now, reply.success)
        if reply.success:
            self._arrivals.note("reply", now)
        else:
            cause = f"the capture failed ({reply.message})"
            self._complain(Problem("camera", cause, "check its cable and settings"))
        self._trigger()

    def _on_info(self, message: CameraInfo) -> None:
        now = self._time.now()
        self._arrivals.note("info", now)
        self._frames.follow_info(_read_info(message))
        if self._frames.info_problem and self._schedule.good:  # it came after its frame
            self._complain(self._frames.info_problem)
        if not self._stream:
            self._on_arrival()
        elif self._meter:
            self._meter.expect(now, topics.to_seconds(message.header.stamp))

    def _on_colour(self, frame: Image) -> None:
        self._arrivals.note("colour", self._time.now())
        self._pairing.colours.append(frame)
        self._on_arrival()

    def _on_depth(self, frame: Image) -> None:
        self._arrivals.note("depth", self._time.now())
        self._pairing.depths.append(frame)
        self._on_arrival()

    def _on_arrival(self) -> None:
        """Use a capture once it is whole. The Zivid's driver always sends a camera_info."""
        pairing, schedule = self._pairing, self._schedule
        if not (pairing.colours and (self._stream or self._frames.info)):
            return
        if not (whole := pairing.take() if self._with_depth else pairing.take_colour()):
            return
        if isinstance(schedule, TriggerSchedule):
            self._on_captured(schedule, *whole)
        else:
            self._on_streamed(schedule, *whole)

    def _on_captured(self, schedule: TriggerSchedule, colour: Image, depth: Image | None) -> None:
        now, stamp_s = self._time.now(), topics.to_seconds(colour.header.stamp)
        if (taken_at := schedule.match(now, self._time.from_stamp(stamp_s))) is not None:
            if self._meter:
                self._meter.receive(now, taken_at, taken_at)
            self._forward(colour, depth, taken_at)
            self._trigger()

    def _on_streamed(self, schedule: StreamSchedule, frame: Image, depth: Image | None) -> None:
        now, stamp_s = self._time.now(), topics.to_seconds(frame.header.stamp)
        taken_at = self._time.from_stamp(stamp_s)
        if self._meter:
            self._meter.receive(now, stamp_s, taken_at)
        if not self._frames.info and now < self._info_awaited_until:
            return
        if schedule.take(now, taken_at):
            self._forward(frame, depth, taken_at)

    def _forward(self, frame: Image, depth: Image | None, taken_at: float) -> None:
        try:
            self._check(frame, depth=False)
            if abs(self._time.now() - taken_at) > self._schedule.timeout_s:
                remedy = "check its speed and its computer's clock"
                raise CameraError("its frames are too old", remedy)
            image = self._frames.reduce(topics.pixels(frame), frame.encoding)
            if depth:
                self._check(depth, depth=True)
                if len(set(names := (depth.header.frame_id, frame.header.frame_id))) > 1:
                    cause = "its depth is in the frame '{}', and its colour in '{}'".format(*names)
                    raise CameraError(cause, ALIGN)
                image = self._frames.add_depth(image, metres := topics.depth_m(depth))
        except CameraError as error:
            self._complain(error.problem)
            return
        self._schedule.good, self._trouble, self._wrong_type = True, None, None
        self._newest = _GoodFrame(taken_at, frame, self._frames.described)
        stamp = topics.to_stamp(self._time.to_stamp(taken_at))
        if is_free := self._forwarding.done():
            self._forwarding.result()
        if self._with_depth and (is_free or not self._stream):  # a stream soon brings another
            # On another thread, since it may outlast a heartbeat.
            self._forwarding = self._worker.submit(self._forward_capture, frame, metres, stamp)
        self._send_image(topics.image_message(image, stamp, frame.header.frame_id))
        self._send_timing(topics.timing("frame", stamp, frame.header.stamp))

    def _forward_capture(self, frame: Image, frame_m: Floats, stamp: Time) -> None:
        if capture := self._frames.for_heightmaps(topics.pixels(frame), frame.encoding, frame_m):
            self._send_capture(picking.capture_message(*capture, stamp))

    def _check(self, frame: Image, depth: bool) -> None:
        self._frames.check_format(frame.width, frame.height, frame.encoding, depth)
        row_bytes = frame.width * topics.CHANNELS[frame.encoding]
        if len(frame.data) != frame.height * frame.step or frame.step < row_bytes:
            raise CameraError("its frames are incomplete", "restart its driver")

    def _complain(self, trouble: Problem) -> None:
        self._schedule.good, self._trouble = False, trouble
        self.beat()


def _read_info(message: CameraInfo) -> camera_info.CameraInfo:
    roi = message.roi
    d, k, r, p = (tuple(each.tolist()) for each in (message.d, message.k, message.r, message.p))
    return camera_info.CameraInfo(
        message.width,
        message.height,
        message.distortion_model,
        d=d,
        k=k,
        r=r,
        p=p,
        binning=(message.binning_x, message.binning_y),
        roi=(roi.x_offset, roi.y_offset, roi.width, roi.height),
        do_rectify=roi.do_rectify,
    )
