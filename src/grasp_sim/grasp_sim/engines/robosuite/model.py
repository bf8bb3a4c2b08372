"""The cell as a robosuite environment, whose world frame is the robot's base frame."""

import logging
from typing import Any, Literal
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core import gl
from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.control import osc
from grasp_core.errors import GraspError
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import link_frames
from grasp_core.tasks.published import published_success
from grasp_description.parts import parts
from grasp_description.robot_meshes import triangles
from grasp_description.table import table_top
from grasp_sim.engines.subprocess_engine import Coordinates

if gl.headless_backend() == "disable":
    raise GraspError("robosuite needs a GL library; install libosmesa6")
logging.disable(logging.WARNING)  # it warns of optional packages as it is imported

from robosuite.environments.manipulation.lift import Lift
from robosuite.environments.manipulation.manipulation_env import ManipulationEnv
from robosuite.models.arenas import TableArena
from robosuite.models.grippers import Robotiq85Gripper, register_gripper
from robosuite.models.objects import BoxObject
from robosuite.models.robots import IIWA
from robosuite.models.tasks import ManipulationTask
from robosuite.robots import register_robot_class
from robosuite.utils.mjcf_utils import array_to_string as words
from robosuite.utils.mjcf_utils import string_to_array as numbers
from robosuite.utils.placement_samplers import UniformRandomSampler

logging.disable(logging.NOTSET)
logging.getLogger("robosuite_logs").setLevel(logging.ERROR)

Controller = Literal["OSC_POSE", "JOINT_POSITION"]
#: Of the joint controller, which stands for the stiff cabinet; in rad/s.
JOINT_BANDWIDTH = 100.0
KNUCKLE_RAD = 0.9  # the drive's range, with room to squeeze when closed
GRIPPER = "gripper0_right_"
_ROBOT = "robot0_"
# Each finger joint's angle for one of the knuckle, in the order of qpos.
FINGER_SIGNS = np.array([1.0, -1, 1, 1, -1, 1])


@register_robot_class("FixedBaseRobot")
class Iiwa14(IIWA):  # type: ignore[misc]
    """robosuite's iiwa 7 with the iiwa 14's lengths; masses and torques stay, as published."""

    default_base = "NullMount"

    def __init__(self, idn: int = 0) -> None:
        super().__init__(idn)
        for link in ("link_2", "link_4"):
            body = _find(self.worldbody, "body", _ROBOT + link)
            body.set("pos", words(np.add(numbers(body.get("pos")), (0, 0, 0.02))))
        # OSC_POSE takes this site for the base. On link 1, its goals would turn with joint 1.
        site = _find(self.worldbody, "site", _ROBOT + "right_center")
        _find(self.worldbody, "body", _ROBOT + "link_1").remove(site)
        _find(self.worldbody, "body", _ROBOT + "fixed_base_link").append(site)


@register_gripper
class Parallel85(Robotiq85Gripper):  # type: ignore[misc]
    """robosuite's 2F-85 with its loose links tied, so that the pads stay parallel."""

    init_qpos = np.zeros(6)

    def __init__(self, idn: int | str = 0) -> None:
        super().__init__(idn)
        self.tendon.clear()
        for joint, ratio in zip(self.joints[1:], FINGER_SIGNS[1:], strict=True):
            tie = {"joint1": joint, "joint2": self.joints[0], "polycoef": f"0 {ratio} 0 0 0"}
            SubElement(self.equality, "joint", tie, solref="0.004 1", solimp="0.99 0.999 0.001")
        for joint in self.worldbody.iter("joint"):
            joint.attrib |= {"armature": "0.002", "damping": "0.03", "range": "-1 1"}
        for geom in self.worldbody.iter("geom"):
            geom.set("contype", "0")  # the links overlap at their pivots
        for drive in self.actuator:
            drive.attrib |= {"ctrlrange": f"0 {KNUCKLE_RAD}", "kp": "15", "forcerange": "-1.2 1.2"}

    def format_action(self, action: Floats) -> Floats:
        """The action is the knuckles' angle, from -1 (open) to 1."""
        return np.repeat(action, 2)


