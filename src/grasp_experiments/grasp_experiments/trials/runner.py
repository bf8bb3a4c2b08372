"""Runs a trial's episodes on a graph, timing and recording each."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import TimeReference

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import card_to_run
from grasp_core.robot.kinematics import Place, heading, tool_pose
from grasp_core.tasks.bin import BinSpec, is_done_with
from grasp_experiments.trials.conditions import Conditions, file_digests, policy_digest
from grasp_experiments.trials.log import Record, TrialLog
from grasp_experiments.trials.protocols import placement, require_protocol
from grasp_experiments.trials.scorers import (
    PausedError,
    find_scorer,
    get_home,
    move,
    pause_if_stopped,
)
from grasp_interfaces.msg import GripperState, Status
from grasp_operator.recorder import Recorder
from grasp_ros import topics
from grasp_ros.client import Client

_EMULATOR_SETTINGS = ("look", "world", "objects", "actual_cell")


class Trial:
    """Runs and scores the episodes of a trial's plan."""

    def __init__(self, client: Client, log: TrialLog, attached: bool) -> None:
        self._client, self._log = client, log
        client.wait_for_graph(attached)
        self.cell = load_cell(client.setting("cell"))
        require_protocol(self.cell, log.plan.protocol)
        self._scorer, policy = find_scorer(client, self.cell), client.setting("policy")
        log.run_under(self._conditions(policy))
        self._card = card_to_run(policy, self.cell)
        self._recorder = Recorder(client.node, log.folder / "recording", self._card)
        self._times: dict[str, dict[float, float]] = {}
        self._steps_holding: set[int] = set()
        self._joints = self.cell.home
        self._places_object = self.cell.task.places_object
        if not self._places_object:
            client.node.listen(
                topics.TWIN_STATE, lambda state: setattr(self, "_joints", np.array(state.joints))
            )
        client.node.listen(topics.TIMING, self._on_timing)
        client.node.listen(topics.GRIPPER_STATE, self._on_gripper)
        self._tray_is_done, self._misses, self._objects, self._lap_at = True, 0, 0, 0.0

    def run(self) -> Generator[Record, None, None]:
        """The episodes that the log still lacks, up to anyone's Stop. The arm is then stopped."""
        try:
            with suppress(PausedError):
                clears = self._log.plan.protocol == "clear"
                while not self._log.is_finished:
                    if clears and self._card.is_picker:
                        yield from self._whole_bin()
                        continue
                    record = self._episode(len(self._log.records))
                    try:
                        if clears:
                            record = self._clear_on(record)
                    finally:
                        self._log.add(record)
                    yield record
        finally:
            with closing(self._recorder), suppress(GraspError):
                self._client.command("stop")

    def _conditions(self, policy: str) -> Conditions:
        client, plan = self._client, self._log.plan
        arguments = file_digests(plan.arguments)
        if plan.attach:  # the plan does not say how that graph was started
            arguments["step_mode"] = client.setting("step_mode")
            if self._scorer.scored_by == "emulator":
                arguments |= {name: client.setting(name, "emulator") for name in _EMULATOR_SETTINGS}
        return Conditions(
            scored_by=self._scorer.scored_by,
            policy_sha256=policy_digest(policy),
            cell=self.cell,
            arguments=arguments,
        )

    def _episode(self, episode: int) -> Record:
        client, plan = self._client, self._log.plan
        get_home(client, self._scorer)
        place = placement(self.cell, plan.protocol, plan.seed, episode)
        if self._tray_is_done:
            self._scorer.place(plan.seed << 32 | episode, place)
            self._misses, self._objects = 0, self._scorer.poured_in()
        else:
            self._scorer.go_on()
        move(client, self._start, lambda: client.status.outcome)
        return self._record(episode, place, client.status)

    def _whole_bin(self) -> Generator[Record, None, None]:
        """The picker empties it by itself, after one confirmation."""
        client, log, scorer = self._client, self._log, self._scorer
        if client.status.phase == "fault" or scorer.scored_by == "emulator":
            get_home(client, scorer)
        number, place = len(log.records), (*self.cell.object.area_centre_m, 0.0)
        scorer.place(log.plan.seed << 32 | number, place)
        objects, done, held = scorer.poured_in(), client.status.episode, None
        move(client, self._start, lambda: True)
        try:
            while not client.status.bin_outcome:
                client.follow(partial(self._has_gone_on, done))
                if client.status.episode > done:
                    if held:
                        log.add(held)
                        yield held
                    done, held = client.status.episode, None
                    scorer.measure_anew()
                    client.follow(lambda: client.status.outcome)
                    held = self._record(len(log.records), place, client.status, unattended=True)
            pause_if_stopped(client)
            status = Status(outcome=client.status.bin_outcome)
            held = held or self._record(number, place, status, unattended=True)
            ending: dict[str, Any] = {
                "why_it_ended": client.status.reason,
                "seconds": held.seconds + self._lap(),
            }
            ending["halted"] = client.status.phase == "fault" and scorer.has_halted()
            left = scorer.left_in_tray()
            ending |= {"left_in_tray": left, "ends_tray": True}
            ending["objects"] = objects or left + client.status.picked
            held = held.model_copy(update=ending)
        finally:
            if held:
                log.add(held)
        yield held

    def _has_gone_on(self, episode: int) -> bool:
        return bool(self._client.status.episode > episode or self._client.status.bin_outcome)

    def _record(
        self, episode: int, place: Place, status: Status, unattended: bool = False
    ) -> Record:
        """Of the episode that has just ended."""
        client, seconds = self._client, self._lap()
        client.wait(lambda: not self._recorder.recording, 1.0)
        bag = self._recorder.finished
        if not self._places_object:  # objects lie anyhow, so the place is where the attempt ended
            pose = tool_pose(self._joints, self.cell.limits().chain)
            place = float(pose[0, 3]), float(pose[1, 3]), float(heading(pose))

        verdict: dict[str, Any] = {"steps_grasped": len(self._steps_holding)}
        verdict |= self._scorer.score(status.outcome == "lifted", unattended)
        why_it_ended = status.reason
        if status.outcome == "lifted" and not verdict["lifted"]:
            why_it_ended = f"the gripper reported a lift, but the {self._scorer.scored_by} saw none"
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
            why_it_ended=why_it_ended,
            scored_by=self._scorer.scored_by,
            bag=bag.name if bag else "",
            command_intervals_ms=np.diff(commanded).round(1).tolist(),
            frame_to_command_ms=(commanded - framed).round(1).tolist(),
            trigger_to_command_ms=(commanded - triggered).round(1).tolist(),
            seconds=seconds,
            **verdict,
        )

    def _start(self) -> None:
        self._times, self._steps_holding = {"frame": {}, "target": {}, "command": {}}, set()
        whole = self._card.is_picker and self._log.plan.protocol == "clear"
        self._lap()
        self._client.command("empty_bin" if whole else "start")

    def _lap(self) -> float:
        """The seconds since the last call."""
        before, self._lap_at = self._lap_at, time.monotonic()
        return round(self._lap_at - before, 2)

    def _clear_on(self, record: Record) -> Record:
        """Drop what was lifted. When the tray is done with, count what is left in it."""
        client = self._client
        self._misses = 0 if record.lifted else self._misses + 1
        if record.lifted:
            self._scorer.before_dropping()
            put_down = partial(client.handle, "put_down", BinSpec(self.cell).drop_place)
            self._lap()
            move(client, put_down, lambda: client.status.phase != "homing")
            record = record.model_copy(update={"seconds": record.seconds + self._lap()})
        pause_if_stopped(client)
        left = self._scorer.left_in_tray()
        faulted = client.status.phase == "fault"
        self._tray_is_done = is_done_with(left, record.outcome, self._misses, faulted)
        ending = {"left_in_tray": left, "ends_tray": self._tray_is_done}
        return record.model_copy(update=ending | {"objects": self._objects * self._tray_is_done})

    def _on_timing(self, message: TimeReference) -> None:
        if message.source in self._times:
            times = self._times[message.source]
            times[topics.to_seconds(message.header.stamp)] = topics.to_seconds(message.time_ref)

    def _on_gripper(self, state: GripperState) -> None:
        if state.holding:
            self._steps_holding.add(self._client.status.decisions)
