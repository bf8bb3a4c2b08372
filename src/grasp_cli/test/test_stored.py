"""What commit d6efd95 wrote still opens. The shipped `lift` has its policy, cell and recipe."""

import json
import shutil
from pathlib import Path

import pytest

from grasp_cli.main import main
from grasp_core.cell import load_cell
from grasp_core.files.recordings import read_episode
from grasp_core.files.settings import check
from grasp_core.policy import Policy
from grasp_core.policy_card import load_card
from grasp_experiments.trials.log import TrialLog
from grasp_learn.finetune.folder import FinetuneFolder
from grasp_learn.runs.folder import read_run
from grasp_learn.runs.recipe import Recipe, load_recipe

TRIAL = Path(__file__).parent / "stored" / "trial"


def test_a_trial_and_its_recording(tmp_path):
    summary = TrialLog.open(shutil.copytree(TRIAL, tmp_path / "trial")).summary()
    assert (summary["episodes"], summary["lifted"]) == (2, 2)
    episode = read_episode(TRIAL / "recording" / "episode_0001")
    assert episode.view.size == 84 and episode.props == pytest.approx([0.02] * 3, abs=0.001)


def test_a_cell_and_a_recipe():
    card = load_card("lift")
    assert card.cell == load_cell()
    assert check(Recipe, card.training["recipe"], "stored") == load_recipe("lift")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.copytree(TRIAL.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_run_goes_on_from_its_checkpoint(stored):
    before = Policy.load("run").weights()
    assert main(["train", "--resume", "run"]) == 0
    summary, after = read_run(stored / "run").summary, Policy.load("run").weights()
    assert (summary.finished, summary.samples, summary.control_periods) == (True, 32, 32)
    assert 0 < (after["heat.weight"] - before["heat.weight"]).abs().max() < 0.2


def test_a_replay_buffer_trains_offline(stored):
    changes = ["--set", "qtopt.offline=qtopt", "--set", "qtopt.save_buffer=false"]
    assert main(["train", "qtopt/recipe.yaml", "--out", "again", *changes]) == 0
    assert read_run(stored / "again").summary.control_periods == 0


def test_a_sweep_and_a_fine_tuning_folder(stored, capsys):
    assert main(["sweep", "--resume", "sweep"]) == 0
    assert "001-lift-quick-seed0" in (stored / "sweep/report/runs.csv").read_text()
    capsys.readouterr()
    assert main(["finetune", "--resume", "finetune", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["attempts"] == 4
    attempt = FinetuneFolder(stored / "finetune").attempt(3)
    assert (
        attempt.images.shape[1:] == (32, 32, 3) and len(attempt.states) == len(attempt.images) > 0
    )
