"""The schedules, against a camera and a twin that run in steps of a millisecond."""

import heapq
import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from zivid_bridge.arrivals import RateMeter
from zivid_bridge.clock import FrameClock
from zivid_bridge.schedule import StreamSchedule, TriggerSchedule


class Bench:
    def __init__(self, capture_s=0.03, delivery_s=0.005, stated_s=0.03):
        self.schedule = TriggerSchedule(0.1, stated_s)
        self.capture_s, self.delivery_s = capture_s, delivery_s
        self.now, self.triggers, self.silences = 0.0, [], []
        self.wants, self.settle, self.resets, self.decisions = False, False, 0, 0
        self.twin_alive, self.camera = True, "well"
        self._events, self._order = [], itertools.count()
        self.schedule.see_driver(0.0, True)
        self.run(1.0)

    def later(self, seconds, call):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), call))

    def tell(self):
        if self.twin_alive:
            self.schedule.hear_status(self.now, self.wants, self.resets, self.decisions)

    def want(self, wants=True):
        self.wants, self.wanted_at = wants, self.now
        self.tell()

    def run(self, seconds):
        """The triggers of that time."""
        before, first = len(self.triggers), round(1000 * self.now)
        for tick in range(first + 1, first + round(1000 * seconds) + 1):
            self.now = tick / 1000
            while self._events and self._events[0][0] <= self.now:
                heapq.heappop(self._events)[2]()
            if tick % 50 == 0:
                self.tell()
            if self.schedule.check_silence(self.now) is not None:
                self.silences.append(self.now)
            if self.schedule.trigger(self.now):
                self.triggers.append(self.now)
                if self.camera != "dead":
                    self.later(self.capture_s, self._captured)
        return self.triggers[before:]

    def _captured(self):
        self.schedule.hear_reply(self.now, self.camera != "failing")
        if self.camera == "well":
            self.later(self.delivery_s, lambda stamp=self.now: self._deliver(stamp))

    def _deliver(self, stamp):
        taken_at = self.schedule.match(self.now, stamp)
        assert taken_at == pytest.approx(stamp - self.capture_s, abs=0.002)
        self.schedule.good, self.framed_at = True, self.now
        self.later(0.02, lambda: self._decide(taken_at))

    def _decide(self, taken_at):
        if self.wants and taken_at >= self.wanted_at:
            self.decisions += 1
            if self.settle:
                self.want(False)
                self.later(0.4, self.want)


def test_an_idle_camera_is_checked_once_and_again_at_a_reset():
    bench = Bench()
    assert len(bench.triggers) == 1 and bench.schedule.good and not bench.run(10)
    bench.resets += 1
    assert len(bench.run(0.06)) == 1 and bench.schedule.good  # a start may follow at once
    assert not bench.run(5) and not bench.silences


@pytest.mark.parametrize(
    ("capture_s", "delivery_s", "gap_s"), [(0.03, 0.005, 0.1), (0.125, 0.12, 0.125)]
)
def test_an_episode_is_triggered_at_once_and_then_each_period(capture_s, delivery_s, gap_s):
    bench = Bench(capture_s, delivery_s)
    bench.want()
    triggers = bench.run(3)
    assert triggers[0] == pytest.approx(1.001)
    assert np.diff(triggers)[1:] == pytest.approx(gap_s, abs=0.002)
    bench.want(False)
    assert not bench.run(3) and not bench.silences


@pytest.mark.parametrize(
    "camera", [(0.03, 0.005, 0.03), (0.09, 0.005, 0.09), (0.125, 0.12, 0.03), (0.8, 0.05, 0.8)]
)
def test_in_settle_mode_a_decision_costs_one_capture(camera):
    bench = Bench(*camera)
    bench.settle = True
    bench.want()
    triggers = bench.run(10)
    assert bench.decisions >= 7 and len(triggers) - bench.decisions in (0, 1)
    assert not bench.silences


@pytest.mark.parametrize("settle", [False, True])
def test_one_lost_frame_is_made_up_for(settle):
    bench = Bench()
    bench.settle, bench.camera = settle, "losing"
    bench.want()
    bench.run(0.05)
    bench.camera = "well"
    bench.run(0.3)
    assert bench.decisions and not bench.silences


