import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.control.action_controller import ActionController
from grasp_core.control.actions import ActionLayout
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.kinematics import tool_pose
from grasp_core.tasks.episodes import ENDINGS, Decisions, EpisodeRunner

CELL = load_cell()


class Arms:
    """They reach each target at once. Their grippers report `gap_m`, and hold if that is over 0."""

    def __init__(self, count, max_decisions=200, cell=CELL, **layout):
        controller = ActionController(cell.limits(), ActionLayout(**layout), count)
        self.runner = EpisodeRunner(
            cell.task, controller, count, settle=False, max_decisions=max_decisions
        )
        self.rows, self.joints = np.arange(count), np.tile(cell.home, (count, 1))
        self.gap_m, self.regrips = np.zeros(count), 0

    def step(self, up_m=0.0, terminate=False, no_object=False):
        rows, runner, changes = self.rows, self.runner, np.zeros((len(self.rows), 6))
        changes[:, 2], closed = up_m, rows >= 0
        flags = (np.broadcast_to(each, rows.shape).astype(bool) for each in (terminate, no_object))
        runner.decide(rows, self.joints, Decisions(changes, closed, *flags))
        gripper = GripperReading(self.gap_m, closed, self.gap_m > 0, ~closed)
        self.joints = runner.targets(rows, self.joints, gripper)
        self.regrips += len(runner.review(rows, self.joints, gripper))
        return [ENDINGS[ending] for ending in runner.endings]


def test_each_episode_ends_for_the_first_cause_that_applies():
    arms = Arms(4, max_decisions=15)
    for decision in range(14):
        assert arms.step(no_object=[1, 0, 0, decision > 0]) == [""] * 4
    assert arms.step(terminate=[1, 1, 0, 0], no_object=1) == [
        "no_object",
        "gave_up",
        "timeout",
        "timeout",
    ]


def test_a_lift_is_a_second_of_standing_still_and_a_second_grip():
    arms, heights = Arms(3), []
    arms.gap_m[:] = 0.04
    while not arms.regrips:
        assert arms.step(up_m=0.01) == [""] * 3
        heights.append(arms.joints[0, 1])
    assert heights[-12] != heights[-11] and heights[-11:] == [heights[-1]] * 11
    start_m, now_m = (tool_pose(q, CELL.limits().chain)[2, 3] for q in (CELL.home, arms.joints[0]))
    assert 0.058 < now_m - start_m < 0.07
    arms.gap_m = np.array([0.039, 0.0, 0.015])
    assert arms.step() == ["lifted", "dropped", "dropped"]


@pytest.mark.parametrize(
    ("gap_m", "terminate", "ending"), [(0.01, 1, "lifted"), (0.04, 0, ""), (0, 0, "")]
)
def test_from_a_tray_a_drop_may_be_tried_again_and_a_policy_may_have_to_say_so(
    gap_m, terminate, ending
):
    arms = Arms(1, cell=load_cell("tray"), terminate=True)
    arms.gap_m[:] = 0.04
    arms.step(terminate=terminate)  # its home is high enough
    while not arms.regrips:
        arms.step()
    arms.gap_m[:] = gap_m
    assert arms.step() == [ending]


def test_a_slow_arm_gets_more_decisions_however_it_was_slowed():
    slow = CELL.model_copy(update={"arm": CELL.arm.model_copy(update={"speed_fraction": 0.05})})
    assert CELL.task.max_decisions() == 200
    assert slow.task.max_decisions() == CELL.task.max_decisions(0.25) == 800
