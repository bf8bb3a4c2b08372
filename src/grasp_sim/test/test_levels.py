"""The named levels of randomisation, backdrops and depth."""

import numpy as np
import pytest
from PIL import Image

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.sensors.observation import HEIGHT_STEP_M, LOWEST_HEIGHT_M, View, project
from grasp_sim.randomization.looks import load_look
from grasp_sim.randomization.visual import sample_appearances
from grasp_sim.render.textures import Textures
from grasp_sim.render.things import CLASSES
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene

CELL = load_cell()


def started(count, look, **options):
    task = Lift(CELL, count, look=look, rng=np.random.default_rng(1), **options)
    task.reset(task.all)
    return task


def test_each_level_varies_more_than_the_last():
    textures, distractors = [], []
    for look in map(load_look, ("canonical", "mild", "medium", "heavy")):
        known = Textures(look, CELL.object.colour)
        appearances = sample_appearances(CELL, look, known, np.random.default_rng(0), 8000)
        textures.append(len(set(appearances["texture"][:, 0])))
        distractors.append(appearances["distractors"].max())
    assert textures[:3] == [1, 12, 160] and textures[3] > 2000 and distractors == [0, 0, 0, 10]


def test_heavy_is_the_same_on_any_number_of_threads():
    one, two = (started(16, "heavy", threads=threads) for threads in (1, 2))
    assert np.array_equal(one.observe(one.all)["image"], two.observe(two.all)["image"])


def test_a_canonical_twin_shows_the_same_state_from_the_same_camera():
    task = started(8, "heavy")
    twins = started(8, "canonical").cameras
    twins.show_canonical(task.all, task.cameras.appearances)
    scenes = task.worlds.scenes.copy()
    scenes[:, 0] = 0.7
    shot = task.all, scenes, task.worlds.dynamics["half_size_m"]
    is_object = task.cameras.render_ground_truth(*shot)[1] == CLASSES.index("object")
    red, green, _ = np.moveaxis(twins.render(*shot, task.rng).astype(int), -1, 0)
    is_red = red > 4 * green
    assert (is_red & is_object).sum() > 0.75 * (is_red | is_object).sum() > 300


def test_glare_lightens_the_cube_and_nothing_else():
    task = started(8, "plain")
    before = task.observe(task.all)["image"].astype(int)
    task.cameras.appearances["glare"] = 1
    gained = (task.observe(task.all)["image"] - before)[..., 1]
    rows, columns = np.nonzero(gained[0])
    centre = project(task.worlds.scenes[0, scene.OBJECT_POSITION], CELL.camera.to_base, task.lens)
    assert gained.min() == 0 and gained[0].max() > 120
    assert np.abs(np.column_stack([columns, rows]) - centre).max() < 7


def test_a_photo_of_the_cell_lines_up_with_the_camera(tmp_path):
    view, photo = View.of(CELL), np.zeros((1200, 1944, 3), np.uint8)
    photo[view.top + view.side * 3 // 4 :, view.left + view.side // 4 :, 2] = 255
    (tmp_path / "photos").mkdir()
    (tmp_path / "look.yaml").write_text("backdrops: photos")
    with pytest.raises(GraspError, match="holds 0 images"):
        started(1, tmp_path / "look.yaml")
    Image.fromarray(photo).save(tmp_path / "photos/Cell.JPG")
    task = started(1, tmp_path / "look.yaml")
    image = task.observe(task.all)["image"][0].astype(int)
    rows, columns = np.nonzero(image[..., 2] - image[..., 0] > 80)
    assert (rows.min(), columns.min(), rows.max(), columns.max()) == (63, 21, 83, 83)


def test_depth_gives_heights_over_the_table_and_has_holes():
    task = started(16, "plain", view=View.of(CELL, sensor="rgbd"))
    scenes = task.worlds.scenes.copy()
    scenes[:, 0] = 0.7
    steps = task.picture(task.all, scenes)[..., 3]
    heights = np.where(steps, (steps - 1.0) * HEIGHT_STEP_M + LOWEST_HEIGHT_M, np.nan)
    tops = scenes[:, scene.OBJECT_POSITION] * (1, 1, 2)
    columns, rows = project(tops, CELL.camera.to_base, task.lens).astype(int).T
    assert np.nanmedian(heights[task.all, rows, columns] - tops[:, 2]) == pytest.approx(
        0, abs=0.002
    )
    assert np.nanmedian(heights[:, 60:]) == pytest.approx(0, abs=0.001)
    assert 0.005 < np.isnan(heights).mean() < 0.3
