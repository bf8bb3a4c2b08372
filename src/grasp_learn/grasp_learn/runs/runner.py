"""Carries a training run through: checks, checkpoints, the log, and an orderly stop."""

import shlex
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import torch

from grasp_core.cell import Cell
from grasp_core.errors import GraspError, describe_os_error
from grasp_core.files.folders import only_writer
from grasp_core.memory import keep_freed_memory, require_memory
from grasp_core.policy import Policy
from grasp_learn.common.seeds import check_rng
from grasp_learn.common.trainer import InterruptedRoundError, Metrics, State, find_trainer
from grasp_learn.distributed.cluster import connected
from grasp_learn.evaluation.evaluate import run_episodes, task_for
from grasp_learn.runs import checkpoints
from grasp_learn.runs.folder import Best, RunFolder, Summary, plan_run, read_run
from grasp_learn.runs.held_out import require_training_look
from grasp_learn.runs.logs import Log
from grasp_learn.runs.recipe import Recipe
from grasp_learn.runs.resuming import require_same_policy, summary_without_checkpoint
from grasp_sim.engines import WARP

_LOG_POINTS, _PICTURES = 200, 10
_WORLD_BYTES, _LEARNER_BYTES = 400_000, 300_000_000
_FLOATS_A_PIXEL = 24  # activations and gradients, for each pixel of a batch


def train(
    recipe: Recipe, cell: Cell, seed: int, out: Path, wandb_project: str | None = None
) -> dict[str, Any]:
    """Train into a new folder and return `run.json`. SIGINT and SIGTERM save and stop."""
    folder = plan_run(recipe, cell, seed, out)
    with _cluster_for(recipe):
        run = _Run(folder, None)
        folder.create()
        with only_writer(out / "recipe.yaml"):
            return run.carry_on(wandb_project).model_dump()


def resume(folder: Path, wandb_project: str | None = None, wait: bool = False) -> dict[str, Any]:
    """Continue from the folder's checkpoint; with `wait`, once any other writer has ended."""
    if (found := read_run(folder)).summary.finished:
        if found.summary.samples < found.recipe.samples:
            raise GraspError(
                f"{folder} finished after {found.summary.samples:,} samples and keeps no "
                "checkpoint to go on from; for more samples, train into a new folder"
            )
        return found.summary.model_dump()
    with only_writer(folder / "recipe.yaml", wait), _cluster_for(found.recipe):
        if (found := read_run(folder)).summary.finished:  # by that writer
            return found.summary.model_dump()
        if saved := checkpoints.load_checkpoint(folder):
            require_same_policy(found)
        elif (summary := summary_without_checkpoint(found)).finished:
            summary.write(folder)
            return summary.model_dump()
        require_training_look(found.recipe.look)
        return _Run(found, saved).carry_on(wandb_project).model_dump()


def _cluster_for(recipe: Recipe) -> AbstractContextManager[object]:
    return connected() if recipe.actors else nullcontext()


