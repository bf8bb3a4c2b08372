"""The state machine on simulated time, with an arm that lags as the cabinet's does."""

import numpy as np
import pytest

from grasp_core.calibration.tour import plan_tour
from grasp_core.cell import load_cell
from grasp_core.control.actions import ActionLayout
from grasp_core.control.guard import Guard
from grasp_core.errors import GraspError
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.joint_interpolator import JointInterpolator
from grasp_core.robot.kinematics import displace, tool_pose
from grasp_core.twin.health import WATCHED
from grasp_core.twin.policy_motions import PolicyMotions
from grasp_core.twin.policy_supervisor import PolicySupervisor
from grasp_core.twin.robot import Decision, Grip, Robot
from grasp_core.twin.supervisor import Mode

CELL = load_cell()
LIMITS = CELL.limits()
ARM = np.zeros(1, int)


class Bench:
    def __init__(self, start=CELL.home, speed_scale=1.0, holding=False, activated=True, **mode):
        self.arm, self.guard = JointInterpolator(1, 0.2 * CELL.robot.arm.speed_rad_s), Guard(LIMITS)
        self.arm.reset(ARM, np.array(start, float), 2.0, 1)
        self.targets, self.grips, self.used, self.points = [], [], [], []
        self.reading, self.activated = (
            GripperReading(0.04 if holding else 0.085, holding, holding, False),
            activated,
        )
        self.change, self.gaps, self.no_object = np.zeros(6), [], False
        self.close = False
        self.robot = Robot(CELL.robot, self.on_target, self.on_grip)
        motions = PolicyMotions(CELL, ActionLayout(), 0.08, speed_scale, self.robot)
        self.twin = PolicySupervisor(self.robot, motions, Mode(**mode))
        self.run(0.05)

    def on_target(self, target, cause):
        assert not self.guard.refusal(target, self.robot.joints)
        self.targets.append(target)
        if cause:
            self.used.append((cause.taken_at, np.abs(self.arm.speeds).max()))

    def on_grip(self, command, at, opening_m):
        self.gaps.append(opening_m)
        self.grips.append(command)
        self.activated |= command == Grip.ACTIVATE
        self.reading = GripperReading(0.085, False, False, False)

    def run(self, seconds):
        robot = self.robot
        for _ in range(round(seconds * 100)):
            robot.now = round(robot.now + 0.01, 2)
            self.arm.follow(
                ARM, self.targets[-1][None] if self.targets else self.arm.joints.copy(), 1
            )
            robot.joints, robot.joints_at = self.arm.joints[0].copy(), robot.now
            self.points.append(tool_pose(robot.joints, LIMITS.chain)[:3, 3])
            robot.report_gripper(self.reading, self.activated, robot.now)
            for node in WATCHED:
                self.twin.health.report(node, None)
            if round(robot.now * 100) % 10 == 0:
                robot.decision = Decision(robot.now - 0.1, self.change, self.close, self.no_object)
            self.twin.tick()


def test_nothing_moves_until_told_and_activation_comes_first():
    bench = Bench(CELL.home + 0.1 * np.eye(7)[0], activated=False)
    bench.run(3)
    assert (bench.targets, bench.grips, bench.twin.ready) == ([], [], True)
    bench.twin.home()
    bench.run(3)
    assert bench.grips == [Grip.ACTIVATE] and bench.twin.reason == "at home"


@pytest.mark.parametrize(
    "start",
    [
        (0, 0, 0, 0, 0, 0, 0),
        (1.5, 0.3, 0.4, -1.5, 0.3, 1.2, -1.5),
        (0.2, 0.97, 0, -1.3, 0, 0.87, 0.7),
    ],
)
def test_homing_is_gentle_and_stays_above_its_start_or_the_objects(start):
    bench = Bench(start)
    bench.twin.home()
    bench.run(25)
    assert bench.twin.reason == "at home"
    assert bench.robot.joints == pytest.approx(CELL.home, abs=1e-3)
    points = np.array(bench.points)
    travelling = np.linalg.norm(points[:, :2] - points[0, :2], axis=1) > 0.003
    assert points[travelling, 2].min() > 0.06
    assert (np.abs(np.diff(bench.targets, axis=0)) <= 0.65 * LIMITS.step_rad).all()


def test_an_unknown_object_in_the_gripper_stays_held():
    bench = Bench(holding=True)
    bench.twin.start()
    bench.run(1)
    assert "call release" in bench.twin.reason and (bench.targets, bench.grips) == ([], [])


def test_an_episode_without_a_lift_ends_and_holds():
    bench = Bench()
    bench.twin.start()
    bench.run(22)
    assert (bench.twin.phase, bench.twin.outcome, bench.twin.decisions) == (
        "holding",
        "timeout",
        200,
    )


def test_streaming_does_not_stop_between_steps_and_settling_does():
    speeds = {}
    for settle in (False, True):
        bench = Bench(settle=settle)
        bench.change[1] = 0.015
        bench.twin.start()
        bench.run(1.8)
        speeds[settle] = [speed for _, speed in bench.used[1:]]
    assert min(speeds[False]) > 0.1 and max(speeds[True]) == pytest.approx(0, abs=1e-6)


