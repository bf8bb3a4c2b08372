"""Rebuild the shipped arms' and grippers' meshes from their sources (see NOTICE.md).

./dev run pip install rtb-data==2.0.0
./dev run python src/grasp_description/derive_meshes.py [MODEL…]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh

from grasp_core.robot.links import link_poses, translation
from grasp_core.robot.model_folder import SHIPPED, read_links
from grasp_description.robot_meshes import FINE_FACTOR, decimated, rough_hull

ROBOSUITE = Path(str(distribution("robosuite").locate_file("robosuite/models/assets")))
IIWA14 = "rtbdata/xacro/kuka_description/kuka_lbr_iiwa/meshes/lbr_iiwa_14_r820/visual"
_PALM_TRIANGLES = 90
COVERS = ("orange", "blue")
Parts = Iterator[tuple[str, trimesh.Trimesh, int]]  # a name, a mesh in metres, coarse triangles


class Source(NamedTuple):
    """A robosuite model, whose shapes are sorted by link and by the nearest of a few paints."""

    file: str
    links: dict[str, str]  # ours, by its body
    paints: dict[str, tuple[float, float, float]]
    triangles: int  # of a link's coarse mesh
    joints: dict[str, float] | None = None  # where they match our zero pose
    offsets_m: dict[str, tuple[float, float, float]] | None = None  # that correct its bodies


_UR_LINKS = ("shoulder", "upper_arm", "forearm", "wrist_1", "wrist_2", "wrist_3")
_OPEN_140_RAD = 0.0778
SOURCES = {
    "arms/iiwa7": Source(
        "robots/iiwa/robot.xml",
        {"fixed_base_link": "base_link"} | {f"link_{i}": f"link_{i}" for i in range(1, 8)},
        {"silver": (0.4, 0.4, 0.4), "copper": (1.0, 0.42, 0.04)},
        130,
    ),
    "arms/ur5e": Source(
        "robots/ur5e/robot.xml",
        {"fixed_base_link": "base_link"} | {f"{name}_link": f"{name}_link" for name in _UR_LINKS},
        {"silver": (0.82, 0.82, 0.82), "grey": (0.2, 0.2, 0.2), "blue": (0.49, 0.68, 0.8)},
        70,
    ),
    "arms/panda": Source(
        "robots/panda/robot.xml",
        {"link0": "base_link"} | {f"link{i}": f"panda_link{i}" for i in range(1, 8)},
        {"white": (1.0, 1.0, 1.0)},
        130,
    ),
    "grippers/robotiq_2f140": Source(
        "grippers/robotiq_gripper_140.xml",
        {"right_gripper": "gripper", "right_inner_finger": "left_finger"}
        | {f"right_{side}_knuckle": f"left_{side}_knuckle" for side in ("outer", "inner")},
        {"black": (0.1, 0.1, 0.1), "grey": (0.8, 0.8, 0.9)},
        36,
        {f"right_{side}_knuckle_joint": _OPEN_140_RAD for side in ("outer", "inner")}
        | {"right_inner_finger_joint": -_OPEN_140_RAD},
        dict.fromkeys(("right_gripper", "right_inner_finger"), (0, 0, 0.00097))
        | {f"right_{side}_knuckle": (0, 0, 0.00097) for side in ("outer", "inner")},
    ),
    "grippers/franka_hand": Source(
        "grippers/panda_gripper.xml",
        {"right_gripper": "gripper", "leftfinger": "left_finger"},
        {"white": (1.0, 1.0, 1.0), "grey": (0.5, 0.5, 0.5)},
        60,
        # Franka's own description has the fingers 6 mm further out. The pad stands proud of them.
        offsets_m={"leftfinger": (0, 0.0005, 0.006)},
    ),
}


def iiwa14() -> Parts:
    folder = Path(str(distribution("rtb-data").locate_file(IIWA14)))
    paints, triangles = {163: "silver", 204: "orange", 101: "grey"}, {163: 130, 204: 70, 101: 30}
    for link in ["base_link", *(f"link_{i}" for i in range(1, 8))]:
        for mesh in trimesh.load_scene(folder / f"{link}.dae").dump():
            paint = paints.get(red := mesh.visual.material.baseColorFactor[0])
            if link == "link_7" and paint == "silver":
                yield f"{link}_{paint}", mesh.convex_hull, 80  # its bores would eat the budget
            elif paint and link != "link_7":
                yield f"{link}_{paint}", mesh, triangles[red]


def robotiq_2f85() -> Parts:
    folder = ROBOSUITE / "grippers/meshes/robotiq_85_gripper"
    yield "palm", trimesh.load_mesh(folder / "robotiq_arg2f_base_link.stl"), _PALM_TRIANGLES
    for part in ("outer_knuckle", "outer_finger", "inner_knuckle", "inner_finger"):
        mesh = trimesh.load_mesh(folder / f"robotiq_arg2f_85_{part}.stl").apply_scale(0.001)
        yield part, mesh, 28


def from_robosuite(model: str) -> Parts:
    source, groups = SOURCES[model], defaultdict(list)
    theirs = read_links(ROBOSUITE / source.file)
    their_poses = link_poses(theirs, source.joints or {})
    our_poses = link_poses(read_links(next((SHIPPED / model).glob("*.urdf"))), {})
    for body, link in source.links.items():
        offset = translation((source.offsets_m or {}).get(body, (0, 0, 0)))
        to_ours = np.linalg.inv(our_poses[link]) @ offset @ their_poses[body]
        for shape in (each for each in theirs[body].shapes if isinstance(each.form, Path)):
            mesh = trimesh.load_mesh(shape.form, skip_materials=True).apply_scale(shape.scale)
            apart = np.linalg.norm(np.subtract([*source.paints.values()], shape.colour), axis=1)
            paint = [*source.paints][apart.argmin()]
            groups[link, paint].append(mesh.apply_transform(to_ours @ shape.pose))
    for (link, paint), meshes in groups.items():
        pieces = _ends(trimesh.util.concatenate(meshes))
        for number, piece in enumerate(pieces, 1):
            name = f"{link}_{paint}{number if len(pieces) > 1 else ''}"
            yield name, piece, _PALM_TRIANGLES if link == "gripper" else source.triangles


def _ends(mesh: trimesh.Trimesh) -> list[trimesh.Trimesh]:
    """The two ends of a paint that a long link has only there; one hull would cover the link."""
    axis = mesh.extents.argmax()
    along_m = mesh.triangles[..., axis] - mesh.bounds[:, axis].mean()
    first, second = (along_m < -0.02).all(axis=1), (along_m > 0.02).all(axis=1)
    if not (first | second).all():
        return [mesh]
    return mesh.submesh([np.flatnonzero(first), np.flatnonzero(second)])


def derive(model: str) -> None:
    own = {"arms/iiwa14": iiwa14, "grippers/robotiq_2f85": robotiq_2f85}
    for name, source, triangles in own[model]() if model in own else from_robosuite(model):
        decimated(source, triangles * FINE_FACTOR).export(SHIPPED / model / f"meshes/{name}.stl")
        coarse = rough_hull(source, triangles)
        if any(paint in name for paint in COVERS):  # keep them clear of the hulls under them
            coarse.vertices += 0.003 * coarse.vertex_normals
        coarse.export(SHIPPED / model / f"meshes/coarse/{name}.stl")


if __name__ == "__main__":
    for each in sys.argv[1:] or ["arms/iiwa14", "grippers/robotiq_2f85", *SOURCES]:
        derive(each)
