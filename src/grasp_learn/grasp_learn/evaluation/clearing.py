"""Empties bins by the twin's own logic and motions, on simulated time."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_core.tasks.bin import BinSpec, is_done_with
from grasp_core.tasks.success import wilson_interval
from grasp_core.twin.supervisor import Phase
from grasp_learn.common.seeds import evaluation_rng
from grasp_learn.evaluation.evaluate import stated_cell
from grasp_learn.evaluation.film import Film
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.finetune.loop import FaultedError
from grasp_sim.processes import in_processes
from grasp_sim.threads import cores
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt

#: What became of one bin. `ending` is `emptied`, or the outcome of the attempt that was its last.
BIN = np.dtype(
    [(name, int) for name in ("objects", "objects_left", "objects_picked", "attempts", "lifted")]
    + [("halt", np.int8), ("seconds", float), ("ending", "U12")]
)
_WORLD = np.zeros(1, int)
_FALL_S = 0.5


def clear_bins(
    policy: Policy,
    bins: int,
    seed: int,
    *,
    cell: Cell,
    looks: Sequence[str],
    engine: str,
    objects: str,
    film: Film | None = None,
) -> dict[str, Any]:
    """Counts over `bins`, which take turns at the looks. `film` gets all of the first."""
    cell.require_task("bin", "the clear protocol")
    stated = stated_cell(policy.card, cell)
    clear = partial(_clear_some, policy, seed, stated, cell, looks, engine, objects)
    numbers = np.arange(bins)
    filmed = clear(numbers[:1], film) if film else np.zeros(0, BIN)
    spread: Callable[..., Any] = in_processes
    return summarise_bins(np.concatenate([filmed, spread(clear, numbers[len(filmed) :], cores())]))


def summarise_bins(bins: np.typing.NDArray[np.void]) -> dict[str, Any]:
    totals = {
        name: int(bins[name].sum()) for name in ("attempts", "lifted", "objects", "objects_left")
    }
    causes = Counter(Halt(halt).name.lower() for halt in bins["halt"] if halt)
    return totals | {
        "interval_95": wilson_interval(totals["lifted"], totals["attempts"]),
        "halts": causes.total(),
        "halt_causes": dict(causes),
        "bins": len(bins),
        "bins_emptied": int((bins["objects_left"] == 0).sum()),
        "endings": dict(Counter(bins["ending"].tolist())),
        "picks_per_hour": round(3600 * bins["objects_picked"].sum() / bins["seconds"].sum(), 1),
    }


def _clear_some(
    policy: Policy,
    seed: int,
    stated: Cell,
    actual: Cell,
    looks: Sequence[str],
    engine: str,
    objects: str,
    numbers: np.typing.NDArray[np.int64],
    film: Film | None = None,
) -> np.typing.NDArray[np.void]:
    torch.set_num_threads(1)  # each process decides on one image at a time
    results = np.zeros(len(numbers), BIN)
    for number, result in zip(numbers.tolist(), results, strict=True):
        bench = Rehearsal(policy.card, stated, actual, looks[number % len(looks)], engine, objects)
        bench.film = film
        bench.set_up(evaluation_rng(seed, number))
        _clear(bench, policy, result)
    return results


def _clear(bench: Rehearsal, policy: Policy, result: np.void) -> None:
    """What lands in the drop zone is taken away, as by a chute."""
    task, worlds, misses = BinSpec(bench.cell), bench.task.worlds, 0

    def inside() -> np.typing.NDArray[np.bool_]:
        return BinSpec(worlds.cell).is_inside(scene.object_poses(worlds.scenes[0])[:, :2])

    result["objects"] = result["objects_left"] = inside().sum()
    while not result["ending"]:
        outcome = bench.run_episode(policy)
        lifted, aloft = outcome == "lifted" and bool(worlds.lifted[0]), int(worlds.objects_aloft[0])
        result["attempts"], result["lifted"] = result["attempts"] + 1, result["lifted"] + lifted
        misses, before = 0 if lifted else misses + 1, result["objects_left"]
        if outcome == "lifted":
            with suppress(FaultedError):  # the twin's phase shows it
                bench.handle("put_down", task.drop_place)
            result["seconds"] = bench.now_s
            bench.wait(_FALL_S)
            scenes = worlds.scenes.copy()
            scene.take_away(scene.object_poses(scenes)[0], ~inside())
            worlds.engine.put_object(_WORLD, scenes)
        result["objects_left"], result["seconds"] = inside().sum(), bench.now_s
        if lifted:
            result["objects_picked"] += min(aloft, max(before - result["objects_left"], 0))
        faulted = bench.twin.phase == Phase.FAULT
        if is_done_with(result["objects_left"], outcome, misses, faulted):
            result["ending"] = (
                ("fault" if faulted else outcome) if result["objects_left"] else "emptied"
            )
    result["halt"] = worlds.halt[0]
