import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grasp_core.calibration.poses import read_poses, write_poses
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import tool_pose

ROWS = [
    ["659.51", "0", "272.96", "180", "3.529", "180"],
    ["1200.5", "-35.25", "410", "-90", "0", "90.0"],
    ["600", "12", "300", "45", "-20", "170"],
]


def table(separator, rows=ROWS, before=lambda number: ""):
    return "".join(f"{before(n)}{separator.join(row)}\n" for n, row in enumerate(rows, 1))


def labelled(form, order=range(6)):
    return [[form.format("XYZABC"[i], row[i]) for i in order] for row in ROWS]


@pytest.fixture
def read(tmp_path):
    def poses(text, kind="kuka", encoding="utf-8"):
        (tmp_path / "poses.txt").write_bytes(text.encode(encoding))
        return read_poses(tmp_path / "poses.txt", kind).poses

    return poses


def test_kuka_angles_turn_about_z_then_y_then_x(read):
    home, other, _ = read(table(" "))
    flange = np.eye(4)
    flange[2, 3] = 0.126
    assert home == pytest.approx(
        tool_pose(load_cell().home, load_cell().robot.arm.chain(flange)), abs=2e-5
    )
    assert other[:3, :3] == pytest.approx(np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]))


@pytest.mark.parametrize(
    "text",
    [
        *(table(each) for each in ("\t", ",", ", ", ";", "   ", " | ")),
        *(table(each).replace(".", ",") for each in (";", "\t", " ")),
        table(",", [[f'"{each}"' for each in row] for row in ROWS]).replace(".", ","),
        table("\t").replace("1200.5", "1,200.5").replace("-", "−"),
        "\ufeffCell 2, 2026-03-01\r\n\r\nX [mm];Y [mm];Z [mm];A [°];B [°];C [°]\r\n;;;;;\r\n"
        + table(";").replace("\n", "\r\n\r\n"),
        "A,B,C,X,Y,Z\n" + table(",", [row[3:] + row[:3] for row in ROWS]),
        "No,X,Y,Z,A,B,C,Speed\n" + table(",", [[*row, "20"] for row in ROWS], "{},".format),
        "# 1 2 3 4 5 6 7\n" + table(" ", before="P{}: ".format).replace("\n", " # take 2\n"),
        table(" ", before="{}. ".format),
        table(" ", labelled("{}={}")),
        table("; ", labelled("{} = {}", (3, 4, 5, 0, 1, 2))).replace(".", ",").lower(),
        table(",", labelled("{} {}"), "{{".format).replace("\n", ",S 2,T 35}\n"),
        table(" ", [[f"{v} mm" for v in row[:3]] + [f"{v}°" for v in row[3:]] for row in ROWS]),
    ],
)
def test_files_as_people_write_them_give_the_same_poses(read, text):
    assert np.array_equal(read(text), read(table(" ")))


def test_a_spreadsheets_unicode_text(read):
    assert np.array_equal(read(table("\t"), encoding="utf-16"), read(table(" ")))


def test_random_poses_survive_every_format_and_separator(read, tmp_path):
    rng, poses = np.random.default_rng(0), np.tile(np.eye(4), (9, 1, 1))
    turns = Rotation.random(9, random_state=0)
    poses[:, :3, :3], poses[:, :3, 3] = turns.as_matrix(), rng.normal(size=(9, 3))
    quat = np.hstack([poses[:, :3, 3], turns.as_quat()])
    kuka = np.hstack([1000 * poses[:, :3, 3], turns.as_euler("ZYX", degrees=True)])
    forms = [("kuka", kuka), ("quat", quat), *(("matrix", poses.reshape(-1, n)) for n in (4, 16))]
    for kind, values in forms:
        for separator, mark in (" .", ",.", ";,", "\t,", " ,"):
            style = rng.choice(["{:.7f}", "{:.8g}", "{:+.7e}"])
            text = table(
                separator, [[style.format(v).replace(".", mark) for v in r] for r in values]
            )
            assert read(text, kind) == pytest.approx(poses, abs=1e-5)
    w_first = "# x y z qw qx qy qz\n" + table(" ", quat[:, [0, 1, 2, 6, 3, 4, 5]].astype(str))
    assert read(w_first, "quat") == pytest.approx(poses)
    write_poses(tmp_path / "own.txt", poses)
    assert read_poses(tmp_path / "own.txt", "quat").poses == pytest.approx(poses, abs=1e-7)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("", "kuka", "holds no pose"),
        (table(" ").replace("410", "4l0"), "kuka", "line 2: 5 numbers beside '4l0'"),
        (table(" ").replace("410", "nan"), "kuka", "line 2: a value is not a finite"),
        (table(";").replace("1200.5", "1,200"), "kuka", "line 2: is the comma in '1,200'"),
        (table(" "), "quat", "is it format kuka or"),
        ("0 0 1 1 1 1 1\n", "quat", "not a unit quaternion"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n1 2 3 1\n", "matrix", "transposed"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n", "matrix", "lacks a row"),
        ("1 " * 3_000_000, "kuka", "4096 KiB limit"),
        (table(",").replace("-35.25", "(35.25)"), "kuka", "line 2: is (35.25) negative?"),
        (table(",").replace("1200.5", "#DIV/0!"), "kuka", "line 2: #DIV/0! is a spreadsheet"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_its_line_and_cause(read, text, kind, message):
    with pytest.raises(GraspError, match=re.escape(message)):
        read(text, kind)
