"""Policies with depth or a generator. They are untrained: the tests judge what they are shown."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.policy import Policy
from grasp_core.sensors.observation import HEIGHT_STEP_M, LOWEST_HEIGHT_M, project
from grasp_learn.runs.recipe import load_recipe
from grasp_ros import topics

pytestmark = pytest.mark.realtime


def start_untrained(start_graph, cell_file, folder, *changes):
    cell = cell_file()
    policy = Policy(load_recipe("lift-quick", changes).card(load_cell(cell)))
    policy.save(folder / "policy")
    rig, images = start_graph(cell=cell, policy=str(folder / "policy")), []
    rig.listen(topics.IMAGE, images.append)
    return policy, rig, images


def test_depth_arrives_as_height_and_its_loss_gives_a_hold(start_graph, cell_file, tmp_path):
    changes = "sensor=rgbd", "action.step_mode=settle"
    policy, rig, images = start_untrained(start_graph, cell_file, tmp_path, *changes)
    rig.start((0.7, 0.12, 0.0))
    rig.until(lambda: rig.status.decisions >= 1 and images)
    heights_m = LOWEST_HEIGHT_M + HEIGHT_STEP_M * (topics.pixels(images[-1])[..., 3] - 1.0)
    camera, top_m = policy.card.cell.camera, 2 * rig.client.truth.half_size_m[2]
    lens = policy.card.view.lens(camera)
    column, row = project(np.array([0.7, 0.12, top_m]), camera.to_base, lens).astype(int)
    assert np.median(heights_m) == pytest.approx(0, abs=0.004)
    assert heights_m[row - 1 : row + 2, column - 1 : column + 2].max() == pytest.approx(
        top_m, abs=0.008
    )

    rig.client.set_fault("camera_no_depth")
    rig.until(lambda: rig.status.phase == "fault", 10)
    assert rig.status.reason.startswith("camera: its depth is mostly holes")


@pytest.mark.slow
def test_the_generated_image_is_published(start_graph, cell_file, tmp_path):
    policy, rig, images = start_untrained(start_graph, cell_file, tmp_path, "method=rcan")
    generated = []
    rig.listen(topics.GENERATED, generated.append)
    rig.start()
    rig.until(lambda: len(generated) >= 3)
    rig.pause(0.2)
    source = next(each for each in images if each.header.stamp == generated[2].header.stamp)
    expected = policy.look(topics.pixels(source)[None].copy())
    assert topics.pixels(generated[2]) == pytest.approx(expected.numpy()[0], abs=1)
