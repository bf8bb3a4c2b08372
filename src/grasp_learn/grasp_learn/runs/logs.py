"""Where a run's figures go: the terminal, TensorBoard and, on request, Weights & Biases."""

import hashlib
import os
import sys
import time
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary
from tqdm import tqdm

from grasp_core.arrays import Pixels
from grasp_learn.common.trainer import Metrics
from grasp_learn.runs.folder import LOG, RunFolder


class _EventFile:
    """TensorBoard's log. `SummaryWriter` has a thread, which a full disk ends with a traceback."""

    def __init__(self, folder: Path, purge_step: int) -> None:
        folder.mkdir(exist_ok=True)
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        self._path = folder / f"events.out.tfevents.{seconds}.{nanoseconds:09}.{os.getpid()}"
        self.add(0, file_version="brain.Event:2")
        self.add(purge_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())


class Log:
    """A run's progress bar and metric writers."""

    def __init__(self, run: RunFolder, samples: int, wandb_project: str | None) -> None:
        """`samples` is where the run stands; what a killed run logged beyond that is void."""
        self._wandb = _open_wandb(run, wandb_project) if wandb_project else None
        self._pictures = run.path / "pictures"
        self._board = _EventFile(run.path / LOG, purge_step=samples + 1)
        self._samples = run.recipe.samples
        self._bar = tqdm(
            total=self._samples,
            initial=samples,
            unit=" samples",
            mininterval=0.2 if sys.stderr.isatty() else 15,
        )

    def show(self, samples: int) -> None:
        self._bar.update(min(samples, self._samples) - self._bar.n)

    def write(self, samples: int, metrics: Metrics) -> None:
        for name, value in metrics.items():
            self._board.add(samples, summary=summary.scalar(name, value))
        if self._wandb:
            self._wandb.log({"samples": samples, **metrics})
        if "episodes/lifted" in metrics:
            self._bar.set_postfix(lifted=f"{metrics['episodes/lifted']:.0%}", refresh=False)

    def picture(self, samples: int, picture: Pixels) -> None:
        self._pictures.mkdir(exist_ok=True)
        Image.fromarray(picture).save(self._pictures / f"{samples:09d}.png")
        self._board.add(samples, summary=summary.image("picture", picture, dataformats="HWC"))

    def close(self) -> None:
        self._bar.close()
        if self._wandb:
            self._wandb.finish()


def _open_wandb(run: RunFolder, project: str) -> Any:
    import wandb

    created = f"{run.path.resolve()} {(run.path / 'recipe.yaml').stat().st_mtime}"
    opened = wandb.init(
        project=project,
        name=run.path.resolve().name,
        id=hashlib.sha256(created.encode()).hexdigest()[:16],
        resume="allow",
        dir=run.path,
        config=run.recipe.model_dump(mode="json") | {"seed": run.summary.seed},
    )
    opened.define_metric("*", step_metric="samples")
    return opened
