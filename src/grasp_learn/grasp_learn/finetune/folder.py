"""The folder of `grasp finetune`: its plan, the attempts so far, and three policies."""

import filecmp
import json
import shutil
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from grasp_core.errors import GraspError
from grasp_core.files.folders import creating, replacing
from grasp_core.files.settings import Settings, check, read_yaml, write_yaml
from grasp_core.policy import Policy
from grasp_core.policy_card import CARD_FILE, WEIGHTS_FILE, find_policy, keep_models
from grasp_core.tasks.success import wilson_interval
from grasp_learn.finetune.attempts import Attempt


class Tuning(Settings):
    """The settings of `grasp finetune`. docs/finetune.md explains each key."""

    check: int = Field(50, ge=1, le=10_000)
    every: int = Field(25, ge=1, le=10_000)
    samples: int = Field(0, ge=0, le=10**7)
    learning_rate: float = Field(5e-4, gt=0, le=1)
    real_share: float = Field(0.5, gt=0, le=4)
    patience: int = Field(4, ge=1, le=100)


class Plan(Settings):
    """What a fine-tuning was asked to do, as kept in `finetune.yaml`."""

    format: Literal[1] = 1
    attempts: int = Field(ge=4, le=100_000)
    seed: int = Field(ge=0)
    on: Literal["graph", "attached", "rehearsal"]
    arguments: dict[str, str]
    tuning: Tuning

    @property
    def check(self) -> int:
        """The attempts on which the old policy is scored at the start, and the new at the end."""
        return min(self.tuning.check, self.attempts // 4)


class FinetuneFolder:
    """Reads and writes the folder of one fine-tuning."""

    def __init__(self, path: Path) -> None:
        if not (file := path / "finetune.yaml").is_file():
            raise GraspError(f"{path} is not a folder of grasp finetune: it has no {file.name}")
        self.path, self.plan = path, check(Plan, read_yaml(file), file)
        #: The policy at the start, the newest weights, and the better of the two.
        self.old, self.candidate, self.policy = (
            path / name for name in ("old", "candidate", "policy")
        )
        self.outcomes: list[str] = []
        while (stored := self._file(len(self.outcomes))).exists():
            self.outcomes.append(Attempt.read(stored).outcome)
        if any(each.name > stored.name for each in stored.parent.glob("[0-9]*.npz")):
            raise GraspError(f"{stored} is missing; put it back, or delete those after it to go on")

    @classmethod
    def create(cls, path: Path, plan: Plan, policy: str) -> Self:
        with creating(path):
            (path / "attempts").mkdir()
            for name in ("old", "policy"):
                _copy_policy(find_policy(policy), path / name)
            write_yaml(plan, path / "finetune.yaml")
        return cls(path)

    def newest_policy(self) -> tuple[Policy, int]:
        """The weights to go on from, and how many of the stored attempts they have learnt from."""
        done, last = len(self.outcomes), self.plan.attempts - self.plan.check
        if (self.candidate / CARD_FILE).exists():
            candidate = Policy.load(self.candidate)
            # One that has learnt from attempts since deleted is ahead of the run, so it is dropped.
            if (learnt_from := candidate.card.training.get("attempts", 0)) <= done:
                return candidate, learnt_from
        if done > last:
            raise GraspError(
                f"{self.candidate} is missing, and its check has begun; put it back, "
                f"or delete {self._file(last)} and those after it to go on"
            )
        return Policy.load(self.old), 0

    def add(self, attempt: Attempt) -> None:
        attempt.write(self._file(len(self.outcomes)))
        self.outcomes.append(attempt.outcome)

    def attempt(self, number: int) -> Attempt:
        return Attempt.read(self._file(number))

    def note_call(self, reason: str) -> None:
        with (self.path / "operator.log").open("a", encoding="utf-8") as file:
            print(f"after {len(self.outcomes)} attempts: {' '.join(reason.split())}", file=file)

    def conclude(self) -> dict[str, Any]:
        """Write and return the summary. The new policy wins by more lifts and no more faults."""
        plan, log = self.plan, self.path / "operator.log"
        old, new = (
            _score(self.outcomes[: plan.check]),
            _score(self.outcomes[plan.attempts - plan.check :]),
        )
        finished = len(self.outcomes) >= plan.attempts
        replaced = finished and new["lifted"] > old["lifted"] and new["faults"] <= old["faults"]
        # The old one may have to come back: after attempts are deleted, the verdict can change.
        _copy_policy(self.candidate if replaced else self.old, self.policy)
        summary = _score(self.outcomes) | {
            "finished": finished,
            "old": old,
            "new": new,
            "replaced": replaced,
            "operator_calls": len(log.read_bytes().splitlines()) if log.exists() else 0,
            "policy": str(self.policy),
        }
        with replacing(self.path / "summary.json") as file:
            file.write(json.dumps(summary, indent=1).encode() + b"\n")
        return summary

    def _file(self, number: int) -> Path:
        return self.path / "attempts" / f"{number + 1:05d}.npz"


def _score(outcomes: list[str]) -> dict[str, Any]:
    lifted = outcomes.count("lifted")
    counts = {"attempts": len(outcomes), "lifted": lifted, "faults": outcomes.count("fault")}
    return counts | {"interval_95": wilson_interval(lifted, len(outcomes))}


def _copy_policy(source: Path, folder: Path) -> None:
    cell = Policy.load(source).card.cell  # a damaged one must not replace a whole one
    folder.mkdir(exist_ok=True)
    keep_models(cell, folder)
    for name in (WEIGHTS_FILE, CARD_FILE):
        if (folder / name).exists() and filecmp.cmp(source / name, folder / name, shallow=False):
            continue
        with (source / name).open("rb") as old, replacing(folder / name) as new:
            shutil.copyfileobj(old, new)
