"""The MuJoCo model of a cell: only what takes part in contact.

qpos holds the arm's joints, a compliant arm's give, the fingers' reach, their inward travel, and
then the objects.
"""

from itertools import product
from typing import Any

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.control import osc
from grasp_core.gl import mujoco
from grasp_core.robot.gripper import Box, GripperModel
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.robot_model import RobotModel
from grasp_description.parts import links
from grasp_description.robot_meshes import triangles
from grasp_sim.world.fingers import SQUEEZE_M

# The real arm is stiff: so much inertia that no contact deflects it, driven by acceleration.
ARM_INERTIA = 1e5
# The published controller acts on the grip point as a spring and damper on about this mass.
_GIVING_KG = 6.0
_SOLREF, _SOLIMP = (0.02, 1.0), (0.995, 0.999, 0.001, 0.5, 2.0)

# Columns of the sensor data; each pad has a count and a normal that points at what it touches.
FORCE, ON_TABLE, ON_OBJECT, PADS, AXES = 0, 3, 4, slice(5, 13), slice(13, 19)
PAD_PAIRS, OTHER_GEOMS = ("left_pad", "right_pad"), ("left_knuckle", "right_knuckle", "palm")

#: One side of a contact sensor: a kind of object and its name.
Side = tuple[Any, str]
GEOM, BODY = mujoco.mjtObj.mjOBJ_GEOM, mujoco.mjtObj.mjOBJ_BODY
WHOLE_GRIPPER: Side = mujoco.mjtObj.mjOBJ_XBODY, "gripper"
_WHOLE_ROBOT: Side = mujoco.mjtObj.mjOBJ_XBODY, "link_1"
_ANYTHING: Side = mujoco.mjtObj.mjOBJ_UNKNOWN, ""
_COUNT, _FORCE, _NORMAL = 1 << 0, 1 << 1, 1 << 5  # a contact sensor's data
_FIRST, _STRONGEST, _SUM = 0, 2, 3  # which contact it reports
_SLIDE = mujoco.mjtJoint.mjJNT_SLIDE


def cube_spec(cell: Cell, compliant: bool) -> Any:
    """The cube is larger than randomisation ever makes it, so that its bounds hold."""
    spec = robot_spec(cell, compliant)
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
    spec.memory = 256 << 10
    cube = spec.worldbody.add_body(name="cube")
    cube.add_freejoint()
    cube.add_geom(name="cube", size=[0.55 * cell.object.size_m] * 3)
    for geom in ("table", *PAD_PAIRS, *OTHER_GEOMS, *[*link_surfaces(cell.robot)][-2:]):
        spec.add_pair(name=geom, geomname1=geom, geomname2="cube")
    add_gripper_sensors(spec, GEOM, (GEOM, "cube"))
    return spec


def robot_spec(cell: Cell, compliant: bool, tiled: bool = False) -> Any:
    """An `MjSpec` of the table and the robot.

    A mesh makes one contact with a geom, so `tiled` pads are bodies of four geoms.

    Objects rest on a plane, which is cheap; the robot meets a slab of the table's true size.
    """
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.jacobian = CYCLE_S, mujoco.mjtJacobian.mjJAC_DENSE
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    geom, pair = spec.default.geom, spec.default.pair
    for stiff in (geom, pair, spec.default.equality):
        stiff.solref, stiff.solimp = _SOLREF, _SOLIMP
    geom.type, geom.contype, geom.conaffinity, geom.density = mujoco.mjtGeom.mjGEOM_BOX, 0, 0, 10
    pair.friction = 0.5, 0.5, 0.005, 0.0001, 0.0001

    (x0, y0), (x1, y1), top_m = cell.table.min_m, cell.table.max_m, cell.floor_height_m
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(name="table", type=plane, size=(0, 0, 1), pos=(0, 0, top_m))
    spec.worldbody.add_geom(
        name="slab",
        size=((x1 - x0) / 2, (y1 - y0) / 2, 0.1),
        pos=((x0 + x1) / 2, (y0 + y1) / 2, top_m - 0.1),
    )
    gripper = _add_arm(spec, cell.robot).add_body(name="gripper", **_placed(cell.robot.mount))
    gripper.add_site(name="wrist")
    if compliant:
        stiffness, damping = _GIVING_KG * osc.STIFFNESS, _GIVING_KG * osc.DAMPING
        gripper.add_joint(type=_SLIDE, armature=_GIVING_KG, stiffness=stiffness, damping=damping)
    _add_fingers(spec, gripper, cell.robot.gripper, tiled)
    for geom in (*PAD_PAIRS, *OTHER_GEOMS, *_add_link_boxes(spec, cell.robot)):
        spec.add_pair(geomname1="slab", geomname2=geom)
    return spec


def add_gripper_sensors(spec: Any, pad_kind: Any, objects: Side = _ANYTHING) -> None:
    """The columns that this module names. With many objects each has its strongest contact."""
    sensors, wrist = mujoco.mjtSensor, {"objtype": mujoco.mjtObj.mjOBJ_SITE, "objname": "wrist"}
    which = _STRONGEST if objects == _ANYTHING else _FIRST
    add_contact_sensor(spec, _WHOLE_ROBOT, _ANYTHING, _FORCE, _SUM)
    add_contact_sensor(spec, _WHOLE_ROBOT, (GEOM, "slab"))
    add_contact_sensor(spec, WHOLE_GRIPPER, objects, which=which)
    for pad in PAD_PAIRS:
        add_contact_sensor(spec, (pad_kind, pad), objects, _COUNT | _NORMAL, which)
    spec.add_sensor(type=sensors.mjSENS_FRAMEYAXIS, **wrist)
    spec.add_sensor(type=sensors.mjSENS_FRAMEZAXIS, **wrist)


