"""Known poses, saved by other tools' own writers, must come back as they were."""

import json
import pickle
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.spatial.transform import Rotation

from grasp_core.calibration.poses import read_pose_each, read_poses
from grasp_core.errors import GraspError

COUNT = 12
RNG = np.random.default_rng(0)
PLACES = RNG.uniform(0.3, 0.7, (COUNT, 3))
A, B, C = RNG.uniform(-1, 1, (3, COUNT)) * [[3], [1.4], [3]]
AXES = np.array(
    [
        cv2.Rodrigues(np.array([0, 0, a]))[0]
        @ cv2.Rodrigues(np.array([0, b, 0]))[0]
        @ cv2.Rodrigues(np.array([c, 0, 0]))[0]
        for a, b, c in zip(A, B, C, strict=True)
    ]
)
POSES = np.tile(np.eye(4), (COUNT, 1, 1))
POSES[:, :3, :3], POSES[:, :3, 3] = AXES, PLACES
OTHERS = np.linalg.inv(POSES)
RVECS = np.array([cv2.Rodrigues(axes)[0].ravel() for axes in AXES])
ABC = np.column_stack([A, B, C])
KUKA = np.hstack([1000 * PLACES, np.degrees(ABC)])
QUAT = np.hstack([PLACES, Rotation.from_matrix(AXES).as_quat()])
ROTVEC = np.hstack([PLACES, RVECS])
FRAME = "{{X {},Y {},Z {},A {},B {},C {},S 2,T 34,E1 0.0}}"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    def poses(name, form=None, text=None):
        if text is not None:
            (tmp_path / name).write_text(text)
        return read_poses(tmp_path / name, form)

    return poses


def assert_true(found, truth=POSES):
    np.testing.assert_allclose(found.poses, truth, atol=1e-6)


def lines(form, rows):
    return "".join(form.format(*row, n=n) + "\n" for n, row in enumerate(rows, 1))


def message(row, parts=("position", "orientation")):
    position, rotation = row[:3].tolist(), row[3:].tolist()
    return {
        parts[0]: dict(zip("xyz", position, strict=True)),
        parts[1]: dict(zip("xyzw", rotation, strict=True)),
    }


def dump(*documents):
    YAML().dump_all(documents, Path("poses.yaml"))


def store(name, values, flags=0):
    storage = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE | flags)
    for key, value in values.items():
        storage.write(key, value)
    storage.release()


def dat(tools=(0,) * COUNT, base=0):
    points = [
        f"DECL E6POS XP{n}={FRAME.format(*row)}\n"
        f'DECL FDAT FP{n}={{TOOL_NO {tool},BASE_NO {base},IPO_FRAME #BASE,POINT2[] " "}}\n'
        f"DECL LDAT LCPDAT{n}={{VEL 0.5,ACC 100.000,APO_DIST 100.000,APO_FAC 50.0000}}\n"
        for n, (row, tool) in enumerate(zip(KUKA, tools, strict=True), 1)
    ]
    return (
        "&ACCESS RVP\nDEFDAT tour\nDECL FRAME TIP={X 0,Y 0,Z 150,A 0,B 0,C 0}\n"
        "DECL E6AXIS XUP={A1 0,A2 -90,A3 90,A4 0,A5 0,A6 0}\n"
        f";DECL E6POS XOLD={FRAME.format(*KUKA[0])}\n{''.join(points)}ENDDAT\n"
    )


@pytest.mark.parametrize(
    ("name", "flags"),
    [("p.yml", 0), ("p.xml", 0), ("p.json", 0), ("p.yml", cv2.FILE_STORAGE_BASE64)],
)
def test_opencv_matrices(read, name, flags):
    lens = {"count": COUNT, "camera_matrix": np.eye(3), "distortion": np.zeros(5)}
    store(name, lens | {f"pose_{n}": pose for n, pose in enumerate(POSES)}, flags)
    assert_true(read(name, "kuka"))


