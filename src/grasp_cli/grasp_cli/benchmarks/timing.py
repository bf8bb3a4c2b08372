"""Times a loop or a command, and finds how much of that the bare libraries take."""

import cProfile
import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import psutil

from grasp_cli.benchmarks import Row
from grasp_core.errors import GraspError

Stepper = Callable[[], int]  # does some work, and says how many units that was

_POLL_S = 0.005
# As a profile names them: MuJoCo's C loop and torch's kernels; the renderers and Bullet's callers.
_BARE_BUILT_INS = re.compile(r"mujoco\.|torch[._]")
_BARE_FUNCTIONS = re.compile(
    r"(raster|backdrop|heightmap)\.py:(render|paint|backdrop|_judge)|bullet/\w+\.py:(run|_render)$"
)


class Finished(NamedTuple):
    """The time, peak memory and output of a command that has run."""

    seconds: float
    megabytes: float
    output: bytes

    @property
    def metrics(self) -> Any:
        return json.loads(self.output)


def rate(step: Stepper, seconds: float) -> float:
    """Units a second."""
    started, units = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds or not units:
        units += step()
    return units / elapsed


def timed_loop(name: str, unit: str, make: Callable[[], Stepper], seconds: float) -> Row:
    """A profiler slows Python but not what it calls, so the same work again gives the bare time."""
    (step := make())()
    started, units = time.perf_counter(), list[int]()
    while (elapsed := time.perf_counter() - started) < seconds / 2 or not any(units):
        units.append(step())
    (step := make())()
    with cProfile.Profile() as profile:
        again = sum(step() for _ in units)
    bare_s = sum(entry.inlinetime for entry in profile.getstats() if _is_bare(entry.code))
    return Row(name, unit, elapsed / sum(units), bare_s / again)


def _is_bare(code: Any) -> bool:
    if isinstance(code, str):
        return bool(_BARE_BUILT_INS.search(code))
    return bool(_BARE_FUNCTIONS.search(f"{code.co_filename}:{code.co_name}"))


def python(*words: object) -> Finished:
    """A new interpreter, from its start to its end."""
    with TemporaryFile() as output, TemporaryFile() as errors:
        started, line = time.perf_counter(), [sys.executable, *map(str, words)]
        # The kernel's own figure for the peak would count the memory of this process too.
        with psutil.Popen(line, stdout=output, stderr=errors) as process:
            peak_bytes = 0
            while (status := process.poll()) is None:
                time.sleep(_POLL_S)
                peak_bytes = max(peak_bytes, process.memory_info().rss)
        seconds = time.perf_counter() - started
        for file in (output, errors):
            file.seek(0)
        if status:
            raise GraspError(
                f"{' '.join(line[1:])} failed: {errors.read()[-500:].decode(errors='replace')}"
            )
        return Finished(seconds, peak_bytes / 1e6, output.read())


def grasp(*words: object) -> Finished:
    return python("-m", "grasp_cli", *words)


def timed_command(name: str, words: Sequence[object], imports: str) -> Row:
    """Its bare time is that of importing the libraries that it cannot do without."""
    done = grasp(*words)
    return Row(name, "run", done.seconds, python("-c", f"import {imports}").seconds, done.megabytes)


def at_two_sizes(name: str, words: Callable[[int], Sequence[object]], imports: str) -> list[Row]:
    """A command with 20 and with 200 of what `name` has braces for."""
    small = timed_command(name.format(20), words(20), imports)
    large = grasp(*words(200))
    assert small.megabytes
    time_ratio, memory_ratio = large.seconds / small.seconds, large.megabytes / small.megabytes
    note = f"{time_ratio:.1f}× the time, {memory_ratio:.1f}× the memory"
    return [small, Row(name.format(200), "run", large.seconds, None, large.megabytes, note)]
