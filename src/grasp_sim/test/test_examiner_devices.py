"""The examiner's own servo, gripper and depth camera."""

import numpy as np
import pytest

from grasp_core.robot.gripper import load_gripper
from grasp_sim.engines.bullet.depth import DEPTH_CAMERAS, measure
from grasp_sim.engines.bullet.devices import JerkLimitedArms, StallingGrippers

ONE, LENS = np.zeros(1, int), np.array([600.0, 600, 150, 150])


def test_the_servo_keeps_its_speed_acceleration_and_jerk():
    arms, rng = JerkLimitedArms(1, np.full(6, 0.3)), np.random.default_rng(0)
    arms.reset(ONE, np.zeros(6), 2.0, 1)
    targets = np.cumsum(rng.uniform(-0.05, 0.08, (30, 1, 6)), axis=0)
    path = np.vstack(
        [
            *(arms.follow(ONE, each, 10)[0] for each in targets),
            arms.follow(ONE, targets[-1], 400)[0],
        ]
    )
    for order, most in enumerate((0.3, 2.0, 40.0), 1):
        assert np.abs(np.diff(path, order, axis=0)).max() / 0.01**order == pytest.approx(
            most, rel=0.01
        )
    assert path[-1] == pytest.approx(targets[-1, 0])


@pytest.mark.parametrize(("width_m", "holds"), [(0.04, True), (0.001, False), (0.0, False)])
def test_the_gripper_reports_what_stalls_it_and_misses_a_drop(width_m, holds):
    grippers = StallingGrippers(load_gripper("robotiq_2f85"), 1)
    grippers.reset(ONE, 0.1)

    def run(between_m):
        for _ in range(15):
            grippers.sense(ONE, grippers.drive(ONE, 10).clip(between_m))
        return grippers.read(ONE)

    grippers.command(ONE, np.zeros(1))
    reading = run(width_m)
    assert (reading.holding[0], reading.moving[0]) == (holds, False)
    assert reading.opening_m[0] == pytest.approx(width_m, abs=4e-4)
    assert run(0.0).holding[0] == holds
    grippers.command(ONE, np.zeros(1), again=True)
    assert not run(0.0).holding[0]


def seen(kind, depth_m, brightness=0.5, shiny=False):
    surface = (np.broadcast_to(each, depth_m.shape) for each in (brightness, shiny))
    return measure(
        DEPTH_CAMERAS[kind], np.float32(depth_m), *surface, LENS, 0, np.random.default_rng(0)
    )


@pytest.mark.parametrize("kind", DEPTH_CAMERAS)
def test_a_step_casts_the_shadow_that_triangulation_gives(kind):
    depth_m = np.full((300, 300), 1.0)
    depth_m[:, 150:200] = 0.8
    found = seen(kind, depth_m)
    width = LENS[0] * DEPTH_CAMERAS[kind].baseline_m * (1 / 0.8 - 1)
    assert np.isnan(found[:, :150]).sum(axis=1).mean() == pytest.approx(width, abs=1.5)
    rounded = round(2 * LENS[0] * DEPTH_CAMERAS[kind].smear_m)  # pixels that mix the two sides
    assert not np.isnan(found[:, 203 + rounded :]).any()
    assert ((found[:, 198:203] > 0.83) & (found[:, 198:203] < 0.97)).any(axis=1).mean() > 0.15


@pytest.mark.parametrize("kind", DEPTH_CAMERAS)
def test_noise_grows_with_range_and_hard_surfaces_drop_out(kind):
    near, far = (np.std(seen(kind, np.full((300, 300), z)) - z) for z in (0.6, 1.2))
    assert far / near == pytest.approx(4, rel=0.25)
    flat = np.ones((300, 300))
    assert not np.isnan(seen(kind, flat)).any()
    assert 0.1 < np.isnan(seen(kind, flat, brightness=0.05)).mean() < 0.7
    assert 0.2 < np.isnan(seen(kind, flat, shiny=True)).mean() < 0.7
    down = (np.arange(300.0)[:, None] - 150) / LENS[1] * flat
    for degrees, lost in ((50, False), (84, True)):
        found = seen(kind, 0.3 / (1 - down * np.tan(np.radians(degrees))).clip(0.2))[140:160]
        assert (np.isnan(found).mean() > 0.5) == lost
