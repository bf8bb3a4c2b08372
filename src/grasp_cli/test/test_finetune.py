"""`grasp finetune` on simulated time; test_bin_graph.py has it on the graph."""

import json
import shutil
from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest

from grasp_cli.main import main
from grasp_core.cell import DEFAULT_CELL, find_cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.policy_card import WEIGHTS_FILE, find_policy, load_card
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.finetune.attempts import Attempt, FaultedError
from grasp_learn.finetune.folder import FinetuneFolder, Plan, Tuning
from grasp_learn.finetune.loop import Finetuning
from grasp_learn.finetune.self_supervised import cube_labels, grasp_labels, refined_extrinsic_errors
from grasp_sim.world import scene

QUICK = ["--set", "samples=8", "--set", "every=2"]


def rehearsal(policy, place=(0.66, 0.05, 0.3)):
    bench = Rehearsal(card := load_card(policy), card.cell)
    bench.call_operator("", 1, place)
    return bench


def folder_of(path, attempts=8, **tuning):
    plan = Plan(attempts=attempts, seed=0, on="rehearsal", arguments={}, tuning=Tuning(**tuning))
    return FinetuneFolder.create(path, plan, "lift")


def empty(outcome):
    return Attempt(np.zeros((0, 84, 84, 3), np.uint8), np.zeros((0, 12)), np.zeros((0, 5)), outcome)


def test_putting_the_cube_down_tells_where_it_lies():
    bench, place = rehearsal("lift"), (0.62, -0.1, -0.5)
    assert bench.handle("pick_up", (0.66, 0.05, 0.3)) and not bench.handle("put_down", place)
    true = bench.task.worlds.scenes[0].copy()
    assert true[scene.OBJECT_POSITION] == pytest.approx([0.62, -0.1, 0.02], abs=0.008)
    attempt, _ = bench.attempt(find_policy("lift"))
    assert attempt.lifted and not bench.task.worlds.halt[0]
    for known in (place, None):  # a single grip that held tells it too
        labels = cube_labels(attempt._replace(place=known), load_card("lift"))
        found = labels["state"][:, :3] + 0.03 * labels["estimate"][:, :3]
        assert len(found) > 10 and np.abs(found - true[scene.OBJECT_POSITION]).max() < 0.01
        assert labels["state"][-1, 2] < 0.03  # none is from after the lift


@pytest.mark.parametrize(
    ("name", "place", "cause"),
    [
        ("put_down", (0.65, 0, 0), "holds nothing"),
        ("pick_up", (0.65, 0.25, 0), "neither in the pick area"),
        ("pick_up", (np.nan, 0, 0), "not a finite number"),
        ("pick_up", (0.65, 0, 2.2), "limit of joint 7"),
        ("pick_up", (0.65, 0, np.nan), "not a finite number"),
    ],
)
def test_a_place_is_checked_before_anything_moves(name, place, cause):
    before = (bench := rehearsal("lift")).task.worlds.joints.copy()
    with pytest.raises(FaultedError, match=cause):
        bench.handle(name, place)
    assert np.array_equal(bench.task.worlds.joints, before)


def test_a_trays_label_is_the_grasp_that_lifted_and_the_object_goes_back():
    bench, policy = rehearsal("bin-maps"), Policy.load("bin-maps")
    attempt, _ = bench.attempt(find_policy("bin-maps"))
    labels = grasp_labels(attempt, policy.card, policy.picker)
    poses = scene.object_poses(bench.task.worlds.scenes[0])
    assert attempt.lifted and labels["result"][-1].tolist() == pytest.approx([0.9, 0])
    assert labels["place_m"][-1] + (0.6, 0) == pytest.approx(
        poses[poses[:, 2].argmax(), :2], abs=0.05
    )
    bench.handle("put_down", (0.55, 0.1, 0.0))
    bench.task.worlds.come_to_rest(np.zeros(1, int))
    assert scene.object_poses(bench.task.worlds.scenes[0])[:, 2].max() < 0.08


