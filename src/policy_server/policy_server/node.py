"""`policy_server`: one action for each image."""

import numpy as np
import torch
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Image

from grasp_core.arrays import Floats, Pixels
from grasp_core.observation import observe
from grasp_core.policy import Policy
from grasp_interfaces.msg import Action, TwinState
from grasp_ros import topics
from grasp_ros.node import WatchedNode, run


class PolicyServer(WatchedNode):
    def __init__(self) -> None:
        super().__init__("policy_server", "policy")
        torch.set_num_threads(1)  # one small image; more threads only steal time from the bridges
        cell = self.read_cell()
        size = self.read_card(cell).view.size
        self._policy, self._tool = Policy.load(self.policy_name), cell.limits().tool
        self._shape, self._trouble = (size, size, "rgb8"), ""
        # The first call is slow.
        decide(self._policy, self._tool, np.zeros((size, size, 3), np.uint8), TwinState())
        self._state: TwinState | None = None
        self._send_action = self.sender(topics.ACTION)
        self.listen(topics.TWIN_STATE, self._on_state)
        self.listen(topics.IMAGE, self._on_image)

    def problem(self) -> str:
        return self._trouble

    def _on_state(self, state: TwinState) -> None:
        self._state = state

    def _on_image(self, image: Image) -> None:
        if (image.height, image.width, image.encoding) != self._shape:
            self._trouble = (
                "policy: its image has the wrong size; give zivid_bridge the same policy"
            )
        elif self._state:
            action = decide(self._policy, self._tool, topics.pixels(image), self._state)
            self._trouble = "" if action else "policy: its action is not a number; train it again"
            if action:
                action.header.stamp, action.header.frame_id = image.header.stamp, "base_link"
                self._send_action(action)


def decide(policy: Policy, tool: Floats, image: Pixels, state: TwinState) -> Action | None:
    """The policy's action as a message; None if it is not finite."""
    gripper = topics.gripper_reading(state.gripper)
    observation = observe(image[None].copy(), np.array([state.joints]), gripper, tool)
    actions = policy.act(observation)
    if not np.isfinite(actions).all():
        return None
    changes, close = policy.card.action.decode(actions)
    move, turn = (Vector3(x=x, y=y, z=z) for x, y, z in changes.reshape(2, 3).tolist())
    return Action(
        move=move, turn=turn, close=bool(close[0]), state=observation["state"][0].tolist()
    )


def main() -> None:
    run(PolicyServer)
