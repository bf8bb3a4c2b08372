"""`grasp trial` and `grasp replay`, as users call them."""

import csv
import json
import os
import subprocess
import time

import numpy as np
import pytest

from grasp_bringup.graph import Graph
from grasp_bringup.options import read_options
from grasp_bringup.processes import Processes
from grasp_cli.reports.trial import write_report
from grasp_core.cell import DEFAULT_CELL, load_cell
from grasp_core.policy import Policy
from grasp_core.policy_card import load_card
from grasp_emulator.plant import PlantProcess, Wiring
from grasp_experiments.trials.log import Plan, TrialLog
from grasp_experiments.trials.protocols import placement

pytestmark = pytest.mark.realtime


def grasp(*words, typed="", environment=None):
    command = ["grasp", *map(str, words), "--json"]
    ended = subprocess.run(
        command, input=typed, capture_output=True, text=True, timeout=180, env=environment
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """A trial that is killed in its second episode and then resumed."""
    folder = tmp_path_factory.mktemp("trial")
    command = ["grasp", "trial", "--protocol", "grid", "--episodes", "2", "--out", folder]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("tmp"))}
    ) as first:
        while first.poll() is None and not (folder / "recording/unfinished/episode_0002").exists():
            time.sleep(0.05)
        first.kill()
    assert grasp("replay", folder)["episodes"] == 1
    return folder, grasp("trial", "--resume", folder)


def test_the_grid_is_the_published_one():
    places = np.array([placement(load_cell(), "grid", 0, episode) for episode in range(20)]).round(
        3
    )
    assert [sorted(set(column)) for column in places.T] == [
        [0.6, 0.65, 0.7],
        [-0.1, 0, 0.1],
        [0, 0.785],
    ]
    assert len(set(map(tuple, places))) == 18


def test_a_trial_lifts_and_reports(trial):
    folder, metrics = trial
    assert (metrics["episodes"], metrics["lifted"], metrics["halts"]) == (2, 2, 0)
    assert 0 < metrics["latency_ms_p99"] < metrics["trigger_to_command_ms_p99"] - 75
    with (folder / "episodes.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    measures = [
        (row["yaw_deg"], row["reach"], row["grasp"], row["lift"], row["bottom_contact"])
        for row in rows
    ]
    assert measures == [(yaw, "True", "True", "True", "False") for yaw in ("0.0", "45.0")]
    page = (folder / "report.html").read_text()
    assert page.count("data:video/mp4") == 2 and page.count("<rect") == 2 and "://" not in page


def test_replay_agrees_with_the_same_policy_and_not_with_another(trial, tmp_path):
    same = grasp("replay", trial[0], "lift")
    assert same["steps"] > 60 and same["differing"] == 0
    Policy(load_card("lift")).save(tmp_path / "untrained")
    assert grasp("replay", trial[0], tmp_path / "untrained")["differing"] > same["steps"] / 2


def test_text_stays_text_in_the_report_and_the_csv(trial, tmp_path):
    plan = Plan(protocol="grid", episodes=1, seed=0, attach=False, arguments={"look": "<script>"})
    log = TrialLog.create(tmp_path, plan)
    log.add(TrialLog.open(trial[0]).records[0].model_copy(update={"why_it_ended": "=<script>"}))
    with (tmp_path / "episodes.jsonl").open("a") as file:
        file.write('{"episode": 2, "x_')
    write_report(TrialLog.open(tmp_path), load_cell(), 0)
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert ",'=<script>," in (tmp_path / "episodes.csv").read_text()


@pytest.mark.slow
def test_with_a_real_device_the_operator_scores_and_can_pause(tmp_path):
    """An emulated gripper on a port of its own stands in for the real one."""
    gripper = PlantProcess().start(Wiring(load_cell(), "mujoco", None, tmp_path / "tty"))
    gripper.call("place", 0, [0.6, -0.15, 0.0])
    (tmp_path / "cell.yaml").write_text(
        DEFAULT_CELL.read_text().replace("/dev/ttyUSB0", f"{tmp_path}/tty")
    )
    graph = Graph(
        read_options(
            "sim_only", {"gripper": "real", "cell": f"{tmp_path}/cell.yaml", "page": "off"}
        )
    )
    with Processes(graph, tmp_path / "graph.log"):
        time.sleep(5)
        out, attached = tmp_path / "trial", {"environment": graph.environment}
        assert (
            grasp("trial", "--attach", "--episodes", 2, "--out", out, typed="q\n", **attached)[
                "episodes"
            ]
            == 0
        )
        assert gripper.call("truth")["scene"][7] == pytest.approx(0.085, abs=1e-4)
        metrics = grasp(
            "trial", "--resume", out, typed="\n\nn\nmaybe\nno\nYes\ny\nn\nn\nq\n", **attached
        )
    gripper.close()
    assert (metrics["episodes"], metrics["planned"], metrics["lifted"]) == (1, 2, 0)
    assert [name for name, count in metrics["measures"].items() if count] == [
        "inside_contact",
        "reach",
        "grasp",
    ]
