import json
import shutil
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
import torch
from PIL import Image

from grasp_cli.benchmarks import timing
from grasp_cli.benchmarks.timing import timed_loop
from grasp_cli.main import _parser, main
from grasp_core.cell import BIN_CELL, check_cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import CONFIG, merged, write_yaml
from grasp_core.policy import Policy
from grasp_core.sensors.observation import HEIGHT_STEP_M, View, full_lens, project
from grasp_learn.evaluation import transfer
from grasp_learn.evaluation.evaluate import evaluate
from grasp_learn.runs.recipe import load_recipe
from grasp_sim.randomization.looks import Look, list_photos, load_look
from grasp_sim.render.cpu.cameras import Cameras

CELL = load_cell()
HOME = "0,0.88,0,-1.3,0,0.9,0"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def grasp(capsys):
    def metrics(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return metrics


def photo(x, y):
    cameras, world, rng = (
        Cameras(CELL, Look(), full_lens(CELL.camera), (1200, 1944)),
        np.zeros(1, int),
        np.random.default_rng(0),
    )
    cameras.resample(world, rng)
    scene = np.array([[*CELL.home, 0.085, x, y, 0.02, 1, 0, 0, 0]])
    return Image.fromarray(cameras.render(world, scene, np.full((1, 3), 0.02), rng)[0])


def test_train_then_eval(grasp):
    trained = grasp("train lift-quick --out run --seed 1 --set samples=128 --set action.axes=3")
    assert trained["samples"] == 128 and trained["seconds"] > 0
    scores = grasp("eval run/policy --episodes 3 --look plain --look black")
    assert [look["episodes"] for look in scores["by_look"].values()] == [2, 1]
    assert (scores["lifted"], scores["mean_lift_step"]) == (0, None)


def changed(cell, **changes):
    return check_cell(merged(cell.model_dump(), changes, "test"), "test")


def test_eval_says_when_the_policy_does_not_fit_the_cell(grasp, capsys):
    write_yaml(changed(CELL, object={"colour": [0, 1, 0]}), Path("green.yaml"))
    assert main(["eval", "lift", "--episodes=1", "--cell=green.yaml"]) == 0
    said = capsys.readouterr().out
    assert "does not fit this cell" in said and "object.colour" in said
    assert grasp("eval lift --episodes 1")["misfit"] is None


@pytest.mark.parametrize("rise_m", [0.009, 0.03], ids=["fits", "does not fit"])
def test_eval_turns_depth_into_height_by_the_policys_own_camera_pose(rise_m, monkeypatch):
    monkeypatch.setattr("grasp_core.tasks.bin.BinSpec.patience", 0)  # one decision an episode
    policy, cell, medians_m = Policy.load("bin-maps"), load_cell(BIN_CELL), []

    def watch(look, task, worlds, seen):
        heights = seen["image"][..., 3]
        medians_m.append(np.median(heights[heights > 0]) * HEIGHT_STEP_M)

    raised = changed(cell, camera={"position_m": np.add(cell.camera.position_m, (0, 0, rise_m))})
    for each in (cell, raised):
        evaluate(policy, 1, 0, cell=each, looks=["plain"], watch=watch)
    assert medians_m[-1] - medians_m[0] == pytest.approx(-rise_m, abs=0.004)


def test_eval_picks_within_the_limits_of_a_cell_that_fits():
    cell = changed(load_cell(BIN_CELL), workspace={"floor_margin_m": 0.008})
    scores = evaluate(Policy.load("bin-maps"), 4, 0, cell=cell)
    assert scores["misfit"] is None and scores["lifted"] >= 2


def test_no_depth_policy_is_trained_for_a_camera_without_depth(capsys):
    write_yaml(changed(load_cell(BIN_CELL), camera={"stream_topic": "/image"}), Path("web.yaml"))
    assert main(["train", "bin-maps", "--cell=web.yaml", "--out=run"]) == 1
    assert "--set sensor=rgb" in capsys.readouterr().err and not Path("run").exists()


@pytest.mark.parametrize("command", ["train", "sweep"])
@pytest.mark.parametrize(
    "look", [CONFIG / "looks/held-out.yaml", "copy.yaml", "one.yaml", "exam-wood"]
)
def test_no_look_that_scores_is_trained_on(command, look, capsys):
    shutil.copy(CONFIG / "looks/held-out.yaml", "copy.yaml")
    shutil.copy(list_photos(load_look("held-out").table_texture)[3], "mine.png")
    Path("one.yaml").write_text("wall_texture: mine.png")
    assert main([command, "lift-quick", f"--set=look={look}", "--out=run"]) == 1
    assert "no recipe may train on it" in capsys.readouterr().err and not Path("run").exists()


def test_a_recipes_files_are_stored_by_their_absolute_paths(tmp_path):
    Path("mine.yaml").write_text("noise: 0.01")
    recipe = load_recipe("bin-qtopt", ["look=mine.yaml", "qtopt.offline=first"])
    assert [recipe.look, recipe.qtopt.offline] == [f"{tmp_path}/mine.yaml", f"{tmp_path}/first"]


@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} --out=~/x" for command in ("train", "preview", "transfer", "trial", "align")),
        *(f"{command} --resume=~/x" for command in ("train", "trial", "finetune", "sweep")),
        *("eval lift --video=~/x", "doctor --cell=~/x", "calibrate --images=~/x", "replay ~/x"),
    ],
)
def test_a_tilde_is_the_home_folder(line):
    assert Path.home() / "x" in vars(_parser().parse_args(line.split())).values()


@pytest.mark.parametrize("kind", [np.uint16, np.uint8])
def test_act_refuses_a_depth_image(kind, capsys):
    depth = np.linspace(0.2, 0.9, 64 * 64).reshape(64, 64) * np.iinfo(kind).max
    Image.fromarray(depth.astype(kind)).save("depth.png")
    assert main(["act", "lift", "--image=depth.png", "--joints", HOME]) == 1
    assert "depth or grey image" in capsys.readouterr().err


