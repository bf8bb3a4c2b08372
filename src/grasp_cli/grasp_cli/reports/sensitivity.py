"""The plot of `grasp eval --sweep`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from grasp_core.files.folders import replacing
from grasp_learn.evaluation.sensitivity import ERRORS

_COLUMNS = 3


def plot_sweeps(sweeps: dict[str, list[dict[str, Any]]], path: Path) -> None:
    """A panel for each error, with the shares of lifts and of halts."""
    rows = -(-len(sweeps) // _COLUMNS)
    figure = Figure(figsize=(3.6 * _COLUMNS, 2.8 * rows), layout="constrained")
    for number, (name, points) in enumerate(sweeps.items(), 1):
        axes, values = (
            figure.add_subplot(rows, _COLUMNS, number),
            [each["value"] for each in points],
        )
        low, high = 100 * np.transpose([each["interval_95"] for each in points])
        axes.fill_between(values, low, high, color="tab:blue", alpha=0.2, linewidth=0)
        for key, label, style in (("lifted", "lifted", "o-C0"), ("halts", "halted", "s-C3")):
            shares = [100 * each[key] / each["episodes"] for each in points]
            axes.plot(values, shares, style, label=label, markersize=4)
        axes.set(xlabel=ERRORS[name].label, ylabel="% of episodes", ylim=(-4, 104))
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=90)