def test_opencv_rotation_vectors(read):
    each = {f"rvec{n}": RVECS[n] for n in range(COUNT)}
    store("each.yml", each | {f"tvec{n}": 1000 * PLACES[n] for n in range(COUNT)})
    store("all.yml", {"rvecs": RVECS[:, None], "tvecs": PLACES[:, None]})
    assert_true(read("each.yml"))
    assert_true(read("all.yml"))


def test_ros_messages(read):
    header = {"stamp": {"sec": 17, "nanosec": 5}, "frame_id": "base"}
    dump(*({"header": header, "pose": message(row)} for row in QUAT), None)
    assert_true(read("poses.yaml"))
    assert_true(read("echo.txt", "wxyz", Path("poses.yaml").read_text()))
    dump({"header": header, "poses": [message(row) for row in QUAT]})
    assert_true(read("poses.yaml"))


def test_one_frame_of_tf(read):
    def transforms(row):
        moves = {"link_6": message(QUAT[0]), "link_7": message(row, ("translation", "rotation"))}
        return [{"child_frame_id": name, "transform": move} for name, move in moves.items()]

    dump(*({"transforms": transforms(row)} for row in QUAT))
    assert_true(read("poses.yaml:link_7"))
    with pytest.raises(GraspError, match=r"several series.*link_6.*link_7"):
        read("poses.yaml")


def test_moveits_samples_hold_both_series(read):
    flat = np.stack([POSES, OTHERS], axis=1).reshape(-1, 2, 16).tolist()
    dump([{"effector_wrt_world": one, "object_wrt_sensor": other} for one, other in flat])
    assert_true(read("poses.yaml:effector_wrt_world"))
    assert_true(read("poses.yaml:object_wrt_sensor"), OTHERS)
    with pytest.raises(GraspError, match="did you mean 'object_wrt_sensor'"):
        read("poses.yaml:object_wrt_senser")


def test_a_table_under_a_yaml_files_name(read):
    assert_true(read("p.yaml", "kuka", lines("P{n}: {} {} {} {} {} {}", KUKA)))


def test_sorted_keys_joints_and_image_names(read):
    shots = {
        f"shot_{n}": {"image": f"{n}.PNG", "joints": [0.1] * 7, "flange": pose.tolist()}
        for n, pose in enumerate(POSES)
    }
    found = read("p.json", text=json.dumps(shots, sort_keys=True))
    assert_true(found)
    assert found.images == [f"{n}.png" for n in range(COUNT)]


@pytest.mark.parametrize(
    ("array", "form"),
    [
        (POSES, None),
        (np.asfortranarray(POSES.astype(">f4")), None),
        (POSES[:, :3], None),
        (POSES.reshape(-1, 4), None),
        (POSES.reshape(-1, 16), None),
        (QUAT, "quat"),
        (QUAT[:, [0, 1, 2, 6, 3, 4, 5]], "wxyz"),
        (ROTVEC, "rotvec"),
        (np.rec.fromarrays(KUKA.T[::-1], names="c,b,a,z,y,x"), None),
    ],
)
def test_numpy_arrays(read, array, form):
    np.save("p.npy", array)
    assert_true(read("p.npy", form))


def test_the_arguments_of_opencvs_hand_eye_in_one_archive(read):
    robot = {"R_gripper2base": AXES, "t_gripper2base": PLACES[..., None]}
    np.savez_compressed("p", **robot, R_target2cam=OTHERS[:, :3, :3], t_target2cam=OTHERS[:, :3, 3])
    assert_true(read("p.npz:gripper2base"))
    assert_true(read("p.npz:target2cam"), OTHERS)


def test_krl_points_and_programs(read):
    assert_true(read("tour.dat", text=dat()))
    moves = lines("SLIN XP{n} WITH $BASE = SBASE(FP{n}.BASE_NO)", KUKA).splitlines()[::-1]
    program = "DEF tour( )\n$BASE=$NULLFRAME\nPTP XHOME\nPTP XUP\n{}\nEND\n"
    assert_true(read("tour.src", text=program.format("\n".join(moves))), POSES[::-1])
    literal = lines(f"  lin {FRAME} C_DIS ; point {{n}}", KUKA)
    assert_true(read("own.src", text=f"DEF own()\n$TOOL={FRAME.format(*KUKA[0])}\n{literal}END"))


