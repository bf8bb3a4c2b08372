"""Lost, damaged and edited files, full disks and Ctrl-C: one message, and nothing overwritten."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from grasp_cli.commands import Result
from grasp_cli.main import main
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import replacing
from grasp_core.policy_card import load_card
from grasp_learn.algorithms.qtopt.replay_buffer import ReplayBuffer
from grasp_learn.common.buffer import Buffer
from grasp_learn.runs import runner
from grasp_learn.runs.folder import plan_run, read_run
from grasp_learn.runs.recipe import load_recipe

SETTINGS = ["samples=24", "worlds=8", "batch=8", "replay=1", "image_size=36", "engine=mujoco"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def zero_the_middle(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 512] = bytes(512)
    path.write_bytes(content)


@contextmanager
def files_limited_to(size):
    """The kernel fails longer writes as it does on a full disk, but with EFBIG."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with patch.object(sys, "dont_write_bytecode", True):  # Python would keep a cut .pyc
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    folder, one_round = tmp_path_factory.mktemp("stopped"), runner._Run._round

    def then_stop(self, log):
        one_round(self, log)
        signal.raise_signal(signal.SIGINT)

    with patch.object(runner._Run, "_round", then_stop):
        assert (
            runner.train(load_recipe("lift-quick", SETTINGS), load_cell(), 0, folder)["samples"]
            == 8
        )
    return folder


@pytest.fixture
def run(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "run")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def another_network_and_no_policy(run):
    edit(run / "recipe.yaml", "hidden: 192", "hidden: 64")
    shutil.rmtree(run / "policy")


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda run: (run / "checkpoint.pt").unlink(), "has lost its checkpoint.pt"),
        (lambda run: zero_the_middle(run / "checkpoint.pt"), "checkpoint.pt is damaged"),
        (lambda run: edit(run / "recipe.yaml", "hidden: 192", "hidden: 64"), "another network"),
        (lambda run: edit(run / "recipe.yaml", "crop: pick_area", "crop: centre"), "another crop"),
        (lambda run: edit(run / "cell.yaml", "size_m: 0.04", "size_m: 0.03"), "another cell"),
        (another_network_and_no_policy, "does not hold the networks"),
    ],
)
def test_a_run_that_cannot_go_on_is_left_as_it_is(run, capsys, harm, message):
    harm(run)
    before = contents(run)
    assert main(["train", "--resume", str(run)]) == 1
    assert message in capsys.readouterr().err and contents(run) == before


def test_a_run_that_saved_nothing_starts_and_one_that_has_ended_does_not(tmp_path):
    plan_run(load_recipe("lift-quick", SETTINGS), load_cell(), 0, tmp_path).create()
    unstarted = (tmp_path / "run.json").read_bytes()
    summary = runner.resume(tmp_path)
    (tmp_path / "run.json").write_bytes(unstarted)  # as after a crash just before its last write
    logs = contents(tmp_path / "tensorboard")
    assert runner.resume(tmp_path) == summary == read_run(tmp_path).summary.model_dump()
    assert summary["finished"] and contents(tmp_path / "tensorboard") == logs
    edit(tmp_path / "recipe.yaml", "samples: 24", "samples: 48")
    with pytest.raises(GraspError, match="finished after 24 samples"):
        runner.resume(tmp_path)


@pytest.mark.parametrize("size", [200, 100_000], ids=["log", "checkpoint"])
def test_a_full_disk_keeps_the_last_checkpoint(run, capsys, size):
    edit(run / "recipe.yaml", "checkpoint_s: 120.0", "checkpoint_s: 0")
    before = (run / "checkpoint.pt").read_bytes()
    with files_limited_to(size):
        assert main(["train", "--resume", str(run)]) == 1
    assert f"grasp train --resume {run}" in capsys.readouterr().err
    assert (run / "checkpoint.pt").read_bytes() == before and not list(run.glob(".*"))
    assert runner.resume(run)["samples"] == 24


@pytest.mark.parametrize(
    "line",
    [
        "train lift-quick --set worlds=8 --out new",
        "finetune lift --rehearse --out new",
        "preview --look plain --out new.png",
        "eval lift --episodes 1 --video new.mp4",
    ],
)
def test_a_full_disk_leaves_no_part_of_a_result(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with files_limited_to(200):
        assert main(line.split()) == 1
    assert capsys.readouterr().err.count("\n") == 1 and not list(tmp_path.iterdir())


def with_command(monkeypatch, run):
    monkeypatch.setattr("grasp_cli.main._command", lambda name: SimpleNamespace(run=run))


def test_a_full_disk_is_named_with_the_file(tmp_path, monkeypatch, capsys):
    def run(arguments):
        with replacing(tmp_path / "table.json"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with_command(monkeypatch, run)
    assert main(["transfer"]) == 1
    assert f"{tmp_path / 'table.json'}: the disk is full" in capsys.readouterr().err


def test_zeroed_bytes_in_a_replay_buffer_are_noticed(tmp_path):
    replay = ReplayBuffer(64)
    replay.add({"flat": np.ones((64, 256), np.uint8), "ahead": np.zeros(64, int)})
    replay.save(tmp_path, load_card("bin-maps"))
    assert len(ReplayBuffer.load(tmp_path, load_card("bin-maps"))) == 64
    zero_the_middle(tmp_path / "replay.safetensors")
    with pytest.raises(GraspError, match="checksum is wrong"):
        ReplayBuffer.load(tmp_path, load_card("bin-maps"))


@pytest.mark.parametrize(("capacity", "kept"), [(3, [3, 4, 5]), (8, [2, 3, 4, 5])])
def test_a_buffer_of_another_size_gets_the_newest_samples_in_order(capacity, kept):
    saved, restored = Buffer(4), Buffer(capacity)
    for number in range(6):
        saved.add({"number": np.array([number])})
    restored.restore(saved.state())
    state = restored.state()
    assert np.roll(state["columns"]["number"], -state["added"]).tolist() == kept


def wraps_it(arguments):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def drops_it(arguments):
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    Finalised()
    time.sleep(10)
    return Result("went on", {})


@pytest.mark.parametrize("library", [wraps_it, drops_it])
def test_ctrl_c_ends_a_verb_whatever_a_library_makes_of_it(library, monkeypatch, capsys):
    with_command(monkeypatch, library)
    assert main(["transfer"]) == 130 and capsys.readouterr() == ("", "")


def test_ctrl_c_during_the_imports_is_quiet():
    command = [sys.executable, "-m", "grasp_cli", "eval", "lift"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while (
            process.poll() is None
            and "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()
        ):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
