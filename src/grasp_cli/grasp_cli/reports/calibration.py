"""A calibration as figures, as text and as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from grasp_core.arrays import Bools
from grasp_core.calibration.hand_eye import Calibration, describe
from grasp_core.calibration.pictures import Pairs

_UNITS = np.array([1000, 180 / np.pi])  # to mm and degrees


def metrics_of(found: Calibration, pairs: Pairs, eye_in_hand: bool) -> dict[str, Any]:
    """Pairs are numbered from 0, as in the input."""
    camera, board = ("flange", "base") if eye_in_hand else ("base", "flange")
    metrics = {"camera_to_base": None, f"camera_to_{camera}": found.camera_pose.tolist()}
    metrics |= {
        f"board_to_{board}": found.board_pose.tolist(),
        "dropped": sorted([*_numbers(pairs, ~found.kept), *_unseen(pairs)]),
        "board_not_found": _unseen(pairs),
        "turned": _numbers(pairs, found.turned),
        "scale": found.scale,
        "residuals": [
            {"pair": number, "mm": mm, "deg": deg}
            for number, (mm, deg) in zip(pairs.numbers, found.residuals * _UNITS, strict=True)
        ],
    }
    for name in ("rms", "held_out", "uncertainty"):
        metrics[f"{name}_mm"], metrics[f"{name}_deg"] = getattr(found, name) * _UNITS
    return metrics


def describe_calibration(found: Calibration, pairs: Pairs) -> list[str]:
    notes = np.where(found.kept, np.where(found.turned, "half a turn round", ""), "dropped")
    lines = ["pair      mm       °"]
    for number, (mm, deg), note in zip(pairs.numbers, found.residuals * _UNITS, notes, strict=True):
        lines.append(f"{number:4} {mm:7.2f} {deg:7.3f}  {pairs.names[number]} {note}".rstrip())
    lines += [f"{number:4} no board found in {pairs.names[number]}" for number in _unseen(pairs)]
    lines += ["", "The camera's pose (m):"]
    lines += ["".join(f"{value:11.6f}" for value in row) for row in found.camera_pose]
    dropped = ", ".join(map(str, _numbers(pairs, ~found.kept))) or "none"
    lines += [
        "",
        f"Outliers, counting from 0: {dropped}",
        f"Residual:    {describe(found.rms)} RMS over {found.kept.sum()} pairs",
        f"Held out:    {describe(found.held_out)} RMS, each pair against a fit without it",
        f"Uncertainty: {describe(found.uncertainty)} at 95%, if the lens and the robot are true",
    ]
    if found.scale != 1:
        lines.append(
            f"The true square size is {1 / found.scale:.4f} of that used; this allows for it."
        )
    elif not found.scale_checked:
        lines.append("The positions spread too little to show a wrong square size; measure it.")
    return lines


def draw_calibration(found: Calibration, pairs: Pairs, path: Path) -> None:
    figure = Figure((11, 4.5), layout="constrained")
    panels = figure.subplot_mosaic([["mm", "view"], ["degrees", "view"]], width_ratios=(3, 2))
    colours = np.where(found.kept, "C0", "C3").tolist()
    for name, sizes in zip(("mm", "degrees"), (found.residuals * _UNITS).T, strict=True):
        axes, top = panels[name], 2 * sizes[found.kept].max() + 1e-6
        axes.vlines(pairs.numbers, 0, sizes, colours, linewidth=min(200 / len(sizes), 8))
        axes.set(ylim=(0, top), ylabel=f"residual, {name}", xlabel="pair; outliers are red")
        axes.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    x, y, z = pairs.boards[:, :3, 3].T
    panels["view"].scatter(np.degrees(np.arctan2(x, z)), np.degrees(np.arctan2(y, z)), c=colours)
    panels["view"].set(
        title="Where the camera saw the board", xlabel="degrees right", ylabel="degrees down"
    )
    panels["view"].set_aspect("equal", "datalim")
    panels["view"].invert_yaxis()
    figure.savefig(path, dpi=100)


def _numbers(pairs: Pairs, chosen: Bools) -> list[int]:
    return [number for number, is_chosen in zip(pairs.numbers, chosen, strict=True) if is_chosen]


def _unseen(pairs: Pairs) -> list[int]:
    return sorted(set(range(len(pairs.names))) - set(pairs.numbers))