@pytest.mark.parametrize(
    ("text", "form"),
    [
        (lines("movel(p[{}, {}, {},\n  {}, {}, {}], a=1.2, v=0.25)", ROTVEC), None),
        (lines("Pose {n}\n{} {} {}\n{} {} {} {}\n", QUAT), "quat"),
        (lines("A {3}\nB {4}\nC {5}\nX {0}\nY {1}\nZ {2}\n", KUKA), None),
        (lines("{}\n{}\n{}\n{}\n{}\n{}", KUKA), "kuka"),
        (lines("rvec: [{3} {4} {5}]\ntvec: [{0} {1} {2}]", ROTVEC), None),
        (lines("position x={0} y={1} z={2}\nrotation w={6} x={3} y={4} z={5}", QUAT), None),
        (
            lines(
                "At time {n}.0\n- Translation: [{0}, {1}, {2}]\n"
                "- Rotation: in Quaternion (xyzw) [{3}, {4}, {5}, {6}]\n"
                "- Rotation: in RPY (radian) [0.1, 0.2, 0.3]",
                QUAT,
            ),
            None,
        ),
        (
            "%time,field.header.seq,"
            + ",".join(f"field.pose.position.{axis}" for axis in "xyz")
            + "".join(f",field.pose.orientation.{axis}" for axis in "xyzw")
            + lines("\n17,{n},{},{},{},{},{},{},{}", QUAT),
            None,
        ),
        (lines("P[{n}] {} {} {} {} {} {}", KUKA) + "Total 1 2 3 4 5 6", "kuka"),
        (str(POSES), None),
        (repr(POSES.reshape(-1, 16)), "matrix"),
        (str(QUAT), "quat"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_printed_poses(read, text, form):
    assert_true(read("p.txt", form, text))


@pytest.mark.parametrize(
    ("rows", "header", "form", "read_as"),
    [
        (np.hstack([1000 * PLACES, ABC]), "", "kuka", "kuka,mm,rad"),
        (np.hstack([PLACES, np.degrees(ABC)]), "", "kuka", "kuka,m,deg"),
        (np.hstack([1000 * PLACES, QUAT[:, 3:]]), "", "quat", "quat,mm"),
        (np.hstack([100 * PLACES, QUAT[:, 3:]]), "", "Quat, CM", "quat,cm"),
        (np.hstack([100 * PLACES, QUAT[:, 3:]]), "x_cm y_cm z_cm qx qy qz qw", None, "quat,cm"),
        (np.hstack([1000 * PLACES, np.degrees(RVECS)]), "", "rotvec", "rotvec,mm,deg"),
        (np.hstack([PLACES, ABC[:, ::-1]]), "x y z roll pitch yaw", "kuka", "rpy,m,rad"),
        (np.hstack([PLACES, ABC[:, ::-1]]), "x y z rx ry rz", "kuka", "kuka,m,rad"),
    ],
)
def test_units(read, rows, header, form, read_as):
    np.savetxt("p.txt", rows, header=header)
    assert_true(found := read("p.txt", form))
    assert found.read_as == read_as


def test_the_units_of_a_file_for_each_image_are_judged_together(tmp_path):
    files = [tmp_path / f"{n}.txt" for n in range(COUNT)]
    for file, row in zip(files, np.hstack([1000 * PLACES, ABC]), strict=True):
        np.savetxt(file, row)
    assert_true(read_pose_each(files, "kuka"))


ECHO = "position:\n  x: 1\n  y: 2\n  z: 3\norientation:\n  x: 0\n  y: 0\n  z: 0\n  w: 1\n"
ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
SIX = "{} {} {} {} {} {}"


@pytest.mark.parametrize(
    ("name", "text", "form", "cause"),
    [
        ("p.txt", lines(SIX, KUKA), None, "as kuka (X Y Z A B C) or rotvec"),
        ("p.txt", "x y z rx ry rz\n" + lines(SIX, ROTVEC), None, "how the rotation is written"),
        ("p.txt", lines(SIX, ROTVEC * [100, 100, 100, 1, 1, 1]), "rotvec", "mm, cm or inches"),
        ("p.txt", "1m 2m 3m 4 5 6\n1mm 2mm 3mm 4 5 6", "kuka", "names both m and mm"),
        ("p.txt", "1 2 3\n0 0 0 1\n1 2 3\n1 2 3\n0 0 0 1", "quat", "line 3: 6 numbers"),
        ("p.txt", "p[1, 2, 3, 4, 5, 6]\np[1, 2, 3, 4, 5]", None, "line 2: [1, 2, 3, 4, 5] is not"),
        ("p.txt", "", "kuka,inch", "no pose format 'inch'"),
        ("p.yaml", "{pos: [1, 2, 3], quat: [1, 0, 0, 0]}", None, "as quat (x y z qx qy qz qw) or"),
        ("p.yaml", ECHO + "---\n" + ECHO[:-7], None, "entry 1: a position and a rotation lack"),
        ("p.yaml", ECHO + "---\n" + ECHO[:30], None, "cut short"),
        ("p.yaml", ECHO.replace("2", "2,5"), None, "not a number"),
        ("p.yaml", ECHO * 2, None, "line 10: not valid YAML or JSON: found duplicate key"),
        ("p.yaml", ALIASES, None, "200000 values"),
        ("p.yaml", "a: 1\n" * 200_000, None, "512 KiB limit"),
        ("p.yaml", "%YAML:1.0\na: " + "[\n " * 50_000, None, "32 levels"),
        ("p.yaml", "%YAML:1.0\na: [1, 2\nb: 3", None, "OpenCV cannot read it: line 3"),
        ("p.dat", dat(base=3), None, "XP1 was taught in base 3"),
        ("p.dat", dat(tools=range(COUNT)), None, "XP2 was taught with tool 1"),
        ("p.src", "DEF p()\nLIN XP1\nEND", None, "line 2: XP1 has no value"),
        ("p.src", "DEF p()\nLIN {Z 300}\nEND", None, "line 2: X has no number"),
        ("p.src", "DEF p()\nP={X 1}\nP.Z=P.Z+9\nLIN P\nEND", None, "line 3: P changes"),
        ("p.txt", "p[1, 2, 3, 4, 5, 6]\np[1, 2, 3, 4, 5, 6", None, "line 2: [1, 2, 3, 4, 5, 6] is"),
        ("p.txt", "n,x,y,z,a,b,c\n1,1,2,3,4,5,6\n2,1,,3,4,5,6", None, "line 3: 6 numbers, where"),
        ("p.txt", lines("{n},{},{},{},{},{},", KUKA), "kuka", "is a column empty?"),
        ("p.json", "// poses\n[]", None, "not valid JSON"),
        ("p.src", "DEF p()\nLIN_REL {Z 300}\nEND", None, "only absolute"),
        ("p.src", "DEF p()\n$BASE=BASE_DATA[2]\nLIN XP1\nEND", None, "line 2: this sets a base"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_or_ambiguous_file_gets_its_cause(read, name, text, form, cause):
    with pytest.raises(GraspError, match=re.escape(cause)):
        read(name, form, text)


def test_bad_numpy_files_get_their_cause(read, tmp_path):
    np.save("objects.npy", np.array([{"pose": POSES}]))
    np.save("points.npy", PLACES)
    np.save("many.npy", np.tile(np.eye(4), (5001, 1, 1)))
    np.savez_compressed("large.npz", np.zeros(2**20))
    (tmp_path / "short.npy").write_bytes((tmp_path / "many.npy").read_bytes()[:999])
    (tmp_path / "list.pkl").write_bytes(pickle.dumps(POSES))
    for name, cause in {
        "objects.npy": "pickled objects",
        "points.npy": "shape (12, 3)",
        "many.npy": "the limit is 5000",
        "large.npz": "limit of 4 MiB",
        "short.npy": "cut short",
        "list.pkl": "is a pickle",
    }.items():
        with pytest.raises(GraspError, match=re.escape(cause)):
            read(name)
