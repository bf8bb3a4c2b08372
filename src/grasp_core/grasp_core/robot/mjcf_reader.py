"""Reads the links of an MJCF file. MuJoCo resolves its includes, defaults, units and frames."""

from pathlib import Path
from typing import Any

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.gl import mujoco
from grasp_core.robot.links import Joint, Link, Links, Shape, Vector

_FIRST_HIDDEN_GROUP = 3
_KINDS = mujoco.mjtGeom


def read_mjcf(path: Path, content: bytes, most_bodies: int) -> Links:
    """The file's bodies, with `world` as the root. No mesh or texture file is opened."""
    if b"\0" in content:
        raise GraspError("MuJoCo cannot read UTF-16; save it as UTF-8")
    try:
        as_xml = f"{path.absolute()}.xml"  # MuJoCo chooses its parser by the suffix
        spec = mujoco.MjSpec.from_file(as_xml, include={as_xml: content})
        if len(spec.bodies) - 1 > most_bodies:
            raise GraspError(f"with its includes it is over the limit of {most_bodies} links")
        meshes = _take_out_files(spec, path.parent)
        spec.compiler.boundmass = spec.compiler.boundinertia = 1e-6
        spec.compiler.fusestatic = spec.compiler.discardvisual = False
        model = spec.compile()
    except ValueError as error:
        raise GraspError(f"MuJoCo refuses it: {' '.join(str(error).split())}") from None
    data = mujoco.MjData(model)
    data.qpos = 0.0
    mujoco.mj_kinematics(model, data)

    links: dict[str, Link] = {}
    frames, names = [], [model.body(body).name or f"body_{body}" for body in range(model.nbody)]
    for body, name in enumerate(names):
        joint, parent = _joint(model, body), model.body_parentid[body]
        origin_m = data.xanchor[model.body_jntadr[body]] if joint else data.xpos[body]
        frames.append(_pose(data.xmat[body], origin_m))
        from_world = np.linalg.inv(frames[body])
        shapes = [
            _shape(
                model, geom, from_world @ _pose(data.geom_xmat[geom], data.geom_xpos[geom]), meshes
            )
            for geom in _shown_geoms(model, body)
        ]
        origin = np.linalg.inv(frames[parent]) @ frames[body]
        mass_kg = float(model.body_mass[body])
        links[name] = Link(name, names[parent] if body else "", origin, joint, mass_kg, (*shapes,))
    return links


def _take_out_files(spec: Any, folder: Path) -> dict[str, tuple[Path, Vector]]:
    """Put a small ball in each mesh's place, and return those geoms' files and scales by name."""
    files, folder = {}, folder / spec.meshdir.replace("\\", "/")
    for mesh in spec.meshes:
        if mesh.file:
            file = Path(mesh.file.replace("\\", "/"))
            path = folder / (file.name if spec.strippath else file)
            files[mesh.name or file.stem] = path, (*mesh.scale,)
    meshes = {}
    for number, geom in enumerate(spec.geoms):
        if geom.type == _KINDS.mjGEOM_MESH:
            geom.name = geom.name or f"mesh geom {number}"
            if geom.meshname in files:
                meshes[geom.name] = files[geom.meshname]
            geom.type, geom.meshname, geom.size = _KINDS.mjGEOM_SPHERE, "", (0.01, 0, 0)
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for asset in (*spec.meshes, *spec.textures):
        spec.delete(asset)
    return meshes


def _pose(matrix: Floats, position_m: Floats) -> Floats:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = matrix.reshape(3, 3), position_m
    return pose


def _joint(model: Any, body: int) -> Joint | None:
    if not model.body_jntnum[body]:
        return None
    joint, kinds = model.joint(model.body_jntadr[body]), mujoco.mjtJoint
    slides = joint.type[0] == kinds.mjJNT_SLIDE
    if model.body_jntnum[body] > 1 or not (slides or joint.type[0] == kinds.mjJNT_HINGE):
        raise GraspError(f"body '{model.body(body).name}' may have one hinge or slide joint only")
    low, high = joint.range if joint.limited else (-2 * np.pi, 2 * np.pi)
    name, effort = joint.name or f"joint_{joint.id}", _effort(model, joint.id)
    return Joint(name, bool(slides), joint.axis.copy(), float(low), float(high), effort)


def _effort(model: Any, joint: int) -> float:
    """The force limit of the joint's actuator, or a plain motor's control limit, or 0."""
    on_a_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    for actuator in np.flatnonzero(on_a_joint & (model.actuator_trnid[:, 0] == joint)):
        gear = abs(model.actuator_gear[actuator, 0])
        if model.actuator_forcelimited[actuator]:
            return float(gear * model.actuator_forcerange[actuator, 1])
        if model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE:
            return float(gear * model.actuator_ctrlrange[actuator, 1])
    return 0.0


def _shown_geoms(model: Any, body: int) -> list[int]:
    """A body's geoms that are only for the eye, if it has any; else all its solid ones."""
    solid = (model.geom_bodyid == body) & (model.geom_type >= int(_KINDS.mjGEOM_SPHERE))
    visual = (model.geom_contype | model.geom_conaffinity) == 0
    visual &= model.geom_group < _FIRST_HIDDEN_GROUP
    return np.flatnonzero(solid & visual if (solid & visual).any() else solid).tolist()  # type: ignore[no-any-return]


def _shape(model: Any, geom: int, pose: Floats, meshes: dict[str, tuple[Path, Vector]]) -> Shape:
    material, kind = model.geom_matid[geom], model.geom_type[geom]
    rgba = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
    red, green, blue = rgba[:3].astype(float).round(3).tolist()
    colour, (x, y, z) = (red, green, blue), (2 * model.geom_size[geom]).tolist()
    if mesh := meshes.get(model.geom(geom).name):
        return Shape(mesh[0], pose, mesh[1], colour)
    if kind == _KINDS.mjGEOM_BOX:
        return Shape("box", pose, (x, y, z), colour)
    if kind == _KINDS.mjGEOM_CYLINDER:
        return Shape("cylinder", pose, (x, x, y), colour)
    if kind == _KINDS.mjGEOM_CAPSULE:
        return Shape("cylinder", pose, (x, x, x + y), colour)
    return Shape(
        "sphere", pose, (x, y, z) if kind == _KINDS.mjGEOM_ELLIPSOID else (x, x, x), colour
    )
