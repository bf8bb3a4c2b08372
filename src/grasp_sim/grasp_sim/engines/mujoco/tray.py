"""The `mujoco` engine with a tray. New objects overwrite placeholder meshes; nothing recompiles."""

from typing import Any

import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import Cell
from grasp_core.gl import mujoco
from grasp_core.tasks.bin import BinSpec
from grasp_description.hulls import CORNERS, PARTS, outline
from grasp_description.tray import divider_half_size_m, tray_walls
from grasp_sim.engines.mujoco.engine import MujocoEngine
from grasp_sim.engines.mujoco.model import (
    BODY,
    ON_OBJECT,
    OTHER_GEOMS,
    PAD_PAIRS,
    WHOLE_GRIPPER,
    add_contact_sensor,
    add_gripper_sensors,
    add_massive_body,
    link_surfaces,
    robot_spec,
)
from grasp_sim.engines.mujoco.rollouts import AnyRollouts, SleepingRollouts
from grasp_sim.tasks.bin.library import library

_GRIPPER, _OBJECT = 1, 2  # collision bits
_PADS_ON_TRAY, _ON_TRAY = slice(-3, -1), -1  # the last columns of the sensor data
_PAD_TWIST_M = 0.005  # torsional friction stands for a pad's area, where there is one contact
_ASLEEP_M_S = 0.001
_TOLERANCE = 1e-11  # an island's counts against its inertia, and the arm's is huge
_STEP_S = 0.0025
_SOLREF = 0.008, 1.0
_IMPRATIO = 15  # with less, a light object creeps out of a grip that friction should hold
_LINK_CORNERS = 32


class MujocoTrayEngine(MujocoEngine):
    """The default `Engine`, for a tray."""

    _ROLLOUTS: type[AnyRollouts] = SleepingRollouts

    def __init__(self, cell: Cell, count: int, threads: int, compliant: bool) -> None:
        super().__init__(cell, count, threads, compliant)
        self._shapes = library(cell).shapes

    def _compile(self, cell: Cell, compliant: bool) -> Any:
        model, count = _tray_spec(cell, compliant).compile(), cell.task.object_count
        bodies = [model.body(name).id for name in PAD_PAIRS]
        self._pads = np.flatnonzero(np.isin(model.geom_bodyid, bodies))
        self._divider, self._bodies = model.geom("divider").id, slice(-count, None)
        self._geoms = slice(-count * PARTS, None)
        self._corners = slice(0, count * PARTS * CORNERS)
        model.geom_contype[[*self._pads, *(model.geom(name).id for name in OTHER_GEOMS)]] = _GRIPPER
        model.geom_conaffinity[model.geom("table").id] = _OBJECT
        model.geom_priority[self._pads], model.geom_condim[self._pads] = 1, 4
        np.bitwise_or.at(model.body_contype, model.geom_bodyid, model.geom_contype)
        np.bitwise_or.at(model.body_conaffinity, model.geom_bodyid, model.geom_conaffinity)
        # Without a graph MuJoCo searches all of a mesh's vertices, whatever they are by then.
        model.mesh_graphadr[: count * PARTS] = -1
        model.geom_quat[self._geoms], model.geom_sameframe[self._geoms] = (1, 0, 0, 0), 0
        model.geom_sameframe[self._divider] = 0
        return model

    def _fit(self, model: Any, drawn: np.void) -> None:
        contents = drawn["contents"]
        shapes, lengths_m = self._shapes[contents["shapes"].astype(int)], contents["lengths_m"]
        corners = (shapes["corners"] * lengths_m[:, None, None, None]).reshape(-1, CORNERS, 3)
        model.geom_pos[self._geoms] = centres = corners.mean(axis=1)
        spare = np.arange(CORNERS) > shapes["faces"].max(axis=(2, 3)).reshape(-1, 1)
        corners -= centres[:, None]
        corners[spare] = 0.0  # a repeated corner would take one of the three contacts with a plane
        model.mesh_vert[self._corners] = corners.reshape(-1, 3)
        model.geom_rbound[self._geoms] = np.linalg.norm(corners, axis=2).max(axis=1).clip(1e-4)
        model.geom_size[self._geoms] = half = np.abs(corners).max(axis=1).clip(1e-4)
        model.geom_aabb[self._geoms] = np.hstack([0 * half, half])
        used = (np.arange(PARTS) < shapes["parts"][:, None]).ravel()
        # Warp cannot switch a world's geom off, so an unused one hides in its object's first part.
        model.geom_pos[self._geoms][~used] = centres[::PARTS].repeat(PARTS, axis=0)[~used]
        model.geom_contype[self._geoms] = _OBJECT * used
        model.geom_conaffinity[self._geoms] = (_GRIPPER | _OBJECT) * used
        model.body_mass[self._bodies] = masses_kg = drawn["masses_kg"]
        inertias = shapes["inertia"] * (masses_kg * lengths_m**2)[:, None]
        model.body_inertia[self._bodies] = inertias
        model.geom_friction[:, 0] = drawn["table_friction"]
        model.geom_friction[self._pads, :2] = drawn["pad_friction"] * np.array([1, _PAD_TWIST_M])
        x, y, yaw = contents["divider"]
        model.geom_pos[self._divider, :2] = x, y
        model.geom_quat[self._divider] = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)

    def _contacts(self, sensors: Floats) -> tuple[Bools, Bools]:
        sensors[:, ON_OBJECT] -= sensors[:, _ON_TRAY]
        touches, on_tray = super()._contacts(sensors)[0], sensors[:, _PADS_ON_TRAY] > 0
        touches[:, :2] &= ~on_tray
        return touches, on_tray.any(axis=1)


