import numpy as np
import pytest
import trimesh

from grasp_core.errors import GraspError
from grasp_description import mesh_files
from grasp_description.hulls import PARTS, make_shape, shape_triangles
from grasp_description.mesh_files import read_meshes

SIDES_M = np.array([0.08, 0.04, 0.02])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def box(scale=1.0):
    turn = trimesh.transformations.euler_matrix(0.3, 1.0, -2.0)
    return trimesh.creation.box(SIDES_M * scale, turn).apply_translation([scale, 0, 0])


def test_a_turned_box_gets_the_textbook_volume_and_inertia():
    shape = make_shape([box().vertices])
    x, y, z = sides = SIDES_M / SIDES_M[0]
    assert shape["length_m"] == pytest.approx([0.08, 0.08], rel=1e-4)
    assert np.ptp(shape_triangles(shape), axis=(0, 1)) == pytest.approx(sides, abs=2e-3)
    assert shape["volume"] == pytest.approx(x * y * z, rel=1e-3)
    expected = np.array([y * y + z * z, x * x + z * z, x * x + y * y]) / 12
    assert shape["inertia"] == pytest.approx(expected, rel=1e-3)


def test_too_many_parts_merge_where_it_adds_least():
    cubes = [trimesh.creation.box().vertices + np.array([3 * i, 0, 0]) for i in range(PARTS)]
    shape = make_shape([*cubes, cubes[0] + (0, 1, 0)])
    assert shape["parts"] == PARTS
    assert shape["volume"] * shape["length_m"][0] ** 3 == pytest.approx(PARTS + 1, rel=1e-3)


def test_metres_and_millimetres_in_any_format_give_the_same_object(tmp_path):
    box().export(tmp_path / "a.obj")
    box(1000).export(tmp_path / "b.STL", "stl")
    box(1000).export(tmp_path / "c.stl", "stl_ascii")
    box().export(tmp_path / "d.ply")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "._a.obj").write_bytes(b"\0\5")
    shapes = read_meshes(tmp_path)
    assert shapes["length_m"].mean(axis=1) == pytest.approx([0.08] * 4, rel=1e-3)


def test_a_hollow_shape_stays_hollow_and_is_split_only_once(tmp_path, monkeypatch):
    ring = trimesh.creation.torus(0.03, 0.008, 16, 8)
    ring.export(tmp_path / "ring.stl")
    (shape,) = read_meshes(tmp_path)
    volume = shape["volume"] * shape["length_m"].mean() ** 3
    assert shape["parts"] > 2 and volume < 0.8 * ring.convex_hull.volume
    monkeypatch.delattr(mesh_files, "convex_parts")
    assert read_meshes(tmp_path)[0] == shape


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (b"solid\n\xff\xfe nonsense", "damaged"),
        (box(100).export(file_type="stl"), "8 long.*metres or millimetres"),
        (trimesh.creation.box([0.1, 0.1, 1e-5]).export(file_type="stl"), "flat"),
    ],
    ids=["empty", "junk", "centimetres", "sheet"],
)
def test_an_unusable_mesh_is_named(tmp_path, content, cause):
    (tmp_path / "thing.stl").write_bytes(content)
    with pytest.raises(GraspError, match=rf"thing\.stl.*{cause}"):
        read_meshes(tmp_path)
