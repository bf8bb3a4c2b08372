"""A trial's CSV, videos and self-contained HTML report."""

import base64
import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from grasp_bringup.trial_log import Record, TrialLog
from grasp_core.cell import Cell
from grasp_core.recordings import read_episode
from grasp_core.success import wilson_interval
from grasp_sim.render.video import Filming


def write_report(log: TrialLog, cell: Cell, most_videos: int) -> dict[str, Any]:
    """Write the files into the trial's folder, and return what `summary.json` holds."""
    folder = log.folder
    _write_csv(folder / "episodes.csv", log.records)
    videos = _film(
        folder, sorted(log.records, key=lambda record: record.lifted)[:most_videos], cell
    )
    figures = log.summary() | {
        "report": str(folder / "report.html"),
        "videos": [*map(str, videos.values())],
    }
    (folder / "summary.json").write_text(json.dumps(figures, indent=1) + "\n", "utf-8")
    pages = Environment(
        loader=PackageLoader("grasp_cli"), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("trial.html").render(
        figures=figures,
        plan=log.plan,
        records=log.records,
        area=cell.object.corners(),
        interval=wilson_interval,
        videos={
            number: base64.b64encode(path.read_bytes()).decode() for number, path in videos.items()
        },
    )
    (folder / "report.html").write_text(page, "utf-8")
    return figures


def _write_csv(path: Path, records: Iterable[Record]) -> None:
    columns = [name for name in Record.model_fields if not name.endswith("_ms")]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(getattr(record, name)) for name in columns] for record in records)


def _cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _film(folder: Path, records: list[Record], cell: Cell) -> dict[int, Path]:
    filming, videos = Filming(cell), {}
    for record in records:
        path, bag = (
            folder / "videos" / f"episode_{record.episode:04d}.mp4",
            folder / "recording" / record.bag,
        )
        if record.bag and bag.exists() and not path.exists():
            episode = read_episode(bag)
            scenes = [None] * len(episode.images) if episode.scenes is None else episode.scenes
            shots = zip(episode.images, scenes, strict=True)
            filming.write(path, (filming.frame(*shot, episode.half_size_m) for shot in shots))
        if path.exists():
            videos[record.episode] = path
    return videos
