"""A trial's folder and bags under damage, a full disk, Ctrl-C and a second writer. No graph."""

import json
import os
import resource
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.serialization import serialize_message

from grasp_cli.main import main
from grasp_core.errors import GraspError
from grasp_core.files.folders import only_writer
from grasp_core.files.recordings import DamagedBagError, read_episode
from grasp_core.policy_card import find_policy, load_card
from grasp_experiments.interrupts import deferred_interrupt
from grasp_experiments.trials.conditions import with_absolute_paths
from grasp_experiments.trials.log import TrialLog
from grasp_interfaces.msg import Action, Status
from grasp_operator.recorder import Recorder
from grasp_ros import topics

STORED = Path(__file__).parent / "stored" / "trial"


class Tape:
    """A recorder that is handed its messages."""

    def __init__(self, folder):
        self._callbacks = {}
        node = SimpleNamespace(
            listen=lambda topic, callback, raw: self._callbacks.update({topic.name: callback})
        )
        self.recorder = Recorder(node, folder, load_card("lift"))

    def send(self, topic, message, at):
        message.header.stamp = topics.to_stamp(at)
        self._callbacks[topic.name](serialize_message(message))

    def episode(self, number, steps=3):
        self.send(topics.STATUS, Status(episode=number, phase="running"), 1.0)
        for at in range(2, 2 + steps):
            self.send(topics.IMAGE, topics.IMAGE.kind(data=bytes([99]) * 84 * 84 * 3), at)
            self.send(topics.ACTION, Action(state=np.zeros(12, np.float32)), at)
        self.send(topics.STATUS, Status(episode=number, outcome="lifted"), 99.0)
        return self.recorder.finished


@pytest.fixture
def trial(tmp_path):
    """The stored trial, whose second episode's bag, episode_0003, is recorded anew."""
    folder = shutil.copytree(STORED, tmp_path / "trial")
    (folder / "recording/unfinished/episode_0002").mkdir(parents=True)
    assert Tape(folder / "recording").episode(1).name == "episode_0003"
    return folder


def zero(path, start, length):
    whole = path.read_bytes()
    path.write_bytes((whole[:start] + bytes(length) + whole[start + length :])[: len(whole)])
    return whole


@contextmanager
def files_end_at(size):
    """Writes beyond that size fail, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_zeroed_bytes_anywhere_in_a_bag_are_noticed(trial):
    bag = trial / "recording" / "episode_0003"
    assert read_episode(bag).images.shape == (3, 84, 84, 3)
    for path in bag.iterdir():
        for start in range(0, path.stat().st_size - 32, 512):
            whole = zero(path, start, 512)
            with pytest.raises(DamagedBagError, match="episode_0003 is damaged"):
                read_episode(bag)
            path.write_bytes(whole)


def test_a_damaged_bag_without_checksums_gives_one_message(trial):
    bag = trial / "recording" / "episode_0001"
    path = bag / "episode_0001.mcap"
    for start in range(0, path.stat().st_size, 4096):
        whole = zero(path, start, 4096)
        with pytest.raises(DamagedBagError, match="episode_0001 is damaged"):
            read_episode(bag)
        path.write_bytes(whole)


def test_one_bad_bag_costs_only_its_own_video_and_replay(trial, capsys):
    shutil.rmtree(trial / "recording/episode_0001")  # it has no decisions to film
    shutil.copytree(trial / "recording/episode_0003", trial / "recording/episode_0001")
    zero(trial / "recording/episode_0003/episode_0003.mcap", 20_000, 64)
    assert main(["trial", "--resume", str(trial), "--json"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert (metrics["lifted"], list(metrics["damaged_bags"])) == (2, ["episode_0003"])
    assert [path.name for path in (trial / "videos").iterdir()] == ["episode_0001.mp4"]
    assert "episode_0003 is damaged" in (trial / "report.html").read_text()
    assert main(["replay", str(trial), "--json"]) == 1
    metrics = json.loads(capsys.readouterr().out)
    assert (metrics["steps"], list(metrics["damaged_bags"])) == (3, ["episode_0003"])


def test_the_report_counts_two_objects_in_one_grip(trial, capsys):
    log = TrialLog.open(trial)
    log.add(log.records[0].model_copy(update={"episode": 3, "objects_lifted": 2}))
    assert main(["trial", "--resume", str(trial), "--videos", "0"]) == 0
    said = "1 of the lifts held more than one object; 4 objects were lifted in all"
    page = (trial / "report.html").read_text()
    assert said in capsys.readouterr().out and said in page and "lifted 2 objects" in page


@pytest.mark.parametrize("steps", [3, 60])  # the write fails at the end, or on the way
def test_a_full_disk_ends_a_recording_with_one_message(tmp_path, steps):
    tape = Tape(tmp_path)
    with files_end_at(10_000), pytest.raises(GraspError, match="the recording failed"):
        tape.episode(1, steps)
    tape.recorder.close()
    assert not list(tmp_path.glob("episode_*"))
    assert read_episode(tape.episode(2)).outcome == "lifted"


def test_a_full_disk_loses_no_score_and_leaves_no_half_file(trial):
    log = TrialLog.open(trial)
    with files_end_at((trial / "episodes.jsonl").stat().st_size + 20), pytest.raises(OSError):
        log.add(log.records[0])
    (log := TrialLog.open(trial)).add(log.records[0])
    assert len(TrialLog.open(trial).records) == 3
    with files_end_at(1000):
        code = main(["trial", "--resume", str(trial)])
    assert code == 1 and not list((trial / "videos").iterdir())


def test_a_trial_has_one_writer(trial, capsys):
    with only_writer(trial / "trial.yaml"):
        assert main(["trial", "--resume", str(trial)]) == 1
    assert "another process" in capsys.readouterr().err and not (trial / "episodes.csv").exists()


def test_a_plan_does_not_depend_on_the_working_directory(tmp_path, monkeypatch):
    shutil.copytree(find_policy("lift"), tmp_path / "mine")
    (tmp_path / "random").mkdir()  # a shipped name wins over a folder, as it does for the graph
    monkeypatch.chdir(tmp_path)
    given = {"policy": "mine", "cell": "a.yaml", "look": "random", "world": "bullet"}
    absolute = {"policy": str(tmp_path / "mine"), "cell": str(tmp_path / "a.yaml")}
    assert with_absolute_paths(given) == given | absolute


def test_ctrl_c_waits_for_a_safe_point_and_comes_once():
    with deferred_interrupt() as check:
        check()
        os.kill(os.getpid(), signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            check()
        os.kill(os.getpid(), signal.SIGINT)
        check()


def test_ctrl_c_in_the_report_says_how_to_go_on(trial, monkeypatch, capsys):
    monkeypatch.setattr(
        "grasp_cli.reports.trial.verify", lambda _: os.kill(os.getpid(), signal.SIGINT)
    )
    assert main(["trial", "--resume", str(trial), "--videos", "0"]) == 130
    assert f"grasp trial --resume {trial}" in capsys.readouterr().out
