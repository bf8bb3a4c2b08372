"""`grasp eval --protocol clear` and `--sweep`."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from grasp_cli.main import main
from grasp_core.cell import check_cell, load_cell
from grasp_core.files.settings import write_yaml
from grasp_core.policy import Policy
from grasp_learn.evaluation import sensitivity


def scored(capsys, *arguments):
    assert main(["eval", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_clearing_counts_each_object_and_films_all_of_the_time(tmp_path, capsys):
    video = tmp_path / "bin.mp4"
    score = scored(capsys, "bin-maps", "--protocol", "clear", "--bins", 1, "--video", video)
    assert 1 <= score["lifted"] <= score["attempts"]
    assert score["lifted"] <= score["objects"] - score["objects_left"] <= 5
    film_s = 0.1 * cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT)
    picked = score["picks_per_hour"] * film_s / 3600
    assert 0.95 * score["lifted"] < picked < 1.05 * (score["objects"] - score["objects_left"])


def test_the_picker_is_scored_on_first_grasps_and_on_whole_bins(tmp_path, capsys):
    values = load_cell("euro-box").model_dump()
    values["tray"]["count"] = 2
    write_yaml(check_cell(values, ""), cell := tmp_path / "box.yaml")
    options = "--cell", cell, "--objects", "household", "--look", "plain"
    first = scored(capsys, "bin", "--episodes", 1, "--geometric", *options)
    assert (first["episodes"], first["lifted"], first["halts"]) == (1, 1, 0)
    whole = scored(capsys, "bin", "--protocol", "clear", "--bins", 1, *options)
    assert (whole["objects"], whole["objects_left"], whole["endings"]) == (2, 0, {"emptied": 1})
    assert 2 == whole["lifted"] <= whole["attempts"] and 100 < whole["picks_per_hour"] < 400


def test_a_sweep_goes_past_where_the_policy_breaks(tmp_path, monkeypatch, capsys):
    few = {"camera_position": (0, 300), "tool_length": (0, 30)}
    for name in [*sensitivity.ERRORS]:
        if name in few:
            error = sensitivity.ERRORS[name]._replace(values=few[name])
            monkeypatch.setitem(sensitivity.ERRORS, name, error)
    monkeypatch.setattr("grasp_cli.commands.eval.errors_of", lambda policy: few)
    plot = tmp_path / "sweep.png"
    sweeps = scored(capsys, "lift", "--sweep", "--episodes", 4, "--plot", plot)["sweeps"]
    (true, moved), (_, longer) = sweeps.values()
    assert (true["lifted"], true["halts"]) == (4, 0) and moved["lifted"] <= 1
    assert longer["halts"] >= 3  # the fingers reach the table
    assert np.ptp(Image.open(plot)) == 255


def test_each_error_that_bears_on_a_policy_changes_the_world():
    cell, look = load_cell(), sensitivity.load_look("plain")
    assert {*sensitivity.errors_of(Policy.load("lift"))} == {*sensitivity.ERRORS}
    assert not {"delay", "object_size"} & {*sensitivity.errors_of(Policy.load("bin-maps"))}
    for error in sensitivity.ERRORS.values():
        assert (cell, look) not in error.change(cell, look, error.values[-1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lift", "--protocol", "clear"], "clear protocol"),
        (["bin-maps", "--bins", "3"], "--bins does not go with"),
        (["bin-maps", "--protocol", "clear", "--episodes", "3"], "--episodes does not go with"),
        (["lift", "--geometric"], "is for the picker"),
        (["bin", "--random"], "moves in steps"),
        (["lift", "--objects", "ycb"], "only --objects none"),
    ],
)
def test_options_that_do_not_belong_together_are_named(arguments, cause, capsys):
    assert main(["eval", *arguments]) == 1
    assert cause in capsys.readouterr().err
