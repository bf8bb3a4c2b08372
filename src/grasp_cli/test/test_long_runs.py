"""`grasp train` killed, stopped and resumed, and `grasp report` on what is left."""

import json
import signal
import subprocess
import time

import pytest

from grasp_cli.main import main
from grasp_cli.reports.runs import read_curves
from grasp_core.policy import Policy
from grasp_learn.runs.folder import read_run

SETTINGS = "worlds=4 ppo.steps=4 ppo.epochs=1 batch=16 image_size=36 samples=1600 checkpoint_s=0"
TRAIN = ["train", "thesis-cal", *(f"--set={each}" for each in SETTINGS.split()), "--seed=5"]


def samples(folder):
    path = folder / "run.json"
    return json.loads(path.read_text())["samples"] if path.exists() else 0


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long") / "=<b>$x^$"
    for more, ending, code in (([], signal.SIGKILL, -9), (["--resume"], signal.SIGTERM, 75)):
        enough = samples(folder) + 48
        with subprocess.Popen(["grasp", *TRAIN, "--out", folder, *more]) as training:
            while training.poll() is None and samples(folder) < enough:
                time.sleep(0.01)
            training.send_signal(signal.SIGSTOP)
            assert main(["train", "--resume", str(folder)]) == 1  # it has a writer already
            training.send_signal(ending)
            training.send_signal(signal.SIGCONT)
            assert training.wait(300) == code
        assert not read_run(folder).summary.finished and Policy.load(folder)
    assert main(["train", "--resume", str(folder)]) == 0
    return folder


def test_the_schedule_runs_on_unbroken(run):
    found = read_run(run)
    assert found.summary.finished and found.summary.control_periods >= found.summary.samples == 1600
    rates = read_curves(found)["train/learning_rate"]
    assert list(rates) == list(range(16, 1601, 16))
    assert list(rates.values()) == pytest.approx([1e-4 * (1 - (at - 16) / 1600) for at in rates])
    assert not (run / "checkpoint.pt").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*TRAIN, "--out"], "not an empty folder"),
        ([*TRAIN, "--seed=6", "--set=batch=8", "--resume", "--out"], "another recipe and seed"),
        (["train", "--set=batch=8", "--resume"], "its own recipe"),
    ],
)
def test_a_run_is_never_overwritten_or_changed(run, capsys, words, message):
    before = (run / "run.json").read_bytes()
    assert main([*words, str(run)]) == 1 and message in capsys.readouterr().err
    assert (run / "run.json").read_bytes() == before


@pytest.mark.slow
def test_a_report_compares_runs_and_wandb_works_offline(run, tmp_path, monkeypatch, capsys):
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.chdir(run.parent)
    other, out = tmp_path / "other", tmp_path / "report"
    assert main(["train", "lift-quick", "--set=samples=128", "--wandb", "--out", str(other)]) == 0
    assert b"loss/move" in next(other.glob("wandb/offline-*/*.wandb")).read_bytes()
    capsys.readouterr()
    assert main(["report", run.name, str(other), "--out", str(out), "--episodes=1", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["runs"]
    assert [(row["method"], row["samples"]) for row in rows] == [("ppo", 1600), ("distil", 128)]
    assert rows[1]["score"].startswith("0 of 1 lifted")
    page = (out / "report.html").read_text()
    assert "data:image/png" in page and "&lt;b&gt;" in page and "://" not in page
    assert "\n'=<b>" in (out / "runs.csv").read_text()
