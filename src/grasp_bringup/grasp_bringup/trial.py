"""Runs a trial's episodes on a graph, timing and recording each."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np
from sensor_msgs.msg import TimeReference

from grasp_bringup.client import SILENT_S, START_UP_S, Client
from grasp_bringup.judges import EmulatorJudge, OperatorJudge, PausedError
from grasp_bringup.protocols import placement
from grasp_bringup.recorder import Recorder
from grasp_bringup.trial_log import Record, TrialLog
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import load_card
from grasp_interfaces.msg import GripperState
from grasp_ros import topics


class Trial:
    def __init__(self, client: Client, log: TrialLog, attached: bool) -> None:
        self._client, self._log = client, log
        if not client.wait(lambda: client.status.phase, 10.0 if attached else START_UP_S):
            raise GraspError(client.status.reason)
        if client.status.phase != "fault":
            client.wait_until_ready(10.0 if attached else START_UP_S / 2)
        self.cell = load_cell(client.setting("cell"))
        self._recorder = Recorder(
            client.node, log.folder / "recording", load_card(client.setting("policy"))
        )
        self._times: dict[str, dict[float, float]] = {}
        self._steps_holding: set[int] = set()
        client.node.listen(topics.TIMING, self._on_timing)
        client.node.listen(topics.GRIPPER_STATE, self._on_gripper)
        client.wait(lambda: client.truth, 2.0)
        self._judge: EmulatorJudge | OperatorJudge = OperatorJudge(client)
        if client.truth and client.truth.all_emulated:
            self._judge = EmulatorJudge(client, self.cell.control_period_s)

    def run(self) -> Generator[Record, None, None]:
        """The episodes that the log still lacks. However this ends, the arm is told to stop."""
        try:
            with suppress(PausedError):
                for episode in range(len(self._log.records), self._log.plan.episodes):
                    self._log.add(record := self._episode(episode))
                    yield record
        finally:
            with suppress(GraspError):
                self._client.command("stop")
            self._recorder.close()

    def _episode(self, episode: int) -> Record:
        client, plan = self._client, self._log.plan
        self._get_home()
        place = placement(self.cell, plan.protocol, plan.seed, episode)
        self._judge.place(plan.seed << 32 | episode, place)
        client.wait_until_ready(SILENT_S)
        self._times, self._steps_holding = {"frame": {}, "target": {}, "command": {}}, set()
        client.command("start")
        client.follow(lambda: client.status.outcome)
        client.wait(lambda: not self._recorder.recording, 1.0)
        status, bag = client.status, self._recorder.finished

        verdict: dict[str, Any] = {"steps_grasped": len(self._steps_holding)}
        frames, targets, commands = self._times.values()
        rows = [
            (at, frames[at], commands[sent])
            for at, sent in targets.items()
            if at in frames and sent in commands
        ]
        triggered, framed, commanded = 1000 * np.reshape(rows, (-1, 3)).T
        return Record(
            episode=episode + 1,
            x_m=round(place[0], 4),
            y_m=round(place[1], 4),
            yaw_deg=round(np.degrees(place[2]), 1),
            last_step=status.decisions,
            outcome=status.outcome,
            why_it_ended=status.reason,
            bag=bag.name if bag else "",
            command_intervals_ms=np.diff(commanded).round(1).tolist(),
            frame_to_command_ms=(commanded - framed).round(1).tolist(),
            trigger_to_command_ms=(commanded - triggered).round(1).tolist(),
            **verdict | self._judge.score(),
        )

    def _get_home(self) -> None:
        client = self._client
        client.command("stop")
        for _ in range(3):
            if client.status.phase == "fault":
                self._judge.clear_fault()
                client.command("reset")
            client.wait_until_ready(SILENT_S)
            self._judge.before_homing()
            client.command("home")
            client.follow(lambda: client.status.phase != "homing")
            if client.status.phase == "idle":
                return
            if client.status.phase != "fault":  # someone else has pressed stop
                raise PausedError
        raise GraspError(f"the arm does not get home. {client.status.reason}")

    def _on_timing(self, message: TimeReference) -> None:
        if message.source in self._times:
            times = self._times[message.source]
            times[topics.to_seconds(message.header.stamp)] = topics.to_seconds(message.time_ref)

    def _on_gripper(self, state: GripperState) -> None:
        if state.holding:
            self._steps_holding.add(self._client.status.decisions)
