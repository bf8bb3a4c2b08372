import numpy as np

from grasp_core.cell import load_cell
from grasp_core.tasks.episodes import EpisodeTracker
from grasp_core.tasks.spec import task_spec


def test_each_episode_ends_for_the_first_cause_that_applies():
    rows, tracker = np.arange(5), EpisodeTracker(max_decisions=3, patience=2, count=5)
    tracker.count(rows, [1, 1, 0, 0, 1])
    tracker.count(rows, [1, 1, 0, 0, 0])
    lifted, terminates = rows == 0, rows <= 2
    expected = ["lifted", "no_object", "gave_up", "", ""]
    assert tracker.outcomes(rows, lifted, terminates).tolist() == expected
    tracker.count(rows[3:], [0, 1])
    assert tracker.outcomes(rows[3:], False, False).tolist() == ["timeout", "timeout"]


def test_a_slow_arm_gets_more_decisions_however_it_was_slowed():
    cell = load_cell()
    slow = cell.model_copy(update={"arm": cell.arm.model_copy(update={"speed_fraction": 0.05})})
    assert task_spec(cell).max_decisions() == 200
    assert task_spec(slow).max_decisions() == task_spec(cell).max_decisions(0.25) == 800
