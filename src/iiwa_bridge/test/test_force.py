"""Wrenches as each stack's source defines them, and the emulated ones through the same reader."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.robot.settings import Arm
from grasp_emulator.force_sensor import ForceSensor, wrench_frame
from iiwa_bridge.force import ForceReader
from iiwa_bridge.watchdog import ArmWatchdog

CELL = load_cell()
# The flange points down, turned half round y: its x and z are the base's -x and -z.
DOWN = np.array([0, 0.8, 0, -1.3, 0, np.pi - 2.1, 0])
LBR_URDF = """<robot><ros2_control><sensor name="estimated_ft_sensor">
<param name="damping">0.2</param></sensor></ros2_control></robot>"""


def cell_with(**keys):
    arm = Arm.model_validate(CELL.arm.model_dump() | {"driver": "ros2_control"} | keys)
    return CELL.model_copy(update={"arm": arm})


@pytest.mark.parametrize(
    ("keys", "frame", "expected"),
    [
        ({"stack": "lbr"}, "lbr_link_ee", (-1, 2, -3)),
        ({"stack": "ur"}, "left_tool0_controller", (-1, 2, -3)),
        ({"stack": "franka"}, "base", (-1, -2, -3)),
        ({"stack": "franka", "wrench_topic": "ati/wrench"}, "panda_link0", (1, 2, 3)),
        ({"wrench_topic": "ati/wrench"}, "flange", (-1, 2, -3)),
    ],
)
def test_it_becomes_the_force_on_the_tool_in_the_base_frame(keys, frame, expected):
    reader = ForceReader(cell_with(**keys))
    reader.note_wrench(np.array([1.0, 2, 3, 0, 0, 0]), frame, 0.0)
    assert not reader.problem and reader.force_n(DOWN) == pytest.approx(expected, abs=1e-6)


def felt_n(cell, force_n, description=""):
    sensor, reader, means = ForceSensor(cell), ForceReader(cell), []
    reader.note_description(description)
    for force in (np.zeros(3), force_n):
        sensor.feel(force, 100)
        reader.note_wrench(
            np.mean([sensor.read(DOWN) for _ in range(50)], 0), wrench_frame(cell), 0
        )
        means.append(reader.force_n(DOWN))
    return means[1] - means[0]


@pytest.mark.parametrize("force_n", 20 * np.eye(3), ids="xyz")
@pytest.mark.parametrize(("stack", "within_n"), [("ur", 0.5), ("franka", 0.5), ("lbr", 6)])
def test_an_emulated_stack_is_read_as_the_true_force(stack, within_n, force_n):
    felt = felt_n(cell_with(stack=stack), force_n, LBR_URDF)
    assert felt == pytest.approx(force_n, abs=within_n)


def test_lbrs_damping_hides_much_of_a_force_unless_it_is_undone():
    cell, push_n = cell_with(stack="lbr"), np.array([30.0, 0, 0])
    assert felt_n(cell, push_n)[0] < 22 and felt_n(cell, push_n, LBR_URDF)[0] > 25


def test_a_force_that_cannot_be_used_is_named():
    reader = ForceReader(cell_with(wrench_topic="ati/wrench", namespace="/arm"))
    assert "no force on /arm/ati/wrench" in reader.problem.cause
    reader.note_wrench(np.full(6, np.nan), "flange", 0.0)
    assert "not a finite number" in reader.problem.cause
    reader.note_wrench(np.zeros(6), "ati_link", 0.0)
    assert "unknown frame 'ati_link'" in reader.problem.cause


def test_silence_counts_only_while_the_joints_arrive():
    reader = ForceReader(cell_with(stack="ur"))
    reader.note_state(0.0)
    reader.note_wrench(np.zeros(6), "", 0.0)
    reader.note_state(5.0)
    assert not reader.problem
    for at in np.arange(5.01, 5.15, 0.01):
        reader.note_state(at)
    assert "arm.wrench_topic: none" in reader.problem.remedy


def test_an_arm_that_has_lost_its_force_is_held_once_and_not_chased():
    watchdog, lost = ArmWatchdog(CELL), ForceReader(cell_with(stack="ur")).problem
    watchdog.measure(CELL.home, 0.0)
    assert watchdog.admit(CELL.home, 0.0, 0.0)
    watchdog.note_stop(lost, 0.0, paused=False)
    assert watchdog.hold(0.0) == pytest.approx(CELL.home)
    watchdog.measure(CELL.home + 0.001, 0.01)
    assert watchdog.hold(0.01) is None


def test_the_cell_file_says_whether_there_is_force():
    assert cell_with(stack="ur").arm.feels_force
    assert not cell_with(stack="ur", wrench_topic="None", collision_force_n=15).arm.feels_force
    assert not cell_with().arm.feels_force and not CELL.arm.feels_force
    with pytest.raises(ValueError, match="at most half of collision_force_n"):
        cell_with(stack="ur", contact_force_n=25, collision_force_n=40)
    with pytest.raises(ValueError, match="needs driver: ros2_control"):
        cell_with(driver="sunrisedds", wrench_topic="wrench")
