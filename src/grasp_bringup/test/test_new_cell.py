"""`doctor` and the calibration tour, on an emulated cell that differs from its file."""

import json

import numpy as np
import pytest

from grasp_cli.main import main
from grasp_core.calibration.hand_eye import apart
from grasp_core.cell import load_cell
from grasp_core.robot.kinematics import displace
from grasp_experiments import calibration_tour

pytestmark = pytest.mark.realtime

CELL = load_cell()
TRUTH = displace(CELL.camera.to_base, np.array([0.04, -0.08, 0.045, 0.05, 0.06, -0.11]))
LENS = {"fx": 1750.0, "cx": 960.0, "distortion": [-0.2, 0.2, 0.0, 0.0, 0.0]}


@pytest.mark.slow
def test_doctor_finds_the_moved_camera_and_a_tour_puts_it_right(
    start_graph, cell_file, tmp_path, monkeypatch, capsys
):
    def grasp(line):
        main([*line.split(), "--attach", "--json"])
        said = capsys.readouterr()
        return json.loads(said.out) if said.out else said.err

    def failed():
        return [each["check"] for each in grasp("doctor")["checks"] if each["level"] == "fail"]

    pose = {"position_m": TRUTH[:3, 3].tolist(), "rotation": TRUTH[:3, :3].tolist()}
    fast = {"speed_fraction": 1.0, "cabinet_speed_fraction": 1.0, "acceleration_rad_s2": 12.0}
    actual = cell_file(arm=fast, camera=pose | LENS, name="actual.yaml")
    cell = cell_file(arm=fast)
    rig = start_graph(cell=cell, actual_cell=actual, board="9x7:25", policy="none")
    monkeypatch.chdir(tmp_path)
    assert failed() == ["lens", "calibration"]
    rig.client.catch_up()
    assert not rig.commands

    plan = calibration_tour.plan_tour
    monkeypatch.setattr(calibration_tour, "plan_tour", lambda cell: plan(cell)[::2])
    assert grasp("calibrate --board 9x7:25 --write")["moved_mm"] == pytest.approx(100, abs=2)
    found = load_cell(cell).camera
    assert (apart(found.to_base, TRUTH) < (0.002, np.radians(0.2))).all()
    assert (found.cx, found.distortion[0]) == (960, -0.2)
    assert grasp("align")["apart_mm"] < 4