def add_contact_sensor(
    spec: Any, one: Side, other: Side, data: int = _COUNT, which: int = _FIRST
) -> None:
    sides = {"objtype": one[0], "objname": one[1], "reftype": other[0], "refname": other[1]}
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=(data, which, 1), **sides)


def _placed(pose: Floats) -> dict[str, Floats]:
    mujoco.mju_mat2Quat(turn := np.empty(4), pose[:3, :3].flatten())
    return {"pos": pose[:3, 3], "quat": turn}


def _add_arm(spec: Any, robot: RobotModel) -> Any:
    """Returns its last body."""
    body = spec.worldbody
    for number, (link, joint) in enumerate(zip(robot.arm.links[1:], robot.arm.joints, strict=True)):
        body = add_massive_body(body, 0.01, 1.0, name=f"link_{number + 1}", **_placed(link.origin))
        body.add_joint(name=f"arm_{number}", axis=joint.axis, armature=ARM_INERTIA)
        motor = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target=f"arm_{number}")
        motor.gear[0] = ARM_INERTIA
    return body


def link_surfaces(robot: RobotModel) -> dict[str, Floats]:
    """By its body's name, the corners of each moving link of the arm that has a shape, (n, 3)."""
    return {
        f"link_{number}": np.vstack([triangles(each, "coarse") for each in link.shapes]).reshape(
            -1, 3
        )
        for number, link in enumerate(links(robot)[: robot.joint_count + 1])
        if number and link.shapes
    }


def _add_link_boxes(spec: Any, robot: RobotModel) -> list[str]:
    """Geoms named as their bodies. Against the table a box is as safe as a hull, and cheaper."""
    for name, corners in (surfaces := link_surfaces(robot)).items():
        low, high = corners.min(axis=0), corners.max(axis=0)
        spec.body(name).add_geom(name=name, size=(high - low) / 2, pos=(low + high) / 2)
    return list(surfaces)


def add_massive_body(parent: Any, mass_kg: float, inertia_kg_m2: float, **options: Any) -> Any:
    """A body whose mass is at its origin, whatever geoms it gets."""
    inertial = {"mass": mass_kg, "inertia": [inertia_kg_m2] * 3, "ipos": (0, 0, 0)}
    return parent.add_body(explicitinertial=True, **inertial, **options)


def _add_fingers(spec: Any, palm: Any, gripper: GripperModel, tiled: bool) -> None:
    """Whatever the linkage, its pads slide inward, and along z by a polynomial of that."""
    _add_box(palm, gripper.file.palm, 1, "palm")
    carriage = add_massive_body(palm, 0.001, 1e-6)
    carriage.add_joint(name="reach", type=_SLIDE, armature=2)
    half_stroke_m, drive = gripper.stroke_m / 2, spec.add_tendon(name="drive")
    for side, sign in (("left", 1), ("right", -1)):
        finger, travel_m = carriage.add_body(), (-0.001, half_stroke_m)
        finger.add_joint(
            name=side, type=_SLIDE, axis=(0, -sign, 0), range=travel_m, armature=1, damping=120
        )
        drive.wrap_joint(side, 0.5)
        _add_box(finger, gripper.pad, sign, f"{side}_pad")
        _add_box(finger, gripper.file.knuckle, sign, f"{side}_knuckle")
        if tiled:
            pad = finger.add_body(name=f"{side}_pad")
            for tile in _tiles(gripper.pad):
                _add_box(pad, tile, sign)

    inward_m = np.linspace(0, half_stroke_m, 32)
    reach_m = gripper.reach_m(gripper.stroke_m - 2 * inward_m)
    arc = np.polynomial.polynomial.polyfit(inward_m, reach_m, 4)
    for joint, polynomial in (("right", np.eye(5)[1]), ("reach", arc)):
        tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint, name2="left")
        tie.data[:5] = polynomial
    both_n = 2 * gripper.file.force_n
    motor = spec.add_actuator(
        trntype=mujoco.mjtTrn.mjTRN_TENDON, target="drive", forcerange=(-both_n, both_n)
    )
    motor.set_to_position(kp=both_n / (SQUEEZE_M / 2))


def _add_box(body: Any, box: Box, y_sign: int, name: str = "") -> None:
    body.add_geom(name=name, size=box.half_size_m, pos=box.centre_m * (1, y_sign, 1))


def _tiles(pad: Box) -> list[Box]:
    """Two by two, of which those at the tip are half as long as the others."""
    (x0, y0, z0), (x1, y1, z1) = pad.min_m, pad.max_m
    seam = z1 - (z1 - z0) / 3
    spans = product(((x0, 0), (0, x1)), ((seam, z1), (z0, seam)))
    return [Box(min_m=(xs[0], y0, zs[0]), max_m=(xs[1], y1, zs[1])) for xs, zs in spans]
