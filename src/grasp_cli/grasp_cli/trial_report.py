"""A trial's CSV, videos and self-contained HTML report."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from grasp_bringup.trial_log import Record, TrialLog
from grasp_cli.documents import write_csv, write_page
from grasp_core.cell import Cell
from grasp_core.recordings import read_episode
from grasp_core.success import wilson_interval
from grasp_sim.render.video import Filming
from grasp_sim.threads import cores


def write_report(log: TrialLog, cell: Cell, most_videos: int) -> dict[str, Any]:
    """Write the files into the trial's folder, and return what `summary.json` holds."""
    folder = log.folder
    columns = [name for name in Record.model_fields if not name.endswith("_ms")]
    rows = ([getattr(record, name) for name in columns] for record in log.records)
    write_csv(folder / "episodes.csv", columns, rows)
    videos = _film(
        folder, sorted(log.records, key=lambda record: record.lifted)[:most_videos], cell
    )
    figures = log.summary() | {
        "report": str(folder / "report.html"),
        "videos": [*map(str, videos.values())],
    }
    (folder / "summary.json").write_text(json.dumps(figures, indent=1) + "\n", "utf-8")
    write_page(
        folder / "report.html",
        "trial.html",
        figures=figures,
        plan=log.plan,
        records=log.records,
        area=cell.object.corners(),
        interval=wilson_interval,
        videos={
            number: base64.b64encode(path.read_bytes()).decode() for number, path in videos.items()
        },
    )
    return figures


def _film(folder: Path, records: list[Record], cell: Cell) -> dict[int, Path]:
    paths = {
        each.episode: folder / "videos" / f"episode_{each.episode:04d}.mp4" for each in records
    }

    def film(record: Record) -> None:
        path, bag = paths[record.episode], folder / "recording" / record.bag
        if record.bag and bag.exists() and not path.exists():
            episode, filming = read_episode(bag), Filming(cell)
            scenes = [None] * len(episode.images) if episode.scenes is None else episode.scenes
            shots = zip(episode.images, scenes, strict=True)
            filming.write(path, (filming.frame(*shot, episode.props) for shot in shots))

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(film, records))
    return {number: path for number, path in paths.items() if path.exists()}