class CellLift(Lift):  # type: ignore[misc]
    """robosuite's `Lift` in the cell. An action is the controller's, then the knuckles' angle."""

    def __init__(self, cell: Cell, controller: Controller = "OSC_POSE") -> None:
        self.cell, by_pose = cell, controller == "OSC_POSE"
        self.coordinates = Coordinates(cell.robot, FINGER_SIGNS)
        reach = [osc.MOVE_M] * 3 + [osc.TURN_RAD] * 3
        arm: dict[str, Any] = (
            {"kp": osc.STIFFNESS, "output_max": reach, "output_min": np.negative(reach)}
            if by_pose
            else {"kp": JOINT_BANDWIDTH**2, "input_type": "absolute"}
        )
        arm |= {"type": controller, "interpolation": None, "gripper": {"type": "GRIP"}}
        super().__init__(
            robots="Iiwa14",
            gripper_types="Parallel85",
            controller_configs={"type": "BASIC", "body_parts": {"right": arm}},
            control_freq=1 / (cell.control_period_s if by_pose else CYCLE_S),
            reward_shaping=True,
            use_camera_obs=False,
            has_offscreen_renderer=False,
            ignore_done=True,
            hard_reset=False,
        )
        self.reset()
        # `step` would update each of them at every substep, and the engine reads none.
        self._observables.clear()

    def show(self, row: Floats, half_size_m: Floats) -> None:
        """Put everything at rest where a scene has it."""
        self.sim.model.geom_size[self.cube_geoms] = half_size_m
        self.sim.data.qpos[:], self.sim.data.qvel[:] = self.coordinates.positions(row), 0.0
        self.sim.forward()

    def _setup_references(self) -> None:
        super()._setup_references()
        names = self.cube.contact_geoms + self.cube.visual_geoms
        self.cube_geoms = [self.sim.model.geom_name2id(name) for name in names]

    def _check_success(self) -> bool:
        height_m = self.sim.data.body_xpos[self.cube_body_id][2] - self.cell.table.height_m
        return bool(
            published_success(self._check_grasp(self.robots[0].gripper, self.cube), height_m)
        )

    def _load_model(self) -> None:
        ManipulationEnv._load_model(self)
        cell, robot = self.cell, self.robots[0].robot_model
        self.robots[0].init_qpos = cell.home
        robot.set_base_xpos(np.zeros(3))
        _fit_arm(robot.worldbody, robot.asset, cell)
        top = table_top(cell)
        arena = TableArena(
            top.scale, table_offset=(*top.pose[:2, 3], cell.table.height_m), has_legs=False
        )
        for backdrop in [*arena.worldbody.findall("geom"), *arena.worldbody.findall("light")]:
            arena.worldbody.remove(backdrop)
        # Larger than randomisation ever makes it, so that its bounds hold.
        self.cube = BoxObject(
            "cube", size=[0.55 * cell.object.size_m] * 3, friction=[0.01, 0.005, 0.0001]
        )
        self.placement_initializer = UniformRandomSampler(
            "pick_area",
            self.cube,
            ensure_object_boundary_in_range=False,
            reference_pos=(*cell.object.area_centre_m, cell.table.height_m),
        )
        self.model = ManipulationTask(arena, [robot], self.cube)


def _fit_arm(root: Element, assets: Element, cell: Cell) -> None:
    """Give the arm the cell's tool and the iiwa 14's looks. Its links do not collide."""
    pose, frames = np.eye(4), []
    for number, ours in enumerate(link_frames(np.zeros(7), cell.robot.to_gripper)[:-1]):
        body = _find(root, "body", _ROBOT + (f"link_{number}" if number else "fixed_base_link"))
        local = np.eye(4)
        local[:3, 3] = numbers(body.get("pos"))
        local[:3, :3] = Rotation.from_quat(
            numbers(body.get("quat", "1 0 0 0")), scalar_first=True
        ).as_matrix()
        pose = pose @ local
        frames.append((body, np.linalg.inv(pose) @ ours))
        for geom in body.findall("geom"):
            geom.attrib |= {"contype": "0", "conaffinity": "0", "group": "3"}
    for number, part in enumerate(parts(cell.robot)):
        if part.link < len(frames):
            (body, frame), name = frames[part.link], f"part{number}_paint{part.paint}"
            corners = triangles(part.shape, "fine").reshape(-1, 3)
            mesh = {"vertex": words(corners.ravel()), "face": words(np.arange(len(corners)))}
            SubElement(assets, "mesh", mesh, name=name, inertia="shell")
            shown = {"type": "mesh", "contype": "0", "conaffinity": "0", "group": "1"}
            SubElement(body, "geom", shown | _placed(frame), name=name, mesh=name)
    hand = _find(root, "body", _ROBOT + "right_hand")
    hand.attrib |= _placed(frames[-1][1] @ cell.robot.mount)
    _find(root, "body", GRIPPER + "eef").set("pos", f"0 0 {cell.tool.grip_point_m}")


def _placed(pose: Floats) -> dict[str, str]:
    turn = Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)
    return {"pos": words(pose[:3, 3]), "quat": words(turn)}


def _find(root: Element, tag: str, name: str) -> Element:
    return next(element for element in root.iter(tag) if element.get("name") == name)
