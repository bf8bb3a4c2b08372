import json
import shutil

import numpy as np
import pytest
from safetensors.torch import load_file, save_file
from scipy.stats import binomtest

from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.policy_card import find_policy, load_card
from grasp_core.sensors.observation import View
from grasp_core.tasks.success import wilson_interval


def changed(group, **values):
    cell = load_cell().model_dump()
    cell[group] |= values
    return Cell.model_validate(cell)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(find_policy("lift"), tmp_path / "policy")


def test_the_shipped_policy_is_small_and_fits_the_shipped_cell():
    files = sorted(find_policy("lift").iterdir())
    assert [file.name for file in files] == ["policy.json", "weights.safetensors"]
    assert sum(file.stat().st_size for file in files) < 5e6
    assert load_card("lift").cell == load_cell()


def test_a_saved_policy_acts_as_before(tmp_path):
    policy, rng = Policy(load_card("lift")), np.random.default_rng(0)
    seen = {
        "image": rng.integers(256, size=(4, 84, 84, 3), dtype=np.uint8),
        "state": rng.random((4, 12), np.float32),
    }
    policy.save(tmp_path / "policy")
    assert np.array_equal(Policy.load(tmp_path).act(seen), policy.act(seen))


@pytest.mark.parametrize("name", ["policy.json", "weights.safetensors"])
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-100])
    with pytest.raises(GraspError, match=f"{name} is .*damaged"):
        Policy.load(folder)


@pytest.mark.parametrize("name", ["lift", "bin-maps", "saved"])
def test_zeroed_weights_are_noticed(name, tmp_path):
    path = tmp_path / "weights.safetensors"
    if name == "saved":
        Policy.load("lift").save(tmp_path)
    else:
        shutil.copytree(find_policy(name), tmp_path, dirs_exist_ok=True)
    whole = path.read_bytes()
    path.write_bytes(whole[:500_000] + bytes(4096) + whole[504_096:])
    with pytest.raises(GraspError, match=r"weights\.safetensors is damaged"):
        Policy.load(tmp_path)


def test_weights_without_a_checksum_open(folder):
    path, weights = folder / "weights.safetensors", Policy.load("lift").weights()
    save_file(load_file(find_policy("lift") / path.name), path)
    assert b"crc32" not in path.read_bytes()
    assert all(each.equal(weights[name]) for name, each in Policy.load(folder).weights().items())


@pytest.mark.parametrize(
    ("image", "state", "message"),
    [
        (np.zeros((1, 64, 64, 3), np.uint8), np.zeros((1, 12)), "image_size=84"),
        (np.zeros((1, 84, 84, 4), np.uint8), np.zeros((1, 12)), 'sensor="rgb"'),
        (np.zeros((1, 84, 84, 3), np.float32), np.zeros((1, 12)), "got float32"),
        (np.zeros((1, 84, 84, 3), np.uint8), np.zeros((1, 7)), r"\(1, 7\)"),
        (np.zeros((2, 84, 84, 3), np.uint8), np.zeros((1, 12)), r"\(2, 84, 84, 3\)"),
        (np.zeros((84, 84, 3), np.uint8), np.zeros(12), "leading axis"),
        (None, np.zeros((1, 12)), "takes a dict"),
    ],
)
def test_another_observation_is_refused(image, state, message):
    seen = {"state": state} if image is None else {"image": image, "state": state}
    with pytest.raises(GraspError, match=f"does not fit this observation.*{message}"):
        Policy.load("lift").act(seen)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "has format 2"), ({"network": {"hidden": 17}}, "does not hold the network")],
)
def test_a_description_that_cannot_be_followed_is_refused(folder, change, message):
    path = folder / "policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(GraspError, match=message):
        Policy.load(folder)


@pytest.mark.parametrize(
    ("group", "values", "named"),
    [
        ("camera", {"position_m": (1.45, -0.02, 0.85)}, "camera.position_m"),
        ("camera", {"fx": 5000}, "camera.fx"),
        ("tool", {"flange_m": 0.126}, "tool"),
        ("table", {"height_m": -0.05}, "table.height_m"),
        ("object", {"colour": (0, 1, 0)}, "object.colour"),
        ("object", {"area_yaw_deg": 20}, "pick area"),
    ],
)
def test_another_cell_is_refused(group, values, named):
    with pytest.raises(GraspError, match=named):
        load_card("lift").require_fit(changed(group, **values))


def test_addresses_speed_and_a_smaller_area_do_not_matter():
    card = load_card("lift")
    cells = (
        changed("gripper", port="/dev/x"),
        changed("arm", speed_fraction=0.1),
        changed("object", area_size_m=(0.05, 0.1)),
    )
    assert [card.require_fit(cell) for cell in cells] == [None] * 3


def test_the_centre_crop_is_the_published_one():
    assert View.of(load_cell(), crop="centre") == View(left=372, top=0, side=1200, size=84)


def test_a_camera_that_misses_the_pick_area_is_refused():
    with pytest.raises(GraspError, match="does not see"):
        View.of(changed("camera", position_m=(1.42, 0.9, 0.85)))


def test_reducing_averages_areas_and_undoes_linear_light():
    view, frame = View.of(load_cell()), np.zeros((1200, 1944, 4), np.uint8)
    frame[::3, :, 0], frame[..., 1] = 240, 55  # 55 of 255 in linear light is sRGB's middle grey
    assert (view.reduce(frame) == (80, 55, 0)).all()
    assert (view.reduce(frame, "linear_rgb")[..., 1] == 128).all()


@pytest.mark.parametrize(("lifted", "episodes"), [(0, 20), (19, 20), (500, 500)])
def test_the_interval_is_scipys(lifted, episodes):
    expected = binomtest(lifted, episodes).proportion_ci(method="wilson")
    assert wilson_interval(lifted, episodes) == pytest.approx(tuple(expected), abs=1e-6)