def _tray_spec(cell: Cell, compliant: bool) -> Any:
    spec, solid = robot_spec(cell, compliant, tiled=True), _GRIPPER | _OBJECT
    option, count = spec.option, cell.task.object_count
    option.timestep, spec.memory = _STEP_S, (4 + count) << 20
    option.jacobian = mujoco.mjtJacobian.mjJAC_AUTO
    option.sleep_tolerance, option.tolerance = _ASLEEP_M_S, _TOLERANCE
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _IMPRATIO
    option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)

    ball = np.random.default_rng(0).normal(size=(CORNERS, 3))
    ball *= 0.05 / np.linalg.norm(ball, axis=1, keepdims=True)
    meshes = [
        spec.add_mesh(name=f"m{number}", uservert=corners.ravel()).name
        for number, corners in enumerate([*[ball] * (count * PARTS), *tray_walls(cell)])
    ]
    convex = {"type": mujoco.mjtGeom.mjGEOM_MESH, "conaffinity": solid}
    tray, half_m = spec.worldbody.add_body(name="tray"), divider_half_size_m(cell)
    for wall in meshes[count * PARTS :]:
        tray.add_geom(meshname=wall, **convex)
    # With no divider its geom lies under the floor, where no object can catch on it.
    place_m = (
        0,
        0,
        cell.floor_height_m + (half_m[2] if BinSpec(cell).tray.divider_height_m else -0.1),
    )
    tray.add_geom(name="divider", size=half_m, pos=place_m, conaffinity=solid)
    for first in range(0, count * PARTS, PARTS):
        body = add_massive_body(spec.worldbody, 1.0, 1.0, pos=(0, first, 3))
        body.add_freejoint()
        for part in meshes[first : first + PARTS]:
            body.add_geom(meshname=part, contype=_OBJECT, **convex)

    for name, corners in link_surfaces(cell.robot).items():
        spec.add_mesh(name=name, uservert=outline(corners, 2 * _LINK_CORNERS).points.ravel())
        spec.body(name).add_geom(type=convex["type"], meshname=name, contype=_GRIPPER)
    for geom in spec.geoms:
        geom.solref = _SOLREF

    add_gripper_sensors(spec, BODY)
    for side in (*((BODY, pad) for pad in PAD_PAIRS), WHOLE_GRIPPER):
        add_contact_sensor(spec, side, (BODY, "tray"))
    return spec
