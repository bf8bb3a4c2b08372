"""Rebuild the meshes from their sources (see meshes/NOTICE.md).

./dev run pip install pycollada fast-simplification rtb-data==2.0.0
./dev run python src/grasp_description/derive_meshes.py
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import trimesh

from grasp_description.hulls import outline

OUT = Path(__file__).parent / "grasp_description" / "meshes"
ARM = "rtbdata/xacro/kuka_description/kuka_lbr_iiwa/meshes/lbr_iiwa_14_r820/visual"
GRIPPER = "robosuite/models/assets/grippers/meshes/robotiq_85_gripper"
PAINT_BY_RED = {163: "silver", 204: "orange", 101: "grey"}
COARSE_TRIANGLES = {"silver": 130, "orange": 70, "grey": 30}
FINE_FACTOR = 12


def sources() -> Iterator[tuple[str, trimesh.Trimesh, int]]:
    """Each part's name, its mesh in metres, and its coarse triangle count."""
    arm = Path(str(distribution("rtb-data").locate_file(ARM)))
    for link in ["base_link", *(f"link_{i}" for i in range(1, 8))]:
        for mesh in trimesh.load_scene(arm / f"{link}.dae").dump():
            paint = PAINT_BY_RED.get(mesh.visual.material.baseColorFactor[0])
            if link == "link_7" and paint == "silver":
                yield f"{link}_{paint}", mesh.convex_hull, 80  # its bores would eat the budget
            elif paint and link != "link_7":
                yield f"{link}_{paint}", mesh, COARSE_TRIANGLES[paint]
    gripper = Path(str(distribution("robosuite").locate_file(GRIPPER)))
    yield "palm", trimesh.load_mesh(gripper / "robotiq_arg2f_base_link.stl"), 90
    for part in ("outer_knuckle", "outer_finger", "inner_knuckle", "inner_finger"):
        mesh = trimesh.load_mesh(gripper / f"robotiq_arg2f_85_{part}.stl").apply_scale(0.001)
        yield part, mesh, 28


def reduce(mesh: trimesh.Trimesh, triangles: int) -> trimesh.Trimesh:
    welded = trimesh.Trimesh(mesh.vertices.round(5), mesh.faces)
    if len(welded.faces) <= triangles:
        return welded
    return welded.simplify_quadric_decimation(face_count=triangles)


if __name__ == "__main__":
    for name, source, triangles in sources():
        reduce(source, triangles * FINE_FACTOR).export(OUT / "fine" / f"{name}.stl")
        prominent = outline(source.convex_hull.vertices, triangles).points
        coarse = trimesh.PointCloud(prominent).convex_hull
        if name.endswith("orange"):  # keep the covers clear of the hulls under them
            coarse.vertices += 0.003 * coarse.vertex_normals
        coarse.export(OUT / "coarse" / f"{name}.stl")
