"""The driver's logic against the emulated servers and simulated fingers, on simulated time."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.robot.gripper import JAMMED
from grasp_core.robot.gripper_servers import gripper_server
from grasp_core.robot.settings import Gripper
from grasp_emulator.gripper_servers import emulated_server
from grasp_sim.world.fingers import Fingers
from gripper_driver.action_gripper import ActionGripper, Progress

ONE = np.zeros(1, int)


def cell_with(name, **keys):
    cell = load_cell(name)
    gripper = Gripper.model_validate(cell.gripper.model_dump() | {"driver": "action"} | keys)
    return cell.model_copy(update={"gripper": gripper})


class Bench:
    """Fingers with a rigid object of `object_m` between them."""

    def __init__(self, cell):
        self.cell, self.faults, self.goals, self.cycle = cell, {}, [], 0
        self.fingers, self.object_m = Fingers(cell.robot.gripper, 1), 0.04
        self.server = emulated_server(cell, self.fingers, self.faults)
        self.connect()

    def connect(self):
        self.driver = ActionGripper(self.cell, self.send)
        self.driver.has_server = True
        self.run(0.1)

    def send(self, number, position):
        self.goals.append(position)
        self.server.accept(bytes([number]), position)
        self.driver.note_progress(number, Progress.ACCEPTED)

    def run(self, seconds):
        for _ in range(round(100 * seconds)):
            self.cycle += 1
            drive_m = self.fingers.drive(ONE, 1)
            self.gap_m = max(drive_m.item(), self.object_m)
            self.presses = drive_m.item() < self.object_m - 0.002
            self.fingers.sense(ONE, np.array([[self.gap_m]]))
            self.server.tick(self.gap_m, 0.01)
            if not self.cycle % 7:
                position, endings = self.server.report()
                if position is not None:
                    self.driver.note_position(position, self.cycle / 100)
                for goal, status, *_ in endings:
                    ended = Progress.SUCCEEDED if status == "succeeded" else Progress.FAILED
                    self.driver.note_progress(goal[0], ended)
            self.driver.advance(self.cycle / 100)

    def do(self, close, **options):
        self.driver.move(close, **options)
        while self.driver.reading.moving:
            self.run(0.01)
        return self.driver.reading


@pytest.fixture(params=["ur5e", "panda"])
def bench(request):
    return Bench(cell_with(request.param))


def test_goals_are_in_the_units_and_at_the_names_of_the_servers_sources():
    robotiq, franka = (gripper_server(cell_with(name)) for name in ("ur5e", "panda"))
    assert [robotiq.position(gap_m) for gap_m in (0, 0.085)] == pytest.approx([0.7929, 0])
    assert franka.position(0.05) == pytest.approx(0.025)
    assert franka.state_topic == "/panda_gripper/joint_states"
    moved = gripper_server(cell_with("ur5e", action="/left/hand_controller/gripper_cmd"))
    assert (robotiq.state_topic, moved.state_topic) == ("/joint_states", "/left/joint_states")


def test_it_holds_through_a_second_grip_and_finds_a_drop(bench):
    assert not bench.goals  # connecting moves nothing
    assert bench.do(True) == (pytest.approx(0.04, abs=4e-4), True, True, False) and bench.presses
    assert bench.do(True, again=True).holding and bench.presses
    bench.object_m = 0.0
    bench.run(0.05)
    assert bench.driver.reading.holding
    assert not bench.do(True, again=True).holding and bench.gap_m < 0.002
    assert not bench.do(False).closing and bench.gap_m > 0.078 and not bench.driver.problem


def test_a_slow_move_that_the_controller_calls_a_stall_is_no_grip():
    bench = Bench(cell_with("ur5e", speed_m_s=0.02))
    bench.object_m = 0.0
    bench.driver.move(True)
    bench.run(2.0)
    assert bench.driver.reading == (pytest.approx(0.045, abs=0.003), True, False, True)


def test_it_takes_partial_openings_either_way(bench):
    bench.object_m = 0.0
    for gap_m in (0.05, 0.02, 0.06, 0.06):
        assert not bench.do(True, opening_m=gap_m).holding
        assert bench.gap_m == pytest.approx(gap_m, abs=0.0015) and not bench.driver.problem


def test_opening_what_is_open_does_not_close_it(bench):
    bench.do(False)
    bench.run(1.0)
    assert bench.gap_m > 0.078


def test_the_newest_command_wins(bench):
    for close in (True, False, True):
        bench.driver.move(close)
        bench.run(0.15)
    bench.run(3.0)
    assert bench.driver.reading.holding and bench.presses and not bench.driver.problem


def test_a_jam_is_no_release_and_can_be_tried_again(bench):
    bench.do(True)
    bench.faults["gripper_jammed"] = []
    assert bench.do(False).holding and bench.driver.problem == JAMMED
    bench.faults.clear()
    assert not bench.do(False).holding and bench.gap_m > 0.078 and not bench.driver.problem


def test_a_lost_server_or_a_new_driver_keeps_the_object(bench):
    bench.do(True)
    sent, bench.faults["gripper_silent"] = len(bench.goals), []
    bench.run(0.25)
    assert "no position of" in bench.driver.problem.cause
    bench.faults.clear()
    bench.connect()
    assert bench.driver.reading.holding and bench.presses and len(bench.goals) == sent


def test_a_server_that_has_lost_its_gripper_is_found_out_at_the_next_closing(bench):
    bench.faults["gripper_unplugged"] = []
    assert not bench.do(True).holding and "driver's log" in bench.driver.problem.remedy


def test_keys_that_cannot_work_are_named(tmp_path):
    with pytest.raises(ValueError, match="action needs driver: action"):
        cell_with("panda", driver="modbus")
    cell = cell_with("panda")
    for file in cell.robot.gripper.folder.iterdir():
        (tmp_path / file.name).symlink_to(file)
    text = (tmp_path / "model.yaml").read_text().partition("action_server")[0]
    (tmp_path / "model.yaml").unlink()
    (tmp_path / "model.yaml").write_text(text)
    with pytest.raises(GraspError, match="has no action_server"):
        gripper_server(cell_with("panda", model=str(tmp_path)))
