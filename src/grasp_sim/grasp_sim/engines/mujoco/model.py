"""The MuJoCo model of a cell: only what takes part in contact."""

import numpy as np

from grasp_core.cell import Cell
from grasp_core.control import osc
from grasp_core.robot import iiwa, robotiq
from grasp_sim.world.fingers import SQUEEZE_M

# The real arm is stiff: so much inertia that no contact deflects it, driven by acceleration.
ARM_INERTIA = 1e5
_FINGER_STIFFNESS = robotiq.MIN_FORCE_N / (SQUEEZE_M / 2)
_STIFF = 'solref="0.02 1" solimp="0.995 0.999 0.001"'

# The published controller acts on the grip point as a spring and damper on about this mass.
_GIVING_KG = 6.0

# qpos holds the arm, a compliant arm's give, the fingers' reach, their inward travel, the objects.
GIVE = 7
# Columns of the sensor data; each pad has a count and a normal that points at what it touches.
FORCE, ON_TABLE, ON_OBJECT, PADS, AXES = 0, 3, 4, slice(5, 13), slice(13, 19)
PAD_PAIRS, OTHER_GEOMS = ("left_pad", "right_pad"), ("left_linkage", "right_linkage", "palm")


def cube_xml(cell: Cell, compliant: bool) -> str:
    """The cube is larger than randomisation ever makes it, so that its bounds hold."""
    pairs = "".join(
        f'<pair name="{geom}" geom1="{geom}" geom2="cube"/>'
        for geom in ("table", *PAD_PAIRS, *OTHER_GEOMS)
    )
    half = cell.object.size_m * 0.55
    cube = f"""
  <option><flag island="disable"/></option>
  <size memory="256K"/>
  <worldbody>
    <body name="cube"><freejoint/><geom name="cube" size="{half} {half} {half}"/></body>
  </worldbody>
  <contact>{pairs}</contact>"""
    return model_xml(cell, compliant, cube, 'geom2="cube"')


def model_xml(cell: Cell, compliant: bool, objects: str, sensed: str, tiled: bool = False) -> str:
    """MJCF that ends in `objects`; `sensed` narrows what the gripper's contact sensors count.

    A mesh makes one contact with a geom, so `tiled` pads are bodies of four geoms.

    Objects rest on a plane, which is cheap; the fingers meet a slab of the table's true size.
    """
    travel = np.linspace(0, robotiq.STROKE_M / 2, 32)
    reach = [robotiq.linkage(robotiq.STROKE_M - 2 * inward)[1] for inward in travel]
    arc = " ".join(map(str, np.polynomial.polynomial.polyfit(travel, reach, 4)))
    links = "".join(
        f'<body pos="0 0 {height}"><inertial pos="0 0 0" mass="0.01" diaginertia="1 1 1"/>'
        f'<joint name="{name}" axis="{x} {y} {z}" armature="{ARM_INERTIA}"/>'
        for name, height, (x, y, z) in zip(
            iiwa.JOINT_NAMES, iiwa.JOINT_HEIGHT_M, iiwa.JOINT_AXES, strict=True
        )
    )
    motors = "".join(f'<motor joint="{name}" gear="{ARM_INERTIA}"/>' for name in iiwa.JOINT_NAMES)
    (x0, y0), (x1, y1) = cell.table.min_m, cell.table.max_m
    give = (
        f'<joint type="slide" axis="0 0 1" armature="{_GIVING_KG}" '
        f'stiffness="{_GIVING_KG * osc.STIFFNESS}" damping="{_GIVING_KG * osc.DAMPING}"/>'
    )
    pad = "body1" if tiled else "geom1"
    return f"""
<mujoco>
  <option timestep="{iiwa.CABINET_CYCLE_S}" jacobian="dense">
    <flag midphase="disable"/>
  </option>
  <default>
    <geom type="box" contype="0" conaffinity="0" density="10" {_STIFF}/>
    <pair {_STIFF} friction="0.5 0.5 0.005 0.0001 0.0001"/>
    <equality {_STIFF}/>
  </default>
  <worldbody>
    <geom name="table" type="plane" size="0 0 1" pos="0 0 {cell.floor_height_m}"/>
    <geom name="slab" size="{(x1 - x0) / 2} {(y1 - y0) / 2} 0.1"
          pos="{(x0 + x1) / 2} {(y0 + y1) / 2} {cell.floor_height_m - 0.1}"/>
    {links}
    <body name="gripper" pos="0 0 {cell.tool.frame(0.0)[2, 3]}" euler="0 0 {cell.tool.yaw_deg}">
      <site name="wrist"/>{give if compliant else ""}
      <geom name="palm" size="0.0375 0.042 0.045" pos="0 0 0.045"/>
      <body>
        <inertial pos="0 0 0" mass="0.001" diaginertia="1e-6 1e-6 1e-6"/>
        <joint name="reach" type="slide" axis="0 0 1" armature="2"/>
        {_finger("left", 1, tiled)}{_finger("right", -1, tiled)}
      </body>
    </body>
    {"</body>" * 7}
  </worldbody>
  <contact>
    <pair geom1="slab" geom2="left_pad"/><pair geom1="slab" geom2="right_pad"/>
  </contact>
  <equality>
    <joint joint1="right" joint2="left"/>
    <joint joint1="reach" joint2="left" polycoef="{arc}"/>
  </equality>
  <tendon>
    <fixed name="drive"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed>
  </tendon>
  <actuator>
    {motors}
    <position tendon="drive" kp="{2 * _FINGER_STIFFNESS}"
              forcerange="{-2 * robotiq.MIN_FORCE_N} {2 * robotiq.MIN_FORCE_N}"/>
  </actuator>
  <sensor>
    <force site="wrist"/>
    <contact subtree1="gripper" geom2="slab"/>
    <contact subtree1="gripper" {sensed}/>
    <contact {pad}="left_pad" {sensed} data="found normal"/>
    <contact {pad}="right_pad" {sensed} data="found normal"/>
    <frameyaxis objtype="site" objname="wrist"/>
    <framezaxis objtype="site" objname="wrist"/>
  </sensor>{objects}
</mujoco>"""


def _finger(side: str, sign: int, tiled: bool) -> str:
    width, thickness, length = np.array(robotiq.PAD_M) / 2
    face, tip = robotiq.STROKE_M / 2, robotiq.OPEN_TIP_M
    tiles = "".join(
        f'<geom size="{width / 2} {thickness} {half}" pos="{x} {sign * (face + thickness)} {z}"/>'
        for x in (-width / 2, width / 2)
        for half, z in ((length / 3, tip - length / 3), (2 * length / 3, tip - 4 * length / 3))
    )
    return f"""
        <body>
          <joint name="{side}" type="slide" axis="0 {-sign} 0" range="-0.001 {face}"
                 armature="1" damping="120"/>
          <geom name="{side}_pad" size="{width} {thickness} {length}"
                pos="0 {sign * (face + thickness)} {tip - length}"/>
          <geom name="{side}_linkage" size="0.0135 0.014 0.012"
                pos="0 {sign * (face + 0.017)} {tip - 2 * length - 0.012}"/>
          {f'<body name="{side}_pad">{tiles}</body>' if tiled else ""}
        </body>"""
