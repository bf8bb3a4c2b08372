"""Learning curves and a comparison table of training runs, as a self-contained page and CSV."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from grasp_cli.reports.documents import write_csv, write_page
from grasp_core.files.folders import creating
from grasp_learn.runs.folder import LOG, RunFolder

Curves = dict[str, dict[int, float]]  # a figure's name, then the samples at which it was logged
_GOOD = 0.9
_PANELS = (
    ("episodes/lifted", "samples", "Lifted in training"),
    ("episodes/lifted", "minutes", "Lifted in training"),
    ("episodes/return", "samples", "Return"),
    ("check/lifted", "samples", "Lifted in checks"),
)


def read_curves(run: RunFolder) -> Curves:
    """What a run logged, without the stretches that were done again after a resume."""
    curves: Curves = {}
    files = (
        list(LegacyEventFileLoader(str(each)).Load())
        for each in (run.path / LOG).glob("*tfevents*")
    )
    # Their names tell only the second in which each began.
    for events in sorted(filter(None, files), key=lambda each: each[0].wall_time):
        for event in events:
            if event.HasField("session_log"):
                curves = {
                    name: {at: value for at, value in points.items() if at < event.step}
                    for name, points in curves.items()
                }
            for scalar in event.summary.value:
                curves.setdefault(scalar.tag, {})[event.step] = scalar.simple_value
    return curves


def describe(run: RunFolder, curves: Curves) -> dict[str, Any]:
    """A row of the table."""
    lifted, summary = curves.get("episodes/lifted", {}), run.summary
    # While the teacher drives, the lifts are not the student's.
    alone = run.recipe.samples * run.recipe.teacher_share * (run.recipe.method == "distil")
    good = [at for at, share in lifted.items() if share >= _GOOD and at >= alone]
    return {
        "run": str(run.path),
        "method": run.recipe.method,
        "rules": run.recipe.rules.name,
        "seed": summary.seed,
        "finished": summary.finished,
        "samples": summary.samples,
        "minutes": round(summary.seconds / 60, 1),
        "samples_to_90_percent": min(good, default=None),
        "last_training_lifts": round(lifted[max(lifted)], 3) if lifted else None,
        "best_check": f"{best.lifted} of {best.episodes}" if (best := summary.best) else None,
    }


def write_report(out: Path, rows: Sequence[dict[str, Any]], curves: Sequence[Curves]) -> Path:
    with creating(out):
        _draw([row["run"] for row in rows], curves).savefig(out / "curves.png", dpi=110)
        write_csv(out / "runs.csv", list(rows[0]), (row.values() for row in rows))
        picture = base64.b64encode((out / "curves.png").read_bytes()).decode()
        write_page(out / "report.html", "runs.html", rows=rows, picture=picture)
    return out / "report.html"


def _draw(names: Sequence[str], runs: Sequence[Curves]) -> Figure:
    panels = [panel for panel in _PANELS if any(panel[0] in curves for curves in runs)]
    panels = panels or list(_PANELS[:1])
    figure = Figure((11, 3.6 * ((len(panels) + 1) // 2) + 0.25 * len(names)), layout="constrained")
    for place, (name, along, title) in enumerate(panels, 1):
        axes = figure.add_subplot((len(panels) + 1) // 2, 2, place, title=title, xlabel=along)
        for number, curves in enumerate(runs):
            points, seconds = curves.get(name, {}), curves.get("time/seconds", {})
            if along == "minutes":
                points = {seconds[at] / 60: points[at] for at in points if at in seconds}  # type: ignore[misc]
            line = ("-", "--", ":")[number // 10 % 3] + "." * (len(points) < 40)
            axes.plot(list(points), list(points.values()), line, color=f"C{number}")
        axes.grid(alpha=0.3)
        axes.set_xlim(left=0)
        if along == "samples":
            axes.xaxis.set_major_formatter(EngFormatter())
        if name.endswith("lifted"):
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend = figure.legend(figure.axes[0].lines, names, loc="outside lower left", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