def test_a_twin_that_falls_silent_stops_the_flashes():
    bench = Bench()
    bench.want()
    bench.run(1)
    bench.twin_alive = False
    bench.run(0.5)
    assert not bench.run(5) and not bench.silences


def test_a_driver_that_dies_in_a_call_is_missed_at_once_and_found_again():
    bench = Bench()
    bench.want()
    bench.run(1.05)
    bench.camera = "dead"
    bench.run(0.4)
    assert bench.silences[0] - bench.framed_at == pytest.approx(0.3, abs=0.002)
    bench.want(False)
    bench.run(2)
    assert not bench.schedule.good
    bench.camera = "well"  # discovery has not noticed that it is another process
    assert len(bench.run(6)) == 1 and bench.schedule.good


def test_a_failing_camera_is_tried_every_two_seconds_and_an_absent_one_never():
    bench = Bench()
    bench.camera, bench.resets = "failing", 1
    assert np.diff(bench.run(7)) == pytest.approx([2, 2, 2], abs=0.002)
    bench.camera = "well"
    for _ in range(4):
        bench.schedule.see_driver(bench.now, False)
        bench.run(0.1)
    assert not bench.run(5) and not bench.schedule.good
    bench.schedule.see_driver(bench.now, True)
    assert len(bench.run(0.05)) == 1 and bench.schedule.good


def test_a_driver_that_is_out_of_sight_for_a_moment_stays_good():
    bench = Bench()
    for found in (False, True, False, False, True):
        bench.schedule.see_driver(bench.now, found)
        assert not bench.run(0.1) and bench.schedule.good


def test_a_snapshot_costs_one_capture_however_often_it_is_asked_for():
    bench = Bench()
    for _ in range(20):
        bench.schedule.ask(bench.now, 1.3)
        bench.run(0.05)
    assert bench.triggers[1:] == pytest.approx([1.301])
    assert bench.schedule.match(bench.now, bench.now) is None  # another program's capture


def test_a_stream_is_used_only_while_images_are_wanted():
    schedule, taken = StreamSchedule(0.1, 0.0), []
    schedule.see_driver(0.0, True)
    for now in np.arange(1, 270) / 30:
        schedule.hear_status(now - 0.01, 3 <= now < 6, 0, 0)
        assert now < 0.05 or schedule.check_silence(now) is None
        if schedule.take(now, now - 0.02):
            schedule.good = True
            taken.append(now - 0.02)
    check, first, *rest = taken
    assert check < 0.1 and 2.99 <= first < 3.04  # exposed after it was wanted
    assert len(rest) in (29, 30) and rest[-1] < 6
    assert schedule.check_silence(9.3) is not None and not schedule.good


@pytest.mark.parametrize("step_s", [-3600, -0.05, 0.05, 3600])
def test_stamps_from_either_side_of_a_clock_step_keep_their_age(step_s, monkeypatch):
    times = {"wall": 1.8e9, "monotonic": 50.0}
    fake = SimpleNamespace(time=lambda: times["wall"], monotonic=lambda: times["monotonic"])
    monkeypatch.setattr("grasp_core.clock.time", fake)
    clock = FrameClock()
    times["monotonic"] += 0.02
    times["wall"] += 0.02 + step_s
    assert clock.from_stamp(1.8e9) == pytest.approx(50.0, abs=1e-5)
    assert clock.from_stamp(times["wall"] - 0.01) == pytest.approx(50.01, abs=1e-5)
    assert clock.to_stamp(50.0) == pytest.approx(1.8e9 + step_s, abs=1e-5)


def test_the_meter_counts_lost_and_late_frames():
    meter = RateMeter(0.0, 3.0, 0.3)
    for number in range(1, 60):
        meter.expect(now := number / 20, number)
        if not 20 <= number < 30:
            meter.receive(now, number, now - (0.5 if number > 55 else 0.02))
    assert meter.result() == pytest.approx((48 / 2.9, 0.55, 10, 4))
    assert RateMeter(0.0, 3.0, 0.3).result() == (0, 3, 0, 0)
