"""The emulator's truth follows the simulator's rule of success."""

import numpy as np

from grasp_core.cell import BIN_CELL, load_cell
from grasp_core.robot.kinematics import pointing_down, solve
from grasp_emulator.episode_metrics import EpisodeMetrics
from grasp_sim.tasks.bin.library import library
from grasp_sim.tasks.bin.worlds import TrayWorlds

CELL, ONE = load_cell(BIN_CELL), np.zeros(1, int)


def test_two_bars_count_at_the_carrying_height_and_until_they_fall():
    world, measures, limits = TrayWorlds(CELL, 1), EpisodeMetrics(), CELL.limits()

    def joints_at(fingertips_m):
        pose, joints = pointing_down(0.0), CELL.home
        pose[:3, 3] = 0.62, 0.05, limits.table_m + limits.tip_m + fingertips_m
        for _ in range(3):
            joints, _ = solve(joints, pose, limits.chain)
        return joints

    def stay_at(fingertips_m, seconds):
        target = joints_at(fingertips_m)[None]
        for _ in range(round(seconds / 0.05)):
            world.targets[ONE] = target
            world.advance(ONE, 10)
            measures.update(world, 0.05)
        return measures.lifted, measures.objects_lifted

    drawn = world.sample_dynamics(np.random.default_rng(0), 1)
    bar = len(library(CELL).sets["train"]) - 200  # the first of the solids, a box
    drawn["contents"]["shapes"], drawn["contents"]["lengths_m"] = bar, 0.03
    drawn["contents"]["divider"], drawn["masses_kg"] = (0.6, -0.1, 0), 0.02
    drawn["poses"] = [[1.0 + 0.15 * i, -0.4, 0.03, 1, 0, 0, 0] for i in range(5)]
    drawn["poses"][0, :2, :2] = (0.6045, 0.05), (0.6355, 0.05)
    drawn["joints"] = joints_at(0.004)
    world.reset(ONE, drawn)
    world.advance(ONE, 50)  # pouring would take away what lies between the fingers
    on_the_floor = world.scenes.copy()
    world.fingers.command(ONE, np.zeros(1))
    stay_at(0.004, 1.5)

    assert stay_at(0.12, 3) == (False, 0) and world.aloft_s[0] > 1
    assert stay_at(0.2, 1.5) == (True, 2)
    world.engine.put_object(ONE, on_the_floor)
    assert stay_at(0.2, 0.1) == (False, 0)