def test_eval_films_every_decision(grasp):
    scores = grasp("eval lift --episodes 2 --video lift.mp4")
    assert scores["lifted"] == 2
    assert imageio_ffmpeg.count_frames_and_secs("lift.mp4")[0] == 2 * scores["mean_lift_step"]


@pytest.mark.parametrize(("x", "y"), [(0.61, 0.1), (0.7, -0.06)])
def test_act_heads_for_the_cube_in_a_frame_or_its_square(grasp, x, y):
    frame = photo(x, y)
    frame.save("frame.png")
    frame.crop((372, 0, 1572, 1200)).resize((400, 400)).save("square.jpg", quality=95)
    full, square = (
        grasp(f"act lift --image {name} --joints -{HOME}") for name in ("frame.png", "square.jpg")
    )
    assert np.sign(full["move"][:2]).tolist() == np.sign([x - 0.672, y]).tolist()
    assert full["gripper"] == "open" and square["move"] == pytest.approx(full["move"], abs=0.002)


def test_act_finds_the_cube_draws_it_and_tells_an_empty_table(grasp):
    photo(0.62, -0.11).save("cube.bmp")
    photo(1.6, 0.0).save("empty.bmp")
    found = grasp(f"act lift --image cube.bmp --joints {HOME} --picture why.png")
    assert found["object_m"] == pytest.approx([0.62, -0.11, 0.02], abs=0.012)
    attended = np.array(Image.open("why.png"), int)[22:, 420:].sum(axis=2)
    view = View.of(CELL)
    x, y = 5 * project(np.array([0.62, -0.11, 0.02]), CELL.camera.to_base, view.lens(CELL.camera))
    assert attended[int(y) + 25, int(x)] > 1.3 * np.median(attended)
    empty = grasp(f"act lift --image empty.bmp --joints {HOME}")
    assert empty["no_object"] and empty["move"][:2] == [0, 0] and empty["move"][2] > 0


def test_preview_has_a_row_for_each_look(grasp):
    grasp("preview --look black --look heavy --look plain --out sheet.png")
    rows = np.array(Image.open("sheet.png")).reshape(3, 22 + 168, -1)[:, 22:]
    assert not rows[0].any() and rows[1].std() > 30


@pytest.mark.slow
def test_transfer_trains_each_method_and_goes_on_where_it_stopped(grasp, monkeypatch):
    scored = []

    def evaluate(policy, episodes, seed, looks, engine):
        scored.append((policy.card.view.sensor, bool(policy.generator), *looks, engine))
        if len(scored) == 5:
            raise KeyboardInterrupt
        return real_evaluate(policy, episodes, seed, looks=looks, engine=engine)

    real_evaluate = transfer.evaluate
    monkeypatch.setattr(transfer, "evaluate", evaluate)
    monkeypatch.setattr("grasp_core.tasks.lift.LiftSpec.patience", 0)  # one decision an episode
    line = "transfer --out table --episodes 1 --set samples=8 --set worlds=8 --set image_size=36"
    assert main(line.split()) == 130 and main([*line.split(), "--seed=1"]) == 1
    methods = grasp(line)["methods"]
    assert list(methods) == ["canonical", "mild", "medium", "heavy", "rcan", "depth"]
    assert len(scored) == 19 and {("rgb", True, "bullet"), ("depth", False, "bullet")} < set(scored)


@pytest.mark.slow
def test_bench_compares_with_robosuite(grasp):
    metrics = grasp("bench peer --seconds 1")
    rates = metrics["steps_per_s"]
    assert metrics["times_robosuite_a_core"] == pytest.approx(
        rates["one_core"] / rates["robosuite"], rel=0.03
    )


def test_a_benchmark_tells_the_bare_libraries_from_the_rest():
    def step():
        torch.ones(8).sum()
        time.sleep(0.001)
        return 2

    row = timed_loop("a nap", "half", lambda: step, 0.05)
    assert row.bare_seconds > 0 and row.seconds >= 0.0005
    assert timed_loop("a nap", "call", lambda: lambda: 1, 0.01).bare_seconds == 0
    assert b"usage: grasp" in timing.grasp("--help").output
    with pytest.raises(GraspError, match="did you mean 'lift'"):
        timing.grasp("train", "lfit")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bench per", "did you mean 'peer'"),
        ("eval lfit", "did you mean 'lift'"),
        ("eval lift --cell nothing.yaml", "cannot read nothing.yaml"),
        ("train lift-quik", "did you mean 'lift-quick'"),
        ("train lift --engine wrap --out run", "no engine 'wrap'"),
        ("act lift --image a.png --joints 0,50,0,-75,0,50,0", "radians"),
        ("act lift --image a.png --joints 0,1", "7 numbers"),
        (f"act lift --image a.png --joints {HOME}", "cannot read a.png"),
        ("up sim_only shaddow:=true", "did you mean 'shadow'"),
        ("up sim_only look:=blak", "did you mean 'black'"),
        ("trial --episodes 1 arm=real", "name:=value"),
        ("calibrate --robot-poses a.txt", "one source of poses"),
        ("calibrate --images . --board 9x6 --format kuka", "such as 9x6:25"),
        ("calibrate --robot-poses a --board-poses b --format quat", "cannot read a"),
        ("align --image a.png", "--joints"),
        ("replay .", "no finished episode"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_nothing(capsys, tmp_path, line, message):
    assert main(line.split()) == 1
    said = capsys.readouterr()
    assert not said.out and said.err.count("\n") == 1 and message in said.err
    assert not list(tmp_path.iterdir())
