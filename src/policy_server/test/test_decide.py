import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.policy import Policy
from grasp_interfaces.msg import GripperState, TwinState
from grasp_ros import topics
from grasp_sim.tasks.lift.task import Lift
from policy_server.node import decide


def test_messages_give_the_action_that_training_would_take():
    policy, task = Policy.load("lift"), Lift(load_cell(), 1, rng=np.random.default_rng(0))
    task.reset(task.all)
    seen = task.observe(task.all)
    state = TwinState(
        joints=task.worlds.arm.joints[0].tolist(), gripper=GripperState(opening_m=0.085)
    )
    action, _ = decide(policy, task.limits, seen["image"][0], state)
    assert topics.pose_change(action) == pytest.approx(task.layout.decode(policy.act(seen))[0][0])
    assert action.state == pytest.approx(seen["state"][0])