class _Run:
    def __init__(self, folder: RunFolder, saved: State | None) -> None:
        self.folder, self._started = folder, time.perf_counter()
        recipe, kind = folder.recipe, find_trainer(folder.recipe)
        batch_bytes = 4 * _FLOATS_A_PIXEL * recipe.image_size**2 * recipe.batch
        require_memory(
            kind.buffer_bytes(recipe) + recipe.worlds * _WORLD_BYTES + batch_bytes + _LEARNER_BYTES,
            "lower " + ("ppo.steps" if recipe.method == "ppo" else "buffer") + ", batch or worlds",
        )
        keep_freed_memory()
        fresh = Summary(seed=folder.summary.seed, finished=False, policy=folder.summary.policy)
        self._before = Summary(**saved["summary"] | {"policy": fresh.policy}) if saved else fresh
        self._trainer = kind(recipe, folder.cell, fresh.seed, self._before.samples)
        self._best, self._kept = self._before.best, Policy(self._trainer.policy().card)
        if saved:
            self._restore(saved)

    def _restore(self, saved: State) -> None:
        try:
            self._trainer.restore(saved["trainer"])
            self._kept.set_weights(saved["kept"])
        except (torch.OutOfMemoryError, torch.AcceleratorError):
            raise
        except (RuntimeError, ValueError, KeyError, IndexError) as error:
            raise GraspError(
                f"{self.folder.path / checkpoints.FILE} does not hold the networks and buffers "
                "that recipe.yaml describes; undo the change to it, or train into a new folder"
            ) from error

    def carry_on(self, wandb_project: str | None) -> Summary:
        try:
            return self._train(wandb_project)
        except OSError as error:
            raise GraspError(
                f"{describe_os_error(error)}. Then go on from the last checkpoint with: "
                f"grasp train --resume {shlex.quote(str(self.folder.path))}"
            ) from None

    def _train(self, wandb_project: str | None) -> Summary:
        trainer, recipe, saved_at = self._trainer, self.folder.recipe, time.perf_counter()
        log = Log(self.folder, trainer.samples, wandb_project)
        trainer.on_progress = log.show
        with closing(log), _on_signals(trainer.stopping):
            with suppress(InterruptedRoundError):
                while trainer.samples < recipe.samples and not trainer.stopping.is_set():
                    self._round(log)
                    due = time.perf_counter() - saved_at >= recipe.checkpoint_s
                    if due and trainer.samples < recipe.samples:
                        self._save()
                        saved_at = time.perf_counter()
            return self._save()

    def _round(self, log: Log) -> None:
        trainer, recipe = self._trainer, self.folder.recipe
        before, metrics = trainer.samples, trainer.round()

        def passed(every: float) -> bool:
            return trainer.samples // every > before // every or trainer.samples >= recipe.samples

        if recipe.check.every and passed(recipe.check.every):
            log.write(trainer.samples, self._check())
        if passed(min(recipe.samples / _LOG_POINTS, 20_000)):
            log.write(trainer.samples, metrics | {"time/seconds": self._summary().seconds})
        if passed(recipe.samples / _PICTURES) and (picture := trainer.picture()) is not None:
            log.picture(trainer.samples, picture)
        log.show(trainer.samples)

    def _check(self) -> Metrics:
        """Score the present weights, and keep them unless earlier ones did better."""
        trainer, recipe, policy = self._trainer, self.folder.recipe, self._trainer.policy()
        rng = check_rng(self._before.seed, trainer.samples)
        engine = "mujoco" if recipe.engine == WARP else recipe.engine  # too few worlds for a GPU
        task = task_for(policy.card, recipe.check.episodes, recipe.look, engine, rng)
        task.reset(task.all)
        lifted = int(run_episodes(task, policy.decide)["lifted"].sum())
        if not self._best or lifted >= self._best.lifted:
            self._best = Best(samples=trainer.samples, lifted=lifted, episodes=len(task.all))
            self._kept.set_weights(policy.weights())
        return {"check/lifted": lifted / len(task.all)}

    def _summary(self) -> Summary:
        before, trainer = self._before, self._trainer
        now = {
            "finished": trainer.samples >= self.folder.recipe.samples,
            "samples": trainer.samples,
            "control_periods": before.control_periods + trainer.task.control_periods,
            "unstable_worlds": before.unstable_worlds + trainer.task.unstable_count,
            "seconds": round(before.seconds + time.perf_counter() - self._started, 1),
            "best": self._best,
        }
        return before.model_copy(update=now)

    def _save(self) -> Summary:
        """The checkpoint alone decides where a run resumes, so it is first in and last out."""
        path, kept, summary = self.folder.path, self._kept, self._summary()
        if not self._best:
            kept.set_weights(self._trainer.policy().weights())
        if not summary.finished:
            state = {"trainer": self._trainer.state(), "kept": kept.weights()}
            checkpoints.save_checkpoint(path, state | {"summary": summary.model_dump()})
        else:
            self._trainer.leave(path)
        training = summary.model_dump(exclude={"format", "policy"})
        training["recipe"] = self.folder.recipe.model_dump(mode="json")
        kept.card = kept.card.model_copy(update={"training": training})
        kept.save(path / "policy")
        summary.write(path)
        if summary.finished:
            (path / checkpoints.FILE).unlink(missing_ok=True)
        return summary


@contextmanager
def _on_signals(stopping: threading.Event) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, lambda *_: stopping.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