def test_single_stepping_shows_each_decision_and_then_does_just_that():
    bench = Bench(single_step=True)
    bench.change[1], bench.close = 0.01, True
    bench.twin.start()
    bench.run(1)
    shown = bench.twin.next_step
    assert not bench.targets and not bench.grips and not bench.twin.wants_images
    bench.change = -bench.change
    bench.twin.step()
    bench.run(2)
    assert (bench.twin.phase, bench.twin.decisions) == ("holding", 1)
    assert bench.points[-1][1] == pytest.approx(0.01, abs=3e-4)
    assert bench.robot.joints == pytest.approx(shown.joints, abs=1e-3)
    assert (shown.grip, bench.grips) == ("close", [Grip.CLOSE])


def test_refusals_give_the_true_reason():
    assert "single_step:=true" in Bench().twin.refusal("step")
    bench = Bench(single_step=True)
    assert "start one" in bench.twin.refusal("step")
    bench.change[1] = 0.01
    bench.twin.start()
    bench.run(1)
    for command in ("start", "home", "reset", "release"):
        with pytest.raises(GraspError, match="waiting for step"):
            getattr(bench.twin, command)()
    bench.twin.step()
    with pytest.raises(GraspError, match="under way"):
        bench.twin.step()


def test_a_step_of_the_clock_is_named_in_mid_motion_and_harmless_at_rest():
    bench = Bench()
    bench.robot.clock_steps += 1
    bench.run(0.1)
    bench.twin.start()
    bench.run(1)
    assert bench.twin.phase == "running"
    bench.robot.clock_steps += 1
    bench.run(0.1)
    assert bench.twin.phase == "fault" and "clock" in bench.twin.reason


def test_a_stop_counts_in_every_phase_and_release_outdates_the_reason():
    bench = Bench()
    bench.twin.stop()
    bench.twin.start()
    bench.twin.stop()
    bench.twin.release()
    bench.run(0.2)
    assert (bench.twin.stops, bench.twin.reason) == (2, "the gripper has let go")


def test_the_speed_scale_slows_the_arm():
    bench = Bench(speed_scale=0.2)
    bench.change[1] = 0.015
    bench.twin.start()
    bench.run(2)
    assert 0.03 < bench.points[-1][1] < 2 * 0.2 * 0.2


def test_shadow_mode_neither_homes_nor_grips():
    bench = Bench(activated=False, shadow=True)
    bench.twin.start()
    bench.run(1)
    assert bench.used and not bench.grips
    with pytest.raises(GraspError, match="shadow"):
        bench.twin.activate_gripper()


@pytest.mark.parametrize(
    ("beat_age_s", "blamed"), [(0.19, "software: iiwa_bridge fell silent"), (0.04, "arm: its")]
)
def test_stale_joints_are_blamed_on_the_bridge_only_if_its_beats_stopped_too(beat_age_s, blamed):
    bench = Bench()
    bench.robot.now += 0.21 - beat_age_s
    bench.twin.health.report("iiwa_bridge", None)
    bench.robot.now += beat_age_s
    for node in WATCHED[1:]:
        bench.twin.health.report(node, None)
    assert bench.twin.reason.startswith(blamed)


def test_an_episode_with_no_object_in_sight_ends_and_says_so():
    bench = Bench()
    bench.no_object = True
    bench.twin.start()
    bench.run(3)
    assert (bench.twin.outcome, bench.twin.decisions) == ("no_object", 15)
    assert "sees no object" in bench.twin.reason and bench.twin.phase == "holding"


def test_the_calibration_tour_is_slow_high_and_leaves_the_gripper_alone():
    bench = Bench(activated=False, has_policy=False)
    with pytest.raises(GraspError, match="no policy"):
        bench.twin.start()
    for goal in plan_tour(CELL)[:4]:
        bench.twin.visit(goal)
        bench.run(8)
        assert bench.twin.reason == "at the pose"
        assert tool_pose(bench.robot.joints, LIMITS.chain) == pytest.approx(goal, abs=0.002)
    points = np.array(bench.points)
    travelling = np.linalg.norm(points[:, :2] - points[0, :2], axis=1) > 0.003
    assert points[travelling, 2].min() > 0.15 and not bench.grips
    assert (np.abs(np.diff(bench.targets, axis=0)) <= 0.65 * LIMITS.step_rad).all()


@pytest.mark.parametrize(
    ("start", "change", "message"),
    [
        ({}, (0, 0, 0, 0, 0, 0), "15 cm over the table"),
        ({}, (0.2, 0, 0.15, 0, 0, 0), "outside the workspace"),
        ({}, (0, 0, 0.2, 0.6, 0, 0), "tilted"),
        ({}, (np.nan,) * 6, "outside the workspace"),
        ({"start": np.zeros(7)}, (0, 0, 0.15, 0, 0, 0), "the arm is outside"),
        ({"holding": True}, (0, 0, 0.15, 0, 0, 0), "holds something"),
        ({"shadow": True}, (0, 0, 0.15, 0, 0, 0), "shadow"),
    ],
)
def test_a_visit_that_could_do_harm_is_refused(start, change, message):
    bench = Bench(**start)
    with pytest.raises(GraspError, match=message):
        bench.twin.visit(displace(tool_pose(CELL.home, LIMITS.chain), np.array(change, float)))
    bench.run(0.3)
    assert not bench.targets
