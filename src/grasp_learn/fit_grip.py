"""Fits `GRIP_WEIGHTS`, by which grasp maps are labelled, to simulated grasps of training objects.

./dev run python src/grasp_learn/fit_grip.py
"""

from functools import partial

import numpy as np
from scipy.optimize import minimize

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import load_cell
from grasp_core.network import Choice
from grasp_core.picking import Grasps, Picker
from grasp_core.sensors.observation import CLOSING, HOLDING, Observation
from grasp_core.tasks.published import Rules
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid
from grasp_learn.common.seeds import training_rng
from grasp_learn.evaluation.evaluate import run_episodes
from grasp_sim.tasks.bin.heightmap import GRIP_WEIGHTS, Heightmap
from grasp_sim.tasks.factory import make_task

BATCHES, WORLDS = 12, 128
MOST_DECISIONS = 6


def try_grasps(batch: int) -> tuple[Floats, Bools]:
    """One grasp in each tray, at random among those that meet an object and land on nothing."""
    rng, grid = training_rng(batch), TrayGrid(cell := load_cell("tray"))
    task = make_task(Rules(), cell, WORLDS, look="plain", rng=rng, horizon=MOST_DECISIONS)
    task.reset(task.all)
    truth, scenes, props = Heightmap(grid), task.worlds.scenes, task.worlds.props
    possible = truth.grasps(scenes, props)[..., :ANGLES] > 1e-3
    chosen = (possible * rng.random(possible.shape)).reshape(WORLDS, -1).argmax(axis=1)
    rows, columns, angles = np.unravel_index(chosen, possible.shape[1:])
    terms = [truth.terms(*each) for each in zip(scenes, props, rows, columns, angles, strict=True)]
    places_m = grid.to_base(grid.centres()[rows, columns])
    grasps, picker = (
        Grasps(places_m, grid.headings[angles], np.ones(WORLDS)),
        Picker(grid, task.layout),
    )
    going = [task.all]

    def act(seen: Observation) -> Choice:
        state = seen["state"]
        actions = picker.toward(Grasps(*(each[going[-1]] for each in grasps)), state)
        actions[(state[:, CLOSING] > 0) & (state[:, HOLDING] == 0), -1] = 1  # no second try
        return Choice(actions, np.zeros(len(state), bool))

    lifted = run_episodes(task, act, lambda _task, worlds, _seen: going.append(worlds))["lifted"]
    some = possible.any(axis=(1, 2, 3))
    return np.array(terms)[some], lifted[some]


def log_loss(terms: Floats, lifted: Bools, weights: Floats) -> float:
    return float(np.logaddexp(0, np.where(lifted, -1, 1) * (terms @ weights)).mean())


def main() -> None:
    terms, lifted = map(np.concatenate, zip(*map(try_grasps, range(BATCHES)), strict=True))
    loss, sizes = partial(log_loss, terms, lifted), np.abs(terms).mean(axis=0)
    found = minimize(lambda scaled: loss(scaled / sizes), np.zeros(len(sizes))).x / sizes
    print(
        f"{lifted.sum()} of {len(lifted)} lifted. Log loss: {loss(found):.3f} with these weights,"
    )
    print(f"and {loss(np.array([*GRIP_WEIGHTS.values()])):.3f} with the present ones.")
    for name, weight in zip(GRIP_WEIGHTS, found, strict=True):
        print(f'    "{name}": {weight:.1f},')


if __name__ == "__main__":
    main()
