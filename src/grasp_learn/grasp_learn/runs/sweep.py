"""A sweep: a folder of runs, which Ray tasks carry through."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from grasp_core.errors import GraspError, describe_os_error
from grasp_core.files.folders import creating, replacing, require_unused
from grasp_core.files.settings import Settings, check, parse_yaml, read_json
from grasp_learn.distributed.cluster import MOST_LOSSES, connected, use_cores
from grasp_learn.runs.folder import plan_run, read_run
from grasp_learn.runs.recipe import load_recipe
from grasp_sim.engines import WARP

FILE, MAX_RUNS = "sweep.json", 500


class Sweep(Settings):
    """The runs of a sweep, as listed in `sweep.json`."""

    format: Literal[1] = 1
    runs: list[str] = Field(min_length=1)


def create_sweep(
    out: Path,
    recipes: Sequence[str],
    seeds: Sequence[int],
    overrides: Sequence[str],
    varied: Sequence[str],
    cell_file: Path | None,
) -> None:
    """Write a run folder for each combination, once all of them have been checked."""
    require_unused(out)
    axes = [list(dict.fromkeys(recipes)), *map(_values, varied), list(dict.fromkeys(seeds))]
    if (count := prod(map(len, axes))) > MAX_RUNS:  # type: ignore[arg-type]
        raise GraspError(f"that makes {count} runs, and a sweep may have {MAX_RUNS}")
    planned = []
    for number, (name, *changes, seed) in enumerate(product(*axes), 1):  # type: ignore[call-overload]
        recipe = load_recipe(name, [*overrides, *changes])
        if recipe.actors:
            raise GraspError("a sweep's runs cannot have actors; give each more cores with --cores")
        label = re.sub(r"[^\w.=-]+", "_", "-".join([Path(name).stem, *changes]).replace('"', ""))[
            :80
        ]
        run = plan_run(
            recipe, recipe.load_cell(cell_file), seed, out / f"{number:03}-{label}-seed{seed}"
        )
        planned.append(run)
    with creating(out):
        for run in planned:
            run.create()
        sweep = Sweep(runs=[run.path.name for run in planned])
        with replacing(out / FILE) as file:
            file.write(sweep.model_dump_json(indent=1).encode())


def sweep_runs(folder: Path) -> list[Path]:
    if not (path := folder / FILE).is_file():
        raise GraspError(f"{folder} is not a folder of grasp sweep: it has no {FILE}")
    return [folder / name for name in check(Sweep, read_json(path), path).runs]


def carry_out(runs: Sequence[Path], address: str | None, cores: int) -> Iterator[tuple[Path, str]]:
    """Each unfinished run as it ends, with why it failed, or "". A lost one resumes elsewhere."""
    if not (left := [run for run in runs if not read_run(run).summary.finished]):
        return
    with connected(address) as ray:
        most = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        if most and cores > most:
            raise GraspError(f"--cores is {cores}, and the largest Ray node has {most:g}")
        task = ray.remote(num_cpus=cores, max_retries=MOST_LOSSES, max_calls=1)(_finish)
        gpus = min(ray.cluster_resources().get("GPU", 0), 1)
        wanted = {run: gpus * (read_run(run).recipe.engine == WARP) for run in left}
        calls = {
            task.options(num_gpus=wanted[run]).remote(run.resolve(), cores): run for run in left
        }
        while calls:
            for call in ray.wait(list(calls), timeout=1)[0]:
                try:
                    failure = ray.get(call)
                except ray.exceptions.RayError as error:
                    failure = str(error).strip().splitlines()[-1]
                yield calls.pop(call), failure


def _finish(folder: Path, cores: int) -> str:
    from grasp_learn.runs.runner import resume

    use_cores(cores)
    if not folder.is_dir():
        return f"a worker cannot see {folder}; all nodes need the same file system"
    try:
        return "" if resume(folder, wait=True)["finished"] else "it was stopped"
    except GraspError as error:
        return str(error)
    except OSError as error:
        return describe_os_error(error)


def _values(word: str) -> list[str]:
    """`key=a,b` as `key=a` and `key=b`."""
    key, equals, text = word.partition("=")
    values: Any = parse_yaml(f"[{text}]", f"--vary {key}")
    if not (equals and values):
        raise GraspError(f"--vary takes key=value,value, such as batch=64,128, not '{word}'")
    return list(dict.fromkeys(f"{key}={json.dumps(each, default=str)}" for each in values))
