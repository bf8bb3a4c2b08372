"""`zivid_bridge` alone, against small camera drivers in the same process."""

import itertools
import os
import time
from array import array
from contextlib import ExitStack

import numpy as np
import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_srvs.srv import Trigger

from grasp_bringup.isolation import PrivateDomain, camera_driver_settings
from grasp_core.cell import load_cell
from grasp_core.policy_card import card_to_run
from grasp_core.sensors.frame_rate import FrameRate
from grasp_experiments.diagnostics import judge_frame_rate
from grasp_interfaces.msg import Status
from grasp_interfaces.srv import Snapshot
from grasp_ros import topics
from zivid_bridge.node import ZividBridge

LENS = {"width": 160, "height": 120, "fx": 150.0, "fy": 150.0, "cx": 79.5, "cy": 59.5}
RNG = np.random.default_rng(0)


def frame():
    pixels = RNG.integers(255, size=(120, 160, 4), dtype=np.uint8)
    return topics.image_message(pixels, topics.to_stamp(time.time()), "camera")


def info(width=160, fx=150.0, **fields):
    k = [fx, 0.0, 79.5, 0.0, fx, 59.5, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=120, distortion_model="plumb_bob", k=k, **fields)


class Rig:
    def __init__(self):
        self.bridge, self.node, self.images, self.captures = ZividBridge(), Node("driver"), [], 0
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.bridge)
        self.executor.add_node(self.node)
        self.node.create_subscription(Image, topics.IMAGE.name, self.images.append, 10)
        self.tell = self.sender(Status, topics.STATUS.name)
        self._snapshot = self.node.create_client(Snapshot, "zivid_bridge/snapshot")

    def close(self):
        self.bridge.destroy_node()
        self.node.destroy_node()

    def sender(self, kind, topic, qos=10):
        return self.node.create_publisher(kind, topic, qos).publish

    def until(self, done, seconds=20):
        deadline = time.monotonic() + seconds
        while not done():
            assert time.monotonic() < deadline, self.bridge.problem()
            self.executor.spin_once(0.01)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def until_problem(self, words):
        self.until(lambda: words in str(self.bridge.problem()))

    def until_well(self):
        self.until(lambda: not self.bridge.problem())

    def snapshot(self, after, measure_s=0.0):
        self.until(self._snapshot.service_is_ready)
        request = Snapshot.Request(after=topics.to_stamp(after), measure_s=measure_s)
        call = self._snapshot.call_async(request)
        self.until(call.done)
        return call.result()

    def serve(self, capture, name="capture_2d"):
        def answer(_, reply):
            self.captures += 1
            capture()
            reply.success = True
            return reply

        return self.node.create_service(Trigger, name, answer)

    def zivid(self):
        colour = self.sender(Image, "color/image_color")
        describe = self.sender(CameraInfo, "color/camera_info")
        self.pause(0.1)
        return self.serve(lambda: (colour(frame()), describe(info())))

    def stream(self, topic):
        send = self.sender(Image, topic)
        return self.node.create_timer(0.03, lambda: send(frame()))


@pytest.fixture
def start_bridge(cell_file, monkeypatch):
    with ExitStack() as stack:

        def start(sensor="rgb", **camera):
            domain = PrivateDomain()
            stack.callback(domain.release)
            environment = domain.environment(os.environ)
            for name in set(os.environ) - set(environment):
                monkeypatch.delenv(name)
            for name, value in environment.items():
                monkeypatch.setenv(name, value)
            cell = cell_file(camera=LENS | camera)
            card = card_to_run("none", load_cell(cell))
            card = card.model_copy(update={"view": card.view.model_copy(update={"sensor": sensor})})
            monkeypatch.setattr(ZividBridge, "read_card", lambda *_: card)
            arguments = ["--ros-args", "-p", f"cell:={cell}"]
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(rclpy.shutdown, uninstall_handlers=False)
            stack.callback((rig := Rig()).close)
            return rig

        yield start


def test_the_zivid_flashes_only_when_an_image_is_needed(start_bridge):
    rig = start_bridge(capture_2d_s=2.0)  # so that a busy computer makes no frame late
    rig.until_problem("no frames from /capture_2d")
    service = rig.zivid()
    rig.until_well()
    rig.tell(Status())
    rig.pause(0.4)
    assert rig.captures == 1

    now = time.time()
    rig.until(lambda: rig.snapshot(now).jpeg)
    assert rig.captures == 2

    rig.until(
        lambda: rig.tell(Status(wants_images=True, decisions=rig.captures)) or len(rig.images) > 5
    )
    rig.tell(Status())
    rig.pause(0.1)
    before = rig.captures
    rig.node.destroy_service(service)
    rig.until_problem("no frames from /capture_2d")
    rig.zivid()
    rig.until_well()
    assert rig.captures == before + 1


def test_steps_of_the_wall_clock_are_no_problem(start_bridge, monkeypatch):
    rig, true_time, problems = start_bridge(capture_2d_s=2.0), time.time, []
    colour = rig.sender(Image, "color/image_color")
    describe, steps_s = rig.sender(CameraInfo, "color/camera_info"), [0, -3600, -3600, 60, 60]

    def capture():
        stamped, step_s = frame(), steps_s[min(rig.captures - 1, 4)]
        monkeypatch.setattr(time, "time", lambda: true_time() + step_s)
        colour(stamped)
        describe(info())

    def run():
        rig.tell(Status(wants_images=True, decisions=rig.captures))
        problems.append(rig.bridge.problem())
        return len(rig.images) >= 6

    rig.pause(0.1)
    rig.serve(capture)
    rig.until_well()
    rig.until(run)
    assert not any(problems)
    stamps_s = [topics.to_seconds(each.header.stamp) - true_time() for each in rig.images[:5]]
    assert stamps_s == pytest.approx(steps_s, abs=20)


