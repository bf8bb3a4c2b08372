"""Keeps each control period of some simulated episodes, to make a video of."""

from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path

from grasp_core.arrays import Floats, Ints, Pixels
from grasp_core.cell import Cell
from grasp_core.files.folders import draft_of
from grasp_core.sensors.observation import Observation
from grasp_sim.render.video import VideoWriter
from grasp_sim.tasks.base import Task
from grasp_sim.world.worlds import Worlds

_FILMED = 5  # episodes of each look


class Film:
    """Clips that are shown one after another: the scene, beside the policy's newest image."""

    def __init__(self) -> None:
        self._clips: dict[Hashable, list[tuple[Pixels, Floats, Floats]]] = defaultdict(list)
        self._cell: Cell | None = None

    def add(self, clip: Hashable, image: Pixels, worlds: Worlds, world: int) -> None:
        self._cell = worlds.cell
        self._clips[clip].append((image, worlds.scenes[world].copy(), worlds.props[world].copy()))

    def watch(self, look: Hashable, task: Task, deciding: Ints, seen: Observation) -> None:
        """Call before each decision of a batch."""
        shown = {world: seen["image"][row].copy() for row, world in enumerate(deciding[:_FILMED])}

        def after_a_period(worlds: Ints) -> None:
            for world in worlds[worlds < _FILMED]:
                self.add((look, world), shown[world], task.worlds, world)

        task.after_a_period = after_a_period

    def write(self, path: Path) -> None:
        assert self._cell
        writer = VideoWriter(self._cell)
        frames = (writer.frame(*shot) for clip in self._clips.values() for shot in clip)
        with draft_of(path) as draft:
            writer.write(draft, frames)
