"""A running graph as the cell of `grasp finetune`."""

from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image, TimeReference

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_core.robot.kinematics import Place
from grasp_core.sensors.observation import STATE_NAMES
from grasp_experiments.trials.scorers import OperatorScorer, PausedError, find_scorer, get_home
from grasp_interfaces.msg import Action, Heightmap
from grasp_learn.finetune.attempts import Attempt, FaultedError
from grasp_ros import picking, topics
from grasp_ros.client import SILENT_S, Client


class GraphCell:
    """A running graph, as the cell that fine-tuning works on.

    See `grasp_learn.finetune.loop.CellClient`. A stop from anyone else raises `PausedError`.
    """

    def __init__(self, client: Client, card: PolicyCard) -> None:
        self._client, self._card, cell = client, card, load_cell(client.setting("cell"))
        card.require_fit(cell)
        self.cell = cell
        self._scorer = find_scorer(client, cell)
        if isinstance(self._scorer, OperatorScorer) and not cell.arm.guarded_automatic_confirmed:
            raise GraspError(
                "fine-tuning moves the arm with nobody watching. Once the cell is guarded and in "
                "automatic mode, set arm.guarded_automatic_confirmed in its file"
            )
        self._images: dict[float, Image] = {}
        self._actions: dict[float, Action] = {}
        self._used: list[float] = []
        for topic, kept in ((topics.IMAGE, self._images), (topics.ACTION, self._actions)):
            client.node.listen(
                topic._replace(depth=20, lossy=False),
                lambda message, kept=kept: kept.update({_stamp(message): message}),  # type: ignore[misc]
            )
        self._heightmap: Heightmap | None = None
        client.node.listen(topics.HEIGHTMAP, partial(setattr, self, "_heightmap"))
        client.node.listen(topics.TIMING, self._on_timing)

    def attempt(self, policy: Path) -> tuple[Attempt, str]:
        client, card = self._client, self._card
        self._get_ready()
        client.try_policy(policy)
        self._get_ready()
        for kept in (self._images, self._actions, self._used):
            kept.clear()
        client.command("start")
        client.follow(lambda: client.status.outcome)
        status = client.status
        if status.outcome == "stopped":
            raise PausedError
        if card.is_picker:
            heightmap = self._heightmap and picking.read_heightmap(self._heightmap)
            pose = np.reshape(status.grasp_pose, (4, 4)) if status.grasp_pose else None
            picker = Policy.load(policy).in_cell(self.cell)
            return Attempt.of_grasp(picker, heightmap, pose, status.outcome), status.reason
        used = [at for at in self._used if at in self._images and at in self._actions]
        images, actions = (
            [topics.pixels(self._images[at]) for at in used],
            [self._actions[at] for at in used],
        )
        changes = np.reshape([topics.pose_change(each) for each in actions], (-1, 6))
        flags = np.reshape([(each.close, each.terminate) for each in actions], (-1, 2)).T > 0
        return Attempt(
            np.array(images, np.uint8).reshape(-1, *card.view.shape),
            np.array([each.state for each in actions], np.float32).reshape(-1, len(STATE_NAMES)),
            card.action.encode(changes, *flags),
            status.outcome,
        ), status.reason

    def handle(self, name: str, place: Place) -> bool:
        client = self._client
        self._get_ready()
        try:
            client.handle(name, place)
        except GraspError as refusal:
            raise FaultedError(str(refusal)) from None
        client.follow(lambda: client.status.phase != "homing")
        self._require_going_on()
        if client.status.phase == "fault":
            raise FaultedError(client.status.reason)
        return bool(client.status.holding)

    def call_operator(self, reason: str, seed: int, place: Place) -> None:
        if reason:
            print(f"Stopped for the operator: {reason}", flush=True)
        self._require_going_on()
        get_home(self._client, self._scorer)
        self._scorer.place(seed, place)

    def _get_ready(self) -> None:
        """Every motion follows directly on this, so that no stop is passed over."""
        client = self._client
        client.catch_up()
        client.wait(lambda: client.status.ready or client.stopped, SILENT_S)
        self._require_going_on()
        client.wait_until_ready(0.0)

    def _require_going_on(self) -> None:
        self._client.catch_up()
        if self._client.stopped:
            raise PausedError

    def _on_timing(self, message: TimeReference) -> None:
        if message.source == "target":
            self._used.append(_stamp(message))


def _stamp(message: Image | Action | TimeReference) -> float:
    return topics.to_seconds(message.header.stamp)