def test_no_frame_is_used_until_its_camera_info_agrees(start_bridge):
    rig = start_bridge(stream_topic="/cam/image_raw")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    describe = rig.sender(CameraInfo, "/cam/camera_info", latched)
    rig.stream("/cam/image_raw")
    rig.until_problem("its frames arrive, but nothing on /cam/camera_info")
    describe(info(width=212))
    rig.until_problem("camera_info is for frames of 212×120")
    assert not rig.images and not rig.snapshot(0).jpeg

    binned = info(width=400, fx=300.0, binning_x=2)
    binned.roi.x_offset, binned.roi.width, binned.roi.height = 40, 320, 120
    binned.k[2], binned.k[4] = 199.5, 150.0
    describe(binned)
    rig.until(lambda: rig.snapshot(0).jpeg)
    rig.until(lambda: (k := rig.snapshot(0).k) and list(k) == pytest.approx(info().k))
    describe(info(width=212))
    rig.until_problem("camera_info is for frames of 212×120")


def test_a_stream_without_camera_info_keeps_the_cells_lens_and_idles(start_bridge):
    rig = start_bridge(stream_topic="/cam/image_raw", capture_2d_s=2.0)
    rig.stream("/cam/image_raw")
    rig.until_well()
    rig.pause(0.4)
    assert len(rig.images) == 1 and not rig.snapshot(0).k


def test_doctor_counts_a_streams_lost_frames_and_gives_the_settings(start_bridge):
    rig, numbers = start_bridge(stream_topic="/cam/image_raw"), itertools.count()
    send, describe = rig.sender(Image, "/cam/image_raw"), rig.sender(CameraInfo, "/cam/camera_info")

    def expose():
        whole = frame()
        describe(info(header=whole.header))
        if next(numbers) % 3 == 0:
            send(whole)

    rig.node.create_timer(0.05, expose)
    rig.until_well()
    rig.snapshot(0, measure_s=1.0)
    rig.pause(1.3)
    reply = rig.snapshot(0)
    measured = FrameRate(reply.rate_hz, reply.longest_gap_s, reply.lost, reply.late)
    assert 0 < measured.rate_hz < 8 and 4 <= measured.lost <= 15
    finding = judge_frame_rate(measured, 0.1, 0.3, 7)
    assert finding.level == "fail" and finding.fix.endswith(camera_driver_settings(7))


@pytest.mark.parametrize(
    ("measured", "level"),
    [
        ((9.9, 0.11, 0, 0), "ok"),
        ((8.0, 0.13, 0, 0), "note"),
        ((29.0, 0.07, 2, 0), "note"),
        ((28.0, 0.4, 0, 0), "fail"),
        ((10.0, 0.2, 0, 1), "fail"),
    ],
)
def test_a_frame_rate_fails_if_it_would_fault_an_episode(measured, level):
    assert judge_frame_rate(FrameRate(*measured), 0.1, 0.3, 0).level == level


def test_a_topic_of_another_type_is_named(start_bridge):
    rig = start_bridge(stream_topic="/cam/compressed")
    rig.sender(CompressedImage, "/cam/compressed")
    rig.until_problem("/cam/compressed carries sensor_msgs/msg/CompressedImage")


def test_captures_that_cannot_be_used_are_not_called_silence(start_bridge):
    rig, parts = start_bridge(sensor="rgbd", capture_3d_s=0.0), set()
    colour, depth = rig.sender(Image, "color/image_color"), rig.sender(Image, "depth/image")
    describe = rig.sender(CameraInfo, "color/camera_info")

    def capture():
        describe(info())
        whole = frame()
        if "colour" in parts:
            colour(whole)
        if "depth" in parts:
            metres = Image(height=120, width=160, encoding="32FC1", step=640)
            metres.data = array("B", np.ones((120, 160), np.float32).tobytes())
            if "stamp" in parts:
                metres.header = whole.header
            depth(metres)

    rig.serve(capture, "capture")
    rig.tell(Status())
    steps = [
        ("", "no frames arrive, though /capture succeeds"),
        ("colour", "colour frames arrive, but no depth"),
        ("depth", "never with the same stamp"),
        ("stamp", "None"),
    ]
    for resets, (part, words) in enumerate(steps):
        parts.add(part)
        rig.tell(Status(resets=resets))
        rig.until_problem(words)


def test_a_stream_gives_depth_only_if_it_is_aligned_and_of_the_same_exposure(start_bridge):
    rig = start_bridge(sensor="rgbd", stream_topic="/cam/image_raw", depth_topic="/cam/depth")
    colour, depth = rig.sender(Image, "/cam/image_raw"), rig.sender(Image, "/cam/depth")
    describe, now = rig.sender(CameraInfo, "/cam/camera_info"), {"frame": "infra", "late_s": 9.0}

    def expose():
        whole = frame()
        millimetres = Image(height=120, width=160, encoding="16UC1", step=320)
        millimetres.data = array("B", np.full((120, 160), 1000, "<u2").tobytes())
        stamp_s = topics.to_seconds(whole.header.stamp) - now["late_s"]
        millimetres.header.stamp, millimetres.header.frame_id = (
            topics.to_stamp(stamp_s),
            now["frame"],
        )
        describe(info())
        depth(millimetres)
        colour(whole)

    rig.node.create_timer(0.033, expose)
    rig.until_problem("never with the same stamp")
    now["late_s"] = 0.004
    rig.until_problem("its depth is in the frame 'infra', and its colour in 'camera'")
    assert not rig.images
    now["frame"] = "camera"
    rig.until(lambda: rig.images)
    assert rig.images[0].encoding == "rgba8" and not rig.bridge.problem()