@pytest.mark.parametrize(
    "policy", ["lift", pytest.param("bin-maps", marks=pytest.mark.slow), "bin"]
)
def test_a_crash_loses_no_attempt_and_the_run_goes_on(policy, tmp_path, monkeypatch, capsys):
    out, attempt, calls = tmp_path / "tuned", Rehearsal.attempt, []

    def crashing(self, folder):
        calls.append(folder.name)
        if len(calls) == 3:
            raise MemoryError
        return attempt(self, folder)

    if policy == "bin":  # a few objects make short trials
        (tmp_path / "box.yaml").write_text(
            find_cell("euro-box").read_text().replace("t: 15", "t: 2")
        )
        (picker := Policy.load("bin").in_cell(load_cell(tmp_path / "box.yaml"))).save(
            tmp_path / "it"
        )
        assert picker.card.cell.tray.count == 2
    words = [str(tmp_path / "it"), f"cell:={tmp_path}/box.yaml"] if policy == "bin" else [policy]
    monkeypatch.setattr(Rehearsal, "attempt", crashing)
    with pytest.raises(MemoryError):
        main(["finetune", *words, "--rehearse", "--attempts", "4", "--out", str(out), *QUICK])
    kept = [path.read_bytes() for path in sorted(out.glob("attempts/*"))]
    assert main(["finetune", "--resume", str(out), "--json"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert calls == ["old"] + ["candidate"] * 4 and len(kept) == 2
    assert [path.read_bytes() for path in sorted(out.glob("attempts/*"))][:2] == kept
    assert (metrics["attempts"], metrics["old"]["lifted"], metrics["replaced"]) == (4, 1, False)
    old, new, chosen = (
        (out / name / WEIGHTS_FILE).read_bytes() for name in ("old", "candidate", "policy")
    )
    assert chosen == old != new


@pytest.mark.parametrize(
    ("new", "replaced"),
    [
        (["lifted", "lifted", "timeout"], True),
        (["lifted", "lifted", "fault"], False),
        (["timeout", "lifted", "timeout"], False),
    ],
)
def test_only_more_lifts_with_no_more_faults_replace_the_policy(tmp_path, new, replaced):
    folder, other = folder_of(tmp_path, 12), Policy(load_card("lift"))
    other.save(folder.candidate)
    for outcome in ["lifted", "timeout", "timeout", *["lifted"] * 6, *new]:
        assert not folder.conclude()["replaced"]
        folder.add(empty(outcome))
    assert folder.conclude()["replaced"] == replaced
    chosen = folder.candidate if replaced else find_policy("lift")
    assert (folder.policy / WEIGHTS_FILE).read_bytes() == (chosen / WEIGHTS_FILE).read_bytes()


def test_a_fault_or_a_lost_cube_calls_the_operator_before_the_next_motion(tmp_path):
    events, outcomes = [], iter(["fault", "no_object", "lifted"])

    class Scripted:
        cell = load_card("lift").cell

        def attempt(self, policy):
            events.append(outcome := next(outcomes))
            return empty(outcome), "arm: it is blocked"

        def handle(self, name, place):
            events.append(name)
            return False

        def call_operator(self, reason, seed, place):
            events.append(reason)

    run = Finetuning(folder_of(tmp_path, 16), Scripted()).run()
    assert [next(run).outcome for _ in range(3)] == ["fault", "no_object", "lifted"]
    lost = "the cube is not where it was put down"
    assert events == ["", "fault", "arm: it is blocked", "no_object", "pick_up", lost, "lifted"]


def test_an_attempt_that_is_cut_or_zeroed_anywhere_is_named_or_unharmed(tmp_path):
    images = np.random.default_rng(0).integers(8, size=(2, 16, 16, 3), dtype=np.uint8)
    folder_of(tmp_path).add(empty("timeout")._replace(images=images))
    path = tmp_path / "attempts" / "00001.npz"
    whole = path.read_bytes()
    for at in range(0, len(whole), 16):
        path.write_bytes(whole[:at] + bytes(len(whole[at : at + 16])) + whole[at + 16 :])
        with suppress(GraspError):
            assert np.array_equal(FinetuneFolder(tmp_path).attempt(0).images, images)
    path.write_bytes(whole[:200])
    with pytest.raises(GraspError, match=r"00001\.npz is damaged"):
        FinetuneFolder(tmp_path)


@pytest.fixture
def improved(tmp_path):
    """A finished folder whose candidate has learnt from six attempts, and won."""
    folder, card = folder_of(tmp_path, 8), load_card("lift")
    Policy(card.model_copy(update={"training": {"attempts": 6}})).save(folder.candidate)
    for outcome in ["timeout"] * 6 + ["lifted"] * 2:
        folder.add(empty(outcome))
    assert folder.conclude()["replaced"]
    return sorted(tmp_path.glob("attempts/*"))


def test_after_attempts_are_deleted_the_old_policys_check_runs_the_old_weights(improved, tmp_path):
    for path in improved[1:]:
        path.unlink()
    folder, bench = FinetuneFolder(tmp_path), Mock(cell=load_card("lift").cell)
    bench.attempt.return_value = empty("lifted"), ""
    next(Finetuning(folder, bench).run())
    bench.attempt.assert_called_once_with(folder.old)
    assert not folder.conclude()["replaced"]
    assert (folder.policy / WEIGHTS_FILE).read_bytes() == (folder.old / WEIGHTS_FILE).read_bytes()


def test_a_check_never_mixes_two_runs_or_two_sets_of_weights(improved, tmp_path):
    improved[7].unlink()
    shutil.rmtree(tmp_path / "candidate")
    with pytest.raises(GraspError, match=r"delete \S+00007\.npz and those after it"):
        FinetuneFolder(tmp_path).newest_policy()
    improved[2].unlink()
    with pytest.raises(GraspError, match=r"00003\.npz is missing"):
        FinetuneFolder(tmp_path)


def test_a_run_resumes_from_anywhere_but_only_as_it_began(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Rehearsal, "call_operator", Mock(side_effect=KeyboardInterrupt))
    shutil.copy(DEFAULT_CELL, "moved.yaml")
    assert main(["finetune", "lift", "--rehearse", "actual_cell:=moved.yaml", "--out=run"]) == 75
    monkeypatch.chdir("run")
    assert main(["finetune", "--resume=."]) == 75
    assert main(["finetune", "--resume=.", "--attach"]) == 1
    assert "goes on as it began" in capsys.readouterr().err


def test_a_grip_in_the_last_decision_can_still_be_set_down(monkeypatch):
    monkeypatch.setattr("grasp_core.tasks.bin.BinSpec.horizon", 3)
    bench = rehearsal("bin-maps")
    attempt, _ = bench.attempt(find_policy("bin-maps"))
    assert attempt.outcome == "timeout" and bench.task.worlds.fingers.read(0).holding
    assert bench.attempt(find_policy("bin-maps"))[0].outcome != "fault"


def test_looking_again_finds_an_extrinsic_error_that_training_never_had():
    policy = Policy.load("bin-maps")
    (task := rehearsal("bin-maps").task).cameras.resample(task.all, task.rng)
    task.cameras.appearances["camera"][0, 1, 3] += 0.08
    (extrinsic_error,) = refined_extrinsic_errors(
        policy.network, policy.look(task.observe(task.all)["image"])
    )
    assert extrinsic_error[:, 2] == pytest.approx([0, -0.08], abs=0.005)
