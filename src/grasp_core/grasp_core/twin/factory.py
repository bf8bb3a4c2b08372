"""Which supervisor runs a policy."""

from collections.abc import Callable

from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.policy_card import PolicyCard
from grasp_core.robot.robot_model import RobotModel
from grasp_core.twin.checked_motions import CheckedMotions
from grasp_core.twin.pick_motions import PickMotions
from grasp_core.twin.pick_supervisor import PickSupervisor
from grasp_core.twin.policy_motions import PolicyMotions
from grasp_core.twin.policy_supervisor import PolicySupervisor
from grasp_core.twin.robot import Robot
from grasp_core.twin.supervisor import Mode
from grasp_core.twin.wrist_motions import WristMotions

AnySupervisor = PickSupervisor | PolicySupervisor


def make_supervisor(
    card: PolicyCard,
    cell: Cell,
    robot: Robot,
    mode: Mode,
    body_of: Callable[[RobotModel], Body],
    speed_scale: float = 1.0,
) -> AnySupervisor:
    """`body_of` takes a moment, so it is called only if there is something to check against."""
    if card.is_picker:
        kind = WristMotions if cell.camera.on_wrist else PickMotions
        motions = kind(cell, speed_scale, robot, body_of(cell.robot))
        return PickSupervisor(robot, motions, mode)
    if card.has_heightmaps:
        checked = CheckedMotions(cell, card.action, speed_scale, robot, body_of(cell.robot))
        return PolicySupervisor(robot, checked, mode)
    body = body_of(cell.robot) if cell.obstacles else None
    timing = card.view.capture_s(cell.camera), speed_scale
    return PolicySupervisor(robot, PolicyMotions(cell, card.action, *timing, robot, body), mode)
