"""A trial's CSV, videos and self-contained HTML report."""

import base64
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from grasp_cli.reports.documents import write_csv, write_page
from grasp_core.cell import Cell
from grasp_core.files.folders import draft_of, replacing
from grasp_core.files.recordings import DamagedBagError, Episode, read_episode, verify
from grasp_core.tasks.success import wilson_interval
from grasp_experiments.trials.log import Record, TrialLog
from grasp_sim.render.video import VideoWriter
from grasp_sim.threads import cores


def write_report(
    log: TrialLog, cell: Cell, most_videos: int, watch: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """Write the files into the trial's folder, and return what `summary.json` holds.

    `watch` is called after each episode's bag, and may raise.
    """
    folder = log.folder
    columns = [name for name in Record.model_fields if not name.endswith("_ms")]
    rows = ([getattr(record, name) for name in columns] for record in log.records)
    write_csv(folder / "episodes.csv", columns, rows)
    videos, damaged = _read_bags(log, cell, most_videos, watch)
    metrics = log.summary() | {
        "report": str(folder / "report.html"),
        "videos": [*map(str, videos.values())],
        "damaged_bags": damaged,
    }
    with replacing(folder / "summary.json") as file:
        file.write(json.dumps(metrics, indent=1).encode() + b"\n")
    write_page(
        folder / "report.html",
        "trial.html",
        metrics=metrics,
        plan=log.plan,
        records=log.records,
        area=cell.object.corners(),
        interval=wilson_interval,
        videos={
            number: base64.b64encode(path.read_bytes()).decode() for number, path in videos.items()
        },
    )
    return metrics


def _read_bags(
    log: TrialLog, cell: Cell, most_videos: int, watch: Callable[[], None]
) -> tuple[dict[int, Path], dict[str, str]]:
    """The videos by episode, failures first, and what is wrong with each damaged bag."""
    chosen = sorted(log.records, key=lambda record: record.lifted)[:most_videos]
    videos = {
        each.episode: log.folder / "videos" / f"episode_{each.episode:04d}.mp4" for each in chosen
    }

    def film_or_verify(record: Record) -> str:
        video, bag = videos.get(record.episode), log.folder / "recording" / record.bag
        if not record.bag or not bag.exists():
            return ""
        try:
            if video and not video.exists():
                _buffers(read_episode(bag), cell, video)
            else:
                verify(bag)
        except DamagedBagError as error:
            return str(error)
        return ""

    damaged, pool = {}, ThreadPoolExecutor(cores())
    try:
        for record, damage in zip(log.records, pool.map(film_or_verify, log.records), strict=True):
            watch()
            if damage:
                damaged[record.bag] = damage
    finally:
        pool.shutdown(cancel_futures=True)
    return {number: path for number, path in videos.items() if path.exists()}, damaged


def _buffers(episode: Episode, cell: Cell, path: Path) -> None:
    if not len(episode.images):
        return
    video_writer = VideoWriter(cell)
    scenes = [None] * len(episode.images) if episode.scenes is None else episode.scenes
    frames = (
        video_writer.frame(*shot, episode.props)
        for shot in zip(episode.images, scenes, strict=True)
    )
    with draft_of(path) as draft:
        video_writer.write(draft, frames)
