"""A trial's folder: its plan, and one line for each episode as soon as that has been scored."""

import os
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from grasp_core.errors import GraspError
from grasp_core.files.folders import creating, replacing
from grasp_core.files.settings import Settings, check, read_json, read_yaml, write_yaml
from grasp_core.tasks.success import wilson_interval
from grasp_experiments.trials.conditions import Conditions, ScoredBy
from grasp_experiments.trials.protocols import Protocol

PLAN_FILE, _RECORDS_FILE, _CONDITIONS_FILE = "trial.yaml", "episodes.jsonl", "conditions.json"
MEASURES = ("bottom_contact", "inside_contact", "outside_contact", "reach", "grasp", "lift")


class Plan(Settings):
    """What a trial was asked to do, as kept in `trial.yaml`."""

    format: Literal[1] = 1
    protocol: Protocol
    episodes: int = Field(ge=1, le=100_000)
    bins: int = Field(0, ge=0, le=100_000)  # to empty; if any, `episodes` is no limit
    seed: int = Field(ge=0, lt=2**32)
    attach: bool
    arguments: dict[str, str]


class Record(Settings):
    """One episode; docs/trials.md explains each field."""

    episode: int
    x_m: float
    y_m: float
    yaw_deg: float
    scored_by: ScoredBy
    lifted: bool
    objects_lifted: int
    halted: bool
    bottom_contact: bool
    inside_contact: bool
    outside_contact: bool
    reach: bool
    grasp: bool
    lift: bool
    steps_grasped: int
    last_step: int
    outcome: str
    why_it_ended: str
    bag: str
    command_intervals_ms: list[float]
    frame_to_command_ms: list[float]
    trigger_to_command_ms: list[float]
    left_in_tray: int | None = None
    ends_tray: bool = False
    objects: int = 0
    seconds: float = 0.0

    @model_validator(mode="before")
    @classmethod
    def _a_lift_is_one_object_unless_counted(cls, values: Any) -> Any:
        if isinstance(values, dict):
            return {"objects_lifted": int(values.get("lifted") is True)} | values
        return values


class TrialLog:
    """A trial's folder.

    Opening one writes nothing. Whoever writes holds `only_writer` on its `PLAN_FILE`.
    """

    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder, self.plan = folder, plan
        self.records: list[Record] = []
        #: None until a graph has been joined.
        self.conditions: Conditions | None = None
        self._whole_bytes = 0  # of the records' file, up to the end of its last whole line

    @classmethod
    def create(cls, folder: Path, plan: Plan) -> Self:
        with creating(folder):
            (folder / _RECORDS_FILE).touch()
            write_yaml(plan, folder / PLAN_FILE)
        return cls(folder, plan)

    @classmethod
    def open(cls, folder: Path) -> Self:
        log = cls(folder, check(Plan, read_yaml(folder / PLAN_FILE), folder))
        if (path := folder / _CONDITIONS_FILE).exists():
            log.conditions = check(Conditions, read_json(path), path)
        path = folder / _RECORDS_FILE
        # What follows the last newline is from a crash in mid-line; that episode is run again.
        whole, newline, _ = path.read_bytes().rpartition(b"\n")
        log._whole_bytes = len(whole + newline)
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                if line.strip():
                    log.records.append(Record.model_validate_json(line))
            except ValidationError as error:
                raise GraspError(
                    f"{path} is damaged in line {number}: {error.errors()[0]['msg']}. "
                    "Delete that line and those after it, and their episodes are run again"
                ) from None
        return log

    def run_under(self, conditions: Conditions) -> None:
        """Store the next episodes' conditions, or refuse them if the scored ones had others."""
        if self.records and self.conditions:
            if changed := self.conditions.differences(conditions):
                raise GraspError(
                    f"the episodes in {self.folder} cannot be counted with new ones, because this "
                    f"has changed: {', '.join(changed)}. Put that back, or start a new trial"
                )
            return
        with replacing(self.folder / _CONDITIONS_FILE) as file:
            file.write(conditions.model_dump_json(indent=1).encode() + b"\n")
        self.conditions = conditions

    @property
    def is_finished(self) -> bool:
        if self.plan.bins:
            return sum(record.ends_tray for record in self.records) >= self.plan.bins
        return len(self.records) >= self.plan.episodes

    def add(self, record: Record) -> None:
        line = record.model_dump_json().encode() + b"\n"
        with (self.folder / _RECORDS_FILE).open("ab") as file:
            file.truncate(self._whole_bytes)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._whole_bytes += len(line)
        self.records.append(record)

    def summary(self) -> dict[str, Any]:
        records = self.records

        def pooled(name: str) -> list[float]:
            return [value for record in records for value in getattr(record, name)]

        def percentile(name: str, share: int) -> float | None:
            return (
                round(float(np.percentile(values, share)), 1) if (values := pooled(name)) else None
            )

        lifted, intervals = sum(record.lifted for record in records), pooled("command_intervals_ms")
        left = [record.left_in_tray or 0 for record in records if record.ends_tray]
        seconds, picked = (
            sum(each.seconds for each in records),
            sum(each.objects_lifted for each in records),
        )
        trays: dict[str, Any] = {
            "trays": len(left),
            "trays_cleared": left.count(0),
            "objects": sum(record.objects for record in records),
            "objects_left": sum(left),
            "attempts": len(records),
            "picks_per_hour": round(3600 * picked / seconds, 1) if seconds else None,
        }
        return (trays if self.plan.protocol == "clear" else {}) | {
            "episodes": len(records),
            "planned": len(records) if self.plan.bins else self.plan.episodes,
            "lifted": lifted,
            "objects_lifted": sum(record.objects_lifted for record in records),
            "multiple_picks": sum(record.objects_lifted > 1 for record in records),
            "interval_95": wilson_interval(lifted, len(records)),
            "halts": sum(record.halted for record in records),
            "faults": sum(record.outcome == "fault" for record in records),
            "rate_hz": round(1000 / float(np.mean(intervals)), 2) if intervals else None,
            "latency_ms_p50": percentile("frame_to_command_ms", 50),
            "latency_ms_p99": percentile("frame_to_command_ms", 99),
            "trigger_to_command_ms_p50": percentile("trigger_to_command_ms", 50),
            "trigger_to_command_ms_p99": percentile("trigger_to_command_ms", 99),
            "measures": {
                name: sum(getattr(record, name) for record in records) for name in MEASURES
            },
        }
