"""How far the published OSC_POSE controller takes the grip point in one control period.

It covers about a third of the way to its goal and keeps its speed into the next period. Because it
treats position and orientation apart, a push also tips the tool, by an amount that depends on how
the arm's mass is spread. The figures are those of robosuite's iiwa.
"""

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.robot.kinematics import (
    Chain,
    difference,
    displace,
    link_frames,
    point_jacobian,
    tool_pose,
)
from grasp_core.robot.matrices import compose, inverse

STIFFNESS = 150.0  # 1/s², critically damped
DAMPING = 2 * STIFFNESS**0.5
MOVE_M, TURN_RAD = 0.05, 0.5  # the goal of a full action
LOWEST_GOAL_M = 0.015  # of the grip point over the table

_STEP_S, _STEPS_A_LINEARISATION = 0.002, 10
_FASTEST_RAD_S = 5.0
_TORQUE_NM = np.array([176.0, 176, 110, 110, 110, 40, 40])
_ROTOR_KG_M2 = 5 / np.arange(1, 8)
# The heavy parts as balls: the link, the distance along its z (m), mass (kg) and inertia (kg m²).
_MASSES = (
    (2, 0.06, 3.48, 0.02),
    (3, 0.34, 4.06, 0.03),
    (4, 0.067, 3.48, 0.02),
    (5, 0.29, 2.16, 0.01),
    (6, 0.0, 2.35, 0.018),
    (7, 0.101, 3.13, 0.004),
    (7, 0.26, 0.16, 0.001),
)


@compiled
def respond(
    joints: Floats, chain: Chain, change: Floats, velocity: Floats, period_s: float
) -> Floats:
    """The change of pose, (6,), made toward a goal `change` away. Updates `velocity`, (6,)."""
    start, joints, speeds = tool_pose(joints, chain), joints.copy(), np.zeros(7)
    goal, torques = displace(start, change), np.zeros(7)
    for step in range(round(period_s / _STEP_S)):
        if step % _STEPS_A_LINEARISATION == 0:
            slopes, to_torque, lightness, gravity_nm = _linearised(joints, chain)
            error = difference(tool_pose(joints, chain), goal)
        if step == 0:
            easiest = compose(lightness, slopes.T)
            mobility = compose(slopes, easiest) + 1e-6 * np.eye(6)
            speeds = compose(easiest, compose(inverse(mobility), velocity.reshape(6, 1))).ravel()
            # With the arm stretched out, they would grow from each period to the next.
            speeds /= max(np.abs(speeds).max() / _FASTEST_RAD_S, 1.0)
        angle = np.sqrt(error[3] ** 2 + error[4] ** 2 + error[5] ** 2) + 1e-9
        torques[:] = 0.0
        for i in range(6):
            pull = STIFFNESS * error[i] * (1.0 if i < 3 else np.sin(angle) / angle)
            for joint in range(7):
                torques[joint] += to_torque[joint, i] * (pull - DAMPING * velocity[i])
        for joint in range(7):
            most, held = _TORQUE_NM[joint], gravity_nm[joint]
            torque = min(max(torques[joint], -most - held), most - held)
            for other in range(7):
                speeds[other] += _STEP_S * lightness[other, joint] * torque
        for joint in range(7):
            joints[joint] += _STEP_S * speeds[joint]
        for i in range(6):
            velocity[i] = 0.0
            for joint in range(7):
                velocity[i] += slopes[i, joint] * speeds[joint]
            error[i] -= _STEP_S * velocity[i]
    return difference(start, tool_pose(joints, chain))


@compiled
def _linearised(joints: Floats, chain: Chain) -> tuple[Floats, Floats, Floats, Floats]:
    """The Jacobian, torque per wanted acceleration, the inverse inertia, and gravity's torque."""
    frames, inertia, gravity_nm = link_frames(joints, chain), np.zeros((7, 7)), np.zeros(7)
    point = np.empty(3)
    for link, along_m, mass_kg, spin_kg_m2 in _MASSES:
        for axis in range(3):
            point[axis] = frames[link, axis, 3] + along_m * frames[link, axis, 2]
        slopes = point_jacobian(frames, chain.axes, point)
        for i in range(link):
            gravity_nm[i] += 9.81 * mass_kg * slopes[2, i]
            for j in range(link):
                for axis in range(3):
                    inertia[i, j] += mass_kg * slopes[axis, i] * slopes[axis, j]
                    inertia[i, j] += spin_kg_m2 * slopes[3 + axis, i] * slopes[3 + axis, j]
    for i in range(7):
        inertia[i, i] += _ROTOR_KG_M2[i]
    slopes = point_jacobian(frames, chain.axes, frames[-1, :3, 3])
    lightness = inverse(inertia)
    apart = compose(compose(slopes, lightness), slopes.T)
    for i in range(3):
        for j in range(3):
            apart[i, 3 + j] = apart[3 + i, j] = 0.0
        apart[i, i] += 1e-6
        apart[3 + i, 3 + i] += 1e-6
    return slopes, compose(slopes.T, inverse(apart)), lightness, gravity_nm
