"""The picker with a camera on the wrist, judged by the simulated world's truth."""

import numpy as np
import pytest

from grasp_core.cell import check_cell, load_cell
from grasp_core.files.settings import merged
from grasp_core.policy import Policy
from grasp_core.robot.kinematics import solve_along_line, tool_pose
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.published import Rules
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_sim.tasks.factory import make_task
from grasp_sim.world import scene


def test_it_picks_from_a_nudged_bin_and_stands_still_for_each_capture():
    cell, policy = load_cell("ur5e-wrist"), Policy.load("bin")
    nudged = {"tray": {"count": 3}, "object": {"area_centre_m": [0.52, -0.022]}}
    actual = check_cell(merged(cell.model_dump(), nudged, ""), "")
    bench = Rehearsal(policy.card, cell, actual, look="random", objects="train")
    bench.set_up(np.random.default_rng(0))
    bench.use(policy)
    worlds, twin, moves_rad, before = bench.task.worlds, bench.twin, [], []

    def has_set_one_down():
        if twin.wants_capture:
            moves_rad.append(np.abs(worlds.joints[0] - before[-1]).max())
        before.append(worlds.joints[0].copy())
        return twin.bin_outcome or (twin.picked and not bench.is_gripping) or bench.now_s > 150

    twin.empty_bin()
    bench.run(has_set_one_down)
    bench.wait(0.5)
    places_m = scene.object_poses(worlds.scenes[0])[:, :2]
    assert twin.picked == 1 and not worlds.halt[0], twin.reason
    assert BinSpec(actual).is_inside(places_m).sum() < 3
    assert np.linalg.norm(places_m - cell.tray.drop_zone_m, axis=1).min() < 0.15
    assert np.abs(np.subtract(bench.heightmap.bin[:2], (0.52, -0.022))).max() < 0.001
    assert max(moves_rad) < 0.0004


@pytest.mark.parametrize(("engine", "look"), [("mujoco", "plain"), ("bullet", "exam-wood")])
def test_the_camera_hits_a_wall_that_the_gripper_clears(engine, look):
    halts = []
    for aside_m in (0.07, -0.07):  # over the far wall, and on the flange's other side
        changes = {"tray": {"count": 1}, "camera": {"position_m": [-0.0325, -aside_m, 0.07]}}
        cell = check_cell(merged(load_cell("ur5e-wrist").model_dump(), changes, ""), "")
        task = make_task(Rules(), cell, 1, "train", engine=engine, look=look, threads=1)
        worlds, world, chain = task.worlds, np.zeros(1, int), cell.robot.to_grip_point
        pose, dynamics = tool_pose(cell.home, chain), worlds.sample_dynamics(task.rng, 1)
        scene.take_away(dynamics["poses"][0], np.ones(1, bool))
        pose[:3, 3] = 0.57, 0.0, 0.07
        dynamics["joints"] = solve_along_line(cell.home, pose, chain)[0]
        worlds.reset(world, dynamics)
        pose[2, 3] = 0.03
        worlds.targets[0] = solve_along_line(cell.home, pose, chain)[0]
        for _ in range(8):
            worlds.advance(world, 10)
        halts.append(bool(worlds.halt[0]))
    assert halts == [True, False]
