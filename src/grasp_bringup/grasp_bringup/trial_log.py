"""A trial's folder: its plan, and one line for each episode as soon as that has been scored."""

import os
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError

from grasp_bringup.protocols import Protocol
from grasp_core.errors import GraspError
from grasp_core.folders import require_unused
from grasp_core.settings import Settings, check, read_yaml, write_yaml
from grasp_core.success import wilson_interval

MEASURES = ("bottom_contact", "inside_contact", "outside_contact", "reach", "grasp", "lift")


class Plan(Settings):
    format: Literal[1] = 1
    protocol: Protocol
    episodes: int = Field(ge=1, le=100_000)
    seed: int = Field(ge=0, lt=2**32)
    attach: bool
    arguments: dict[str, str]


class Record(Settings):
    """One episode; docs/trials.md explains each field."""

    episode: int
    x_m: float
    y_m: float
    yaw_deg: float
    scored_by: Literal["emulator", "operator"]
    lifted: bool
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


class TrialLog:
    def __init__(self, folder: Path, plan: Plan, records: list[Record]) -> None:
        self.folder, self.plan, self.records = folder, plan, records

    @classmethod
    def create(cls, folder: Path, plan: Plan) -> Self:
        require_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_yaml(plan, folder / "trial.yaml")
        (folder / "episodes.jsonl").touch()
        return cls(folder, plan, [])

    @classmethod
    def open(cls, folder: Path) -> Self:
        plan, path = (
            check(Plan, read_yaml(folder / "trial.yaml"), folder),
            folder / "episodes.jsonl",
        )
        whole, newline, cut = path.read_bytes().rpartition(b"\n")
        try:
            records = [
                Record.model_validate_json(line) for line in whole.splitlines() if line.strip()
            ]
        except ValidationError as error:
            raise GraspError(f"{path} is damaged: {error.errors()[0]['msg']}") from None
        if cut:  # a crash in mid-line; that episode is run again
            os.truncate(path, len(whole + newline))
        return cls(folder, plan, records)

    def add(self, record: Record) -> None:
        with (self.folder / "episodes.jsonl").open("a", encoding="utf-8") as file:
            file.write(record.model_dump_json() + "\n")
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
        trays = {"trays": len(left), "trays_cleared": left.count(0), "objects_left": sum(left)}
        return (trays if self.plan.protocol == "clear" else {}) | {
            "episodes": len(records),
            "planned": self.plan.episodes,
            "lifted": lifted,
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
