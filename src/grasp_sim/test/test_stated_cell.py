"""A world that differs from its cell file is observed and limited as the graph would."""

import numpy as np
import pytest

from grasp_core.cell import BIN_CELL, check_cell, load_cell
from grasp_core.control.actions import ActionLayout
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged
from grasp_core.sensors.observation import HEIGHT_STEP_M, View
from grasp_core.tasks.published import Rules
from grasp_sim.tasks.factory import make_task

CELL = load_cell()


def changed(**changes):
    return check_cell(merged(CELL.model_dump(), changes, "test"), "test")


def started(actual, stated=None, **options):
    rng = np.random.default_rng(0)
    task = make_task(Rules(), actual, 1, stated=stated, threads=1, rng=rng, **options)
    task.reset(task.all)
    return task


def test_a_camera_that_was_raised_unnoticed_shows_the_table_lower():
    raised = changed(
        camera={"position_m": (CELL.camera.position_m + np.array([0, 0, 0.03])).tolist()}
    )
    options = {"view": View.of(CELL, sensor="rgbd"), "layout": ActionLayout(step_mode="settle")}

    def table_m(stated):
        task = started(raised, stated, **options)
        heights = task.observe(task.all)["image"][..., 3]
        return np.median(heights[heights > 0]) * HEIGHT_STEP_M

    assert table_m(CELL) - table_m(None) == pytest.approx(-0.03, abs=0.002)


def test_the_state_has_the_stated_tool_and_the_world_the_actual_one():
    task = started(changed(tool={"adapter_m": CELL.tool.adapter_m + 0.01}), CELL)
    believed_m = task.observe(task.all, camera=False)["state"][0, 2]
    assert believed_m - task.grip_poses(task.all)[0, 2, 3] == pytest.approx(0.01, abs=1e-4)


def test_the_arm_starts_at_the_stated_home_and_keeps_the_stated_limits():
    stated = changed(workspace={"max_m": [0.8, 0.3, 0.25]}, arm={"home_rad": [*CELL.home[:6], 0.5]})
    task = started(CELL, stated)
    assert task.worlds.joints[0, 6] == pytest.approx(0.5, abs=0.016)
    for _ in range(30):
        task.step(task.all, task.layout.encode(np.array([[0, 0, 1.0, 0, 0, 0]]), np.zeros(1, bool)))
    assert task.grip_poses(task.all)[0, 2, 3] == pytest.approx(0.25, abs=0.003)


def test_both_cells_have_a_tray_or_neither():
    with pytest.raises(GraspError, match="without a tray"):
        started(CELL, load_cell(BIN_CELL))
