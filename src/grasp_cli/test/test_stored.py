"""What version 0.1.0 wrote still opens. The shipped `lift` has its policy, cell and recipe."""

import shutil
from pathlib import Path

import pytest

from grasp_core.cell import load_cell
from grasp_core.files.recordings import read_episode
from grasp_core.files.settings import check
from grasp_core.policy_card import load_card
from grasp_experiments.trials.log import TrialLog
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
