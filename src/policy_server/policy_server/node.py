"""`policy_server`: one action for each image, or proposals for each heightmap."""

from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np
import torch
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Image

from grasp_core.arrays import Pixels
from grasp_core.control.limits import Limits
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.problems import Problem
from grasp_core.sensors.observation import observe
from grasp_core.twin.warm_up import sample_heightmap
from grasp_interfaces.msg import Action, Heightmap, Status, TwinState
from grasp_interfaces.srv import TryPolicy
from grasp_ros import picking, topics
from grasp_ros.node import WatchedNode

_WRONG_IMAGE = Problem(
    "policy", "its image has the wrong size", "give zivid_bridge the same policy"
)
_NO_INPUT = Problem("software", "policy_server has not found its inputs yet", "wait a moment")
_NOT_FINITE = Problem("policy", "its action is not a number", "train it again")


class PolicyServer(WatchedNode):
    """The node that runs the policy's network."""

    def __init__(self) -> None:
        super().__init__("policy_server", "policy")
        torch.set_num_threads(1)  # one small image; more threads only steal time from the bridges
        self._cell = cell = self.read_cell()
        shape = self.read_card(cell).view.shape
        self._policy = Policy.load(self.policy_name).in_cell(cell)
        self._shape, self._limits = shape, cell.limits()
        self._at_home = TwinState(joints=cell.arm.home_rad)
        self._trouble: Problem | None = None
        self._warm_up(self._policy)
        self._state: TwinState | None = None
        self._send_action = self.sender(topics.ACTION)
        self._send_generated = self.sender(topics.GENERATED)
        if self._policy.card.is_picker:
            cv2.setNumThreads(0)
            self._send_proposals, self._worker = (
                self.sender(topics.PROPOSALS),
                ThreadPoolExecutor(1),
            )
            self._unmatched = [self.listen(topics.HEIGHTMAP, self._on_heightmap)]
        else:
            self._unmatched = [
                self.listen(topics.TWIN_STATE, self._on_state),
                self.listen(topics.IMAGE, self._on_image),
            ]
        self._own, self._episode, self._lent_until = self._policy, 0, 0
        self.listen(topics.STATUS, self._on_status)
        self.create_service(TryPolicy, "~/try_policy", self._try)

    def problem(self) -> Problem | None:
        # An episode has no image to spare while the nodes discover each other.
        self._unmatched = [each for each in self._unmatched if not each.get_publisher_count()]
        return _NO_INPUT if self._unmatched else self._trouble

    def _try(self, request: TryPolicy.Request, reply: TryPolicy.Response) -> TryPolicy.Response:
        try:
            other = Policy.load(request.folder).in_cell(self._cell)
            if (
                other.card.model_copy(update={"training": self._own.card.training})
                != self._own.card
            ):
                raise GraspError(
                    f"{request.folder} differs from the graph's policy in more than weights"
                )
        except GraspError as error:
            reply.message = str(error)
        else:
            if not other.card.is_picker:  # whose loops are the same, and take too long for a beat
                self._warm_up(other)
            self._policy, self._lent_until, reply.success = other, self._episode + 1, True
        return reply

    def _warm_up(self, policy: Policy) -> None:
        """The first call is slow."""
        if policy.card.is_picker:
            message = picking.heightmap_message(sample_heightmap(self._cell), Time())
            policy.planner.propose(heightmap := picking.read_heightmap(message))
            policy.planner.pushes(heightmap)
        else:
            decide(policy, self._limits, np.zeros(self._shape, np.uint8), self._at_home)

    def _on_heightmap(self, message: Heightmap) -> None:
        """On another thread, since a plan may outlast a heartbeat."""

        def answer(policy: Policy) -> None:
            proposals = policy.planner.propose(picking.read_heightmap(message))
            self._send_proposals(picking.proposals_message(proposals, message.header.stamp))

        self._worker.submit(answer, self._policy).add_done_callback(Future.result)  # logs an error

    def _on_status(self, status: Status) -> None:
        self._episode = status.episode
        if status.episode + bool(status.outcome) > self._lent_until:
            self._policy = self._own

    def _on_state(self, state: TwinState) -> None:
        self._state = state

    def _on_image(self, image: Image) -> None:
        if (image.height, image.width, topics.CHANNELS.get(image.encoding)) != self._shape:
            self._trouble = _WRONG_IMAGE
        elif self._state:
            action, seen = decide(self._policy, self._limits, topics.pixels(image), self._state)
            self._trouble = None if action else _NOT_FINITE
            if action:
                action.header.stamp, action.header.frame_id = image.header.stamp, "base_link"
                self._send_action(action)
            if self._policy.generator:
                self._send_generated(
                    topics.image_message(seen[..., :3], image.header.stamp, image.header.frame_id)
                )


def decide(
    policy: Policy, limits: Limits, image: Pixels, state: TwinState
) -> tuple[Action | None, Pixels]:
    """The policy's action as a message, or None if it is not finite; and the network's image."""
    gripper = topics.gripper_reading(state.gripper)
    seen = observe(image[None].copy(), np.array([state.joints]), gripper, limits)
    actions, no_object = policy.choose(looked := policy.look(seen["image"]), seen["state"])
    if not np.isfinite(actions).all():
        return None, looked[0].numpy()
    changes, close = policy.card.action.decode(actions)
    move, turn = (Vector3(x=x, y=y, z=z) for x, y, z in changes.reshape(2, 3).tolist())
    flags = {"close": bool(close[0]), "no_object": bool(no_object[0])}
    flags["terminate"] = bool(policy.card.action.ends(actions)[0])
    return Action(move=move, turn=turn, state=seen["state"][0].tolist(), **flags), looked[0].numpy()
