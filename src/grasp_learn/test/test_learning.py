import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_learn.common.seeds import evaluation_rng, training_rng
from grasp_learn.evaluation.evaluate import evaluate, run_episodes
from grasp_learn.runs.recipe import load_recipe
from grasp_learn.runs.runner import train
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene

CELL = load_cell()
TINY = load_recipe("lift-quick", ["samples=256", "worlds=16", "batch=16", "replay=1"])


def test_a_short_run_learns_to_lift(tmp_path):
    train(load_recipe("lift-quick", ["samples=12000", "worlds=64"]), CELL, 0, tmp_path)
    assert evaluate(Policy.load(tmp_path), 50, seed=0)["lifted"] >= 25


def test_a_run_folder_reproduces_its_run(tmp_path):
    first, again, other = (tmp_path / name for name in "abc")
    train(TINY, CELL, 3, first)
    train(load_recipe(first / "recipe.yaml"), load_cell(first / "cell.yaml"), 3, again)
    train(TINY, CELL, 4, other)
    weights = [(run / "policy/weights.safetensors").read_bytes() for run in (first, again, other)]
    assert weights[0] == weights[1] != weights[2]
    assert len(EventAccumulator(str(first / "tensorboard")).Reload().Scalars("loss/move")) == 16


def test_a_run_never_overwrites_a_folder(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(GraspError, match="not an empty folder"):
        train(TINY, CELL, 0, tmp_path)


def test_a_run_that_cannot_fit_in_memory_is_refused(tmp_path):
    recipe = load_recipe("lift", ["samples=1e7", "buffer=1e7", "image_size=256"])
    with pytest.raises(GraspError, match=r"needs 196\d\.\d GB"):
        train(recipe, CELL, 0, tmp_path)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("action.axis=3", "did you mean 'axes'"),
        ("netwrk.hidden=64", "did you mean 'network'"),
        ("samples", "key=value"),
        ("samples.more=1", "key=value"),
        ("samples=many", "samples.*integer"),
    ],
)
def test_a_bad_override_is_named(override, message):
    with pytest.raises(GraspError, match=message):
        load_recipe("lift", [override])


def test_evaluation_never_draws_trainings_numbers():
    drawn = [training_rng(0).random(), *(evaluation_rng(0, batch).random() for batch in range(3))]
    assert len(set(drawn)) == 4


def test_the_shipped_policy_lifts_square_on_and_needs_its_camera():
    scores = evaluate(Policy.load("lift"), 100, seed=1, looks=["random", "black"])["by_look"]
    assert scores["random"]["lifted"] >= 49 and scores["random"]["halts"] == 0
    assert scores["random"]["median_yaw_error_deg"] < 4
    assert scores["black"]["lifted"] < 50 / 4


def test_the_shipped_policy_tries_again_after_a_miss():
    policy, task = Policy.load("lift"), Lift(CELL, 30, rng=np.random.default_rng(0))
    task.reset(task.all)
    snatched = np.zeros(30, bool)

    def snatch_the_cube_as_the_fingers_close(task, worlds, seen):
        now = worlds[(seen["state"][:, 10] == 1) & ~snatched[worlds]]
        scenes = task.worlds.scenes[now]
        x = scenes[:, scene.OBJECT_POSITION.start]
        x += np.where(x > 0.65, -0.06, 0.06)
        task.worlds.engine.put_object(now, scenes)
        snatched[now] = True

    episodes = run_episodes(task, policy.decide, snatch_the_cube_as_the_fingers_close)
    assert (episodes["lifted"] & (episodes["grips"] > 1)).sum() >= 27
