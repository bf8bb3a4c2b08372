"""What commit d6efd95 wrote still opens, and the picker of e0fc08d, which has 24 features.

The shipped `lift` has the policy, cell and recipe of the first.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from grasp_cli.main import main
from grasp_core.cell import load_cell
from grasp_core.files.recordings import read_episode
from grasp_core.files.settings import check
from grasp_core.policy import Policy
from grasp_core.policy_card import load_card
from grasp_experiments.trials.log import TrialLog
from grasp_learn.algorithms.ranking.trainer import RankerTrainer
from grasp_learn.finetune.attempts import Attempt
from grasp_learn.finetune.folder import FinetuneFolder
from grasp_learn.runs.folder import read_run
from grasp_learn.runs.recipe import Recipe, load_recipe
from grasp_policy.picker.features import FEATURES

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


def test_a_picker_with_fewer_features_ranks_as_it_did():
    rng, picker = np.random.default_rng(0), Policy.load(TRIAL.parent / "picker")
    patches, features = rng.integers(50, 90, (2, 16, 32), np.uint8), rng.random((2, 24), np.float32)
    features = np.pad(features, ((0, 0), (0, len(FEATURES) - 24)))
    lifts, halts = picker.rank(patches, features)
    assert [*lifts, *halts] == pytest.approx([0.76065, -3.99502, -1.74962, -1.36081], abs=1e-3)


def test_a_picker_that_chose_among_rises_ranks_as_it_did_for_the_fast_one():
    rng, picker = np.random.default_rng(0), Policy.load(TRIAL.parent / "picker-rises")
    patches, features = rng.integers(50, 90, (2, 16, 32), np.uint8), rng.random((2, 25), np.float32)
    lifts, halts = picker.rank(patches, features)
    assert [*lifts, *halts] == pytest.approx([1.32937, -2.31400, -6.37023, -5.48693], abs=1e-3)


def test_its_outcomes_and_attempts_are_learnt_from():
    folder = TRIAL.parent / "picker"
    card, weights = load_card(folder), load_file(folder / "weights.safetensors")
    outcome = bytes([70] * 512) + np.arange(24, dtype="<f4").tobytes() + bytes([1] + 9 * [0])
    trainer = RankerTrainer(check(Recipe, card.training["recipe"], "stored"), card.cell, 0)
    stored = torch.tensor([*2 * outcome], dtype=torch.uint8)
    trainer.restore({"weights": weights, "outcomes": stored, "fitted": 2})
    patch, features = np.full((1, 16, 32), 70, np.uint8), np.arange(24.0)[None]
    trainer.add_attempt(Attempt(patch, features, np.eye(4)[None], "lifted"), 0.5)
    for each in (*trainer._outcomes, *trainer._real):
        assert each["features"].tolist() == [*range(24)] + [0] * (len(FEATURES) - 24)
        assert each["lifted"] and (each["patch"] == 70).all()
    assert (len(trainer._outcomes), len(trainer._real)) == (2, 1)
