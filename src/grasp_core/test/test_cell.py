import numpy as np
import pytest

from grasp_core.cell import DEFAULT_CELL, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.cell_editing import write_camera
from grasp_core.files.settings import write_yaml

TEXT = DEFAULT_CELL.read_text("utf-8")


def load(tmp_path, content):
    path = tmp_path / "cell.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_cell(path)


def test_the_shipped_cell_confirms_nothing_about_a_real_arm():
    arm = load_cell().arm
    assert not arm.collision_stop_confirmed
    assert not arm.load_data_confirmed


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "---\n\n" + TEXT.replace("0.005", "5e-3").replace("false", "False"),
        TEXT.replace("driver: sunrisedds", "Driver: SunriseDDS").replace("115200", '"115200"'),
    ],
    ids=["crlf", "bom", "utf-16", "spelling", "case"],
)
def test_a_file_saved_another_way_is_the_same_cell(tmp_path, content):
    assert load(tmp_path, content) == load_cell()


def test_a_written_cell_reads_back(tmp_path):
    write_yaml(load_cell(), tmp_path / "copy.yaml")
    assert load_cell(tmp_path / "copy.yaml") == load_cell()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "  speed_fraction:",
            "  sped_fraction:",
            "arm: unknown key 'sped_fraction'.*'speed_fraction'",
        ),
        ("  speed_fraction: 0.2", "  speed_fraction: 20", "arm.speed_fraction.*got 20"),
        ("  speed_fraction: 0.2", "  speed_fraction: 0,2", "arm.speed_fraction.*number"),
        ("  speed_fraction: 0.2", "  speed_fraction: 0.5", "above arm.cabinet_speed_fraction"),
        ("  baud: 115200", "  baud: 115200\n  baud: 9600", "line .*duplicate key"),
        ("  baud: 115200", "  baud: 115200\n  BAUD: 9600", "'baud' is given twice"),
        ("height_m: 0.0\n", "height_m: true\n", "height_m must be a number"),
        ("  speed_m_s: 0.12\n", "", "gripper.speed_m_s: is missing"),
        ("height_m: 0.0\n", "height_m: .nan\n", "table.height_m.*finite"),
        ("flange_m: 0.151", "flange_m: 151", "tool.flange_m"),
        ("120, 110]", "120, 180]", "joint 7 must be"),
        ("0.88, 0.0, -1.30", "50, 0.0, -75", "home_rad is beyond the limit of joint 2"),
        ("0.88, 0.0, -1.30", "1.05, 0.0, -1.30", "home_rad is below the height floor"),
        ("[0.999970,", "[-0.999970,", "not a rotation"),
        ("[0.65, 0.0]", "[0.85, 0.0]", "outside the workspace"),
        ("stop_confirmed: false", "stop_confirmed: 1", "collision_stop_confirmed.*boolean"),
        ("model: iiwa14", "model: iiwa41", "arm.model: .*did you mean 'iiwa14'"),
        ("model: iiwa14", "model: ur5e", "home_rad has 7 values, and the .*UR5e has 6"),
        ("model: iiwa14", "model: panda", "arm.driver must be ros2_control for the .*Panda"),
        ("model: robotiq_2f85", "model: franka_hand", "grip_point_m must be from .* to 0.1123"),
        ("120, 110]", "120, [60, -60]]", "joint 7 must be"),
        ("  model: iiwa14", "  joint_names: [a, b, c, d, e, f, a]", "given twice"),
        ("format: 1", "format: 2", "format"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert old in TEXT
    with pytest.raises(GraspError, match=message):
        load(tmp_path, TEXT.replace(old, new))


@pytest.mark.parametrize(
    "content",
    ["#" * 100_000, "a: " + "[" * 5000, "a: &a [1]\nb: [" + "*a," * 100 + "]"],
    ids=["size", "depth", "aliases"],
)
def test_a_file_past_the_limits_is_refused(tmp_path, content):
    with pytest.raises(GraspError, match="limit"):
        load(tmp_path, content)


def test_damage_gives_a_cell_or_a_message(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(120):
        content = np.frombuffer(TEXT.encode(), np.uint8).copy()
        content[rng.integers(len(content), size=2)] = rng.choice(
            list(b"\0\xff\t\n:[]{}&*!-'\"09"), 2
        )
        try:
            load(tmp_path, content.tobytes())
        except GraspError as error:
            refused += "cell.yaml" in str(error)
    assert refused > 60


@pytest.mark.parametrize("typed", ["0012345", "12345", "12E345", "0x1F", "1_0", "2024-01-05"])
def test_text_that_looks_like_a_number_stays_as_typed(tmp_path, typed):
    cell = load(tmp_path, TEXT.replace('serial_number: ""', f"serial_number: {typed}"))
    assert cell.camera.serial_number == typed
    write_camera(tmp_path / "cell.yaml", cell.camera.model_copy(update={"fx": 1700.0}))
    assert load_cell(tmp_path / "cell.yaml").camera.serial_number == typed
    write_yaml(cell, tmp_path / "copy.yaml")
    assert load_cell(tmp_path / "copy.yaml") == cell
