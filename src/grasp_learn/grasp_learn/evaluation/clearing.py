"""Empties bins by the twin's own logic and motions, on simulated time."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from grasp_core.arrays import Bools
from grasp_core.cell import Cell
from grasp_core.policy import Policy
from grasp_core.tasks.bin import BinSpec, is_done_with
from grasp_core.tasks.success import wilson_interval
from grasp_core.twin.supervisor import Phase
from grasp_learn.common.seeds import evaluation_rng
from grasp_learn.evaluation.evaluate import stated_cell
from grasp_learn.evaluation.film import Film
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.finetune.attempts import FaultedError
from grasp_sim.processes import in_processes
from grasp_sim.threads import cores
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt

#: What became of one bin. `ending` is `emptied`, or the outcome of the attempt that was its last.
BIN = np.dtype(
    [(name, int) for name in ("objects", "objects_left", "objects_picked", "attempts", "lifted")]
    + [("halt", np.int8), ("seconds", float), ("ending", "U12"), ("reasons", "U250")]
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
        "reasons": [each for each in bins["reasons"].tolist() if each],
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
        result["objects"] = result["objects_left"] = _inside(bench).sum()
        (_empty_bin if policy.card.is_picker else _pick_one_by_one)(bench, policy, result)
        result["halt"] = bench.task.worlds.halt[0]
    return results


def _empty_bin(bench: Rehearsal, policy: Policy, result: np.void) -> None:
    """The picker goes on by itself, and says when it has done."""
    twin = bench.twin
    bench.use(policy)
    twin.empty_bin()
    while not twin.bin_outcome:
        bench.run(
            lambda: bool(twin.bin_outcome or (twin.outcome and twin.episode > result["attempts"]))
        )
        if twin.episode > result["attempts"]:
            aloft = _count_attempt(bench, result)
            bench.run(lambda: bool(twin.bin_outcome) or not bench.is_gripping)
            _take_away(bench, result, aloft)
    result["seconds"], result["objects_left"] = bench.now_s, _inside(bench).sum()
    result["ending"] = twin.bin_outcome
    if not result["objects_left"] and twin.bin_outcome != "fault":
        result["ending"] = "emptied"
    elif twin.bin_outcome == "emptied":
        result["ending"] = "no_object"
    result["reasons"] = "" if twin.bin_outcome == "emptied" else twin.reason


def _pick_one_by_one(bench: Rehearsal, policy: Policy, result: np.void) -> None:
    misses = 0
    while not result["ending"]:
        outcome, lifts = bench.run_episode(policy), int(result["lifted"])
        aloft = _count_attempt(bench, result)
        misses = 0 if result["lifted"] > lifts else misses + 1
        if outcome == "lifted":
            with suppress(FaultedError):  # the twin's phase shows it
                bench.handle("put_down", BinSpec(bench.cell).drop_place)
            _take_away(bench, result, aloft)
        result["objects_left"], result["seconds"] = _inside(bench).sum(), bench.now_s
        faulted = bench.twin.phase == Phase.FAULT
        if is_done_with(result["objects_left"], outcome, misses, faulted):
            result["ending"] = (
                ("fault" if faulted else outcome) if result["objects_left"] else "emptied"
            )


def _count_attempt(bench: Rehearsal, result: np.void) -> int:
    """A lift counts where the twin and the world agree. Returns how many objects it has raised."""
    worlds = bench.task.worlds
    lifted = bench.twin.outcome == "lifted" and bool(worlds.lifted[0])
    result["attempts"], result["lifted"] = result["attempts"] + 1, result["lifted"] + lifted
    return int(worlds.objects_aloft[0]) if lifted else 0


def _take_away(bench: Rehearsal, result: np.void, aloft: int) -> None:
    """What lands outside the bin is taken away, as by a chute."""
    worlds, before = bench.task.worlds, result["objects_left"]
    bench.wait(_FALL_S)
    scenes, inside = worlds.scenes.copy(), _inside(bench)
    scene.take_away(scene.object_poses(scenes)[0], ~inside)
    worlds.engine.put_object(_WORLD, scenes)
    result["objects_left"] = inside.sum()
    result["objects_picked"] += min(aloft, max(before - result["objects_left"], 0))


def _inside(bench: Rehearsal) -> Bools:
    worlds = bench.task.worlds
    return BinSpec(worlds.cell).is_inside(scene.object_poses(worlds.scenes[0])[:, :2])
