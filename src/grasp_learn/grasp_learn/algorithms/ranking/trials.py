"""Tries several of the picker's grasps on each heap, by the twin's own motions."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from grasp_core.arrays import Floats, Records
from grasp_core.cell import Cell
from grasp_core.collision.heightmap import Heightmap
from grasp_core.collision.mapping import Mapper
from grasp_core.collision.registration import Sighting
from grasp_core.control.paths import Path
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import BinSpec
from grasp_core.twin.grasp_motions import GraspMotions
from grasp_core.twin.perception import find_bin
from grasp_core.twin.pick_paths import Pick, PickPaths
from grasp_core.twin.robot import FaultError
from grasp_core.twin.wrist_perception import Shot, WristMapper
from grasp_description.surfaces import body_of
from grasp_learn.algorithms.ranking.outcomes import OUTCOME
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_sim.tasks.bin.worlds import TrayWorlds
from grasp_sim.world import scene

_WORLD = np.zeros(1, int)
_MOST_STUCK, _STILL = 2, 0.001
_EMPTY_HANDED_M = 0.03  # over a grasp that has got nothing, no more can happen
_NOISE = 0.0, 0.7, 1.5, 3.0  # on the log-odds by which each of a heap's grasps is chosen
#: The bin's mapper, the joints that picks start from, and what maps a heap from there.
_Survey = tuple[Mapper, Floats, Callable[[Floats], Heightmap]]


class GraspTrials(Rehearsal):
    """The arm is put straight over each grasp, and the heap is put back after it."""

    def __init__(self, policy: Policy, cell: Cell, look: str, engine: str) -> None:
        super().__init__(policy.card, cell, look=look, engine=engine, objects="varied")
        self.use(policy)
        self._body, self._limits = body_of(cell.robot), cell.limits(mapped=True)

    def empty_one_bin(self, rng: np.random.Generator) -> Iterator[Records]:
        """Records of `OUTCOME`. A lift takes its object away, until none succeeds any more."""
        self.set_up(rng)
        self._motions = GraspMotions(self.cell, 1.0, self._robot, self._body)
        worlds, stuck = self.task.worlds, 0
        assert isinstance(worlds, TrayWorlds)
        heap = scene.object_poses(worlds.scenes[0]).copy()
        try:
            survey = self._survey_from_wrist if self.cell.camera.on_wrist else self._survey
            mapper, aside, look = survey(heap)
        except GraspError:  # this look's camera is too poor
            return
        while stuck < _MOST_STUCK:
            self._put_back(heap, aside)
            worlds.wait_for_objects(_WORLD, _STILL)
            heap, after = scene.object_poses(worlds.scenes[0]).copy(), None
            for pick, outcome in [*self._choose(look(heap), mapper, aside, rng)]:
                self._try(pick, heap, outcome)
                yield outcome
                if outcome["lifted"] and after is None:
                    after = scene.object_poses(worlds.scenes[0]).copy()
                    scene.take_away(after, after[:, 2] > pick.carry.tips_m[-1, 2] - 0.08)
            heap, stuck = (heap, stuck + 1) if after is None else (after, 0)

    def _survey(self, heap: Floats) -> _Survey:
        sightings = [self._sighting()]
        self._put_back(heap, aside := self._aside(find_bin(self.cell, sightings)))
        mapper = find_bin(self.cell, [*sightings, self._sighting()])

        def look(_: Floats) -> Heightmap:
            capture, robot_m = self.capture(), self._body.points(aside, self._limits.stroke_m)
            return mapper.build(capture.depth_m, capture.colour, robot_m)

        return mapper, aside, look

    def _survey_from_wrist(self, heap: Floats) -> _Survey:
        def shots(heap: Floats, viewpoints: list[Floats]) -> Iterator[Shot]:
            for joints in viewpoints:
                self._put_back(heap, joints)
                yield Shot(self.capture(), self._robot.joints, self._limits.stroke_m)

        stops = plan_viewpoints(self.cell, BinSpec(self.cell).model)
        survey = [*shots(heap, [*stops.turned, stops.drop_zone, *stops.bin])]
        found = WristMapper(self.cell, self._body, survey)
        return found.mapper, stops.bin[-1], lambda heap: found.heightmap([*shots(heap, stops.bin)])

    def _sighting(self) -> Sighting:
        return Sighting(self.capture().depth_m, *self._body.skin(self._robot.joints))

    def _aside(self, mapper: Mapper) -> Floats:
        """The joints over the drop zone."""
        paths = PickPaths(self.cell, self._limits, self._body, mapper.empty, mapper.empty)
        zone_m = np.array(BinSpec(self.cell).tray.drop_zone_m)
        if not (path := paths.carry(self.cell.home, zone_m, 0.0, self._limits.stroke_m)):
            raise GraspError("the arm has no clear way to the drop zone")
        return np.asarray(path.joints[-1])

    def _put_back(self, heap: Floats, joints: Floats) -> None:
        worlds = self.task.worlds
        dynamics = worlds.dynamics[_WORLD]
        dynamics["poses"], dynamics["joints"] = heap, joints
        worlds.reset(_WORLD, dynamics)
        self._pass_time()

    def _choose(
        self, heightmap: Heightmap, mapper: Mapper, start: Floats, rng: np.random.Generator
    ) -> Iterator[tuple[Pick, Records]]:
        paths = PickPaths(self.cell, self._limits, self._body, heightmap, mapper.empty)
        grasps = self._policy.planner.grasps(heightmap)
        scores = grasps.proposals["score"].clip(1e-4, 1 - 1e-4)
        logits = np.log(scores / (1 - scores))
        for noise in _NOISE:
            for row in np.argsort(-logits - noise * rng.gumbel(size=len(logits)))[:10]:
                if np.isfinite(logits[row]) and isinstance(
                    pick := paths.pick(grasps.proposals[row], start), Pick
                ):
                    outcome, logits[row] = np.zeros((), OUTCOME), -np.inf
                    outcome["patch"] = grasps.patches[row]
                    outcome["features"] = grasps.features[row]
                    yield pick, outcome
                    break

    def _try(self, pick: Pick, heap: Floats, outcome: Records) -> None:
        worlds, rising = self.task.worlds, pick.top + 1
        pick = pick._replace(
            approach=Path(*(each[pick.entry :] for each in pick.approach)),
            entry=0,
            carry=Path(*(each[:rising] for each in pick.carry)),
        )
        self._put_back(heap, pick.approach.joints[0])
        clear_m = pick.approach.tips_m[-1, 2] + _EMPTY_HANDED_M
        try:
            for _ in chain(self._motions.approach(pick), self._motions.grasp(pick)):
                self._pass_time()
                outcome["periods"] += 1
                fingers = self._robot.gripper
                has_missed = fingers.opening_m < 0.001 and self._motions.height_m > clear_m
                if has_missed or worlds.halt[0] or worlds.unstable[0]:
                    break
        except FaultError:
            return
        outcome["lifted"] = worlds.objects_aloft[0] > 0 and self._robot.gripper.holding
        outcome["lifted"] &= not (worlds.halt[0] or worlds.unstable[0])
        outcome["halted"], outcome["force_n"] = worlds.halt[0] > 0, worlds.peak_force_n[0]
