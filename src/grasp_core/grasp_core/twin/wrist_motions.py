"""The picker's motions with a camera on the wrist, which the arm must carry to each look."""

from collections.abc import Generator, Iterator, Sequence
from functools import partial

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.collision.heightmap import Heightmap
from grasp_core.collision.mapping import Layers
from grasp_core.collision.registration import Pinhole
from grasp_core.control.paths import Path, plan_path
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import heading, pointing_down, tool_pose
from grasp_core.sensors.observation import View
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.leftovers import Leftover
from grasp_core.twin.perception import mapper_for
from grasp_core.twin.pick_choice import PickChoice
from grasp_core.twin.pick_motions import PickMotions
from grasp_core.twin.pick_paths import Pick, PickPaths
from grasp_core.twin.robot import FaultError, Robot
from grasp_core.twin.wrist_perception import Shot, WristMapper, WristPerception

_BLENDS_M = 0.04, 0.0
_THERE_RAD = 0.005


class WristMotions(PickMotions):
    """Between picks the arm is high over the bin. See docs/wrist-camera.md."""

    _perception: WristPerception
    _mapper: WristMapper

    def __init__(self, cell: Cell, speed_scale: float, robot: Robot, body: Body) -> None:
        super().__init__(cell, speed_scale, robot, body)
        self._perception, task = WristPerception(cell, body, robot), BinSpec(cell)
        self._viewpoints = self._stated_viewpoints = plan_viewpoints(cell, task.model)
        # Until it has looked, all of the bin and the drop zone may be filled to the top.
        lens = View.for_heightmaps(cell).lens(cell.camera)
        camera = Pinhole(cell.camera_pose(self._viewpoints.bin[0]), lens)
        empty = mapper_for(cell, camera, task.model).empty
        top_m = np.full_like(empty.clearance_m, task.top_m + cell.camera.error_m)
        full = empty._replace(clearance_m=top_m)
        self._unmeasured = PickPaths(cell, self._limits, body, full, full)
        self._stays = self._in_doubt = False
        self._surroundings: list[Layers] = []

    def find_bin(self, stay: bool) -> Iterator[None]:
        """From the drop zone and three ways over the bin; or, to `stay`, from where the arm is."""
        self._choice, self.proposal = PickChoice(self._limits.stroke_m), None
        self.paths, self._stays, self._surroundings = None, stay, []
        stated = self._stated_viewpoints
        survey = yield from self._shoot_from([*stated.turned, stated.drop_zone, *stated.bin])
        self._mapper = mapper = yield from self._perception.fit(survey)
        if not stay:
            yield from self._note_surroundings(survey[len(stated.turned)])
            yield from self._centre_viewpoints()
        build = partial(mapper.heightmap, survey[-len(stated.bin) :], *self._surroundings)
        yield from self._take_in((yield from self._robot.compute(build)))

    def next_pick(self) -> Generator[None, None, Pick | list[Leftover]]:
        """Before it gives up on a place that it has no depth of, it looks from more poses."""
        if self._robot.gripper.holding and not self._stays:
            yield from self._set_down_at(self._zone_m, spread=True)
        for in_doubt in (False, True):
            self._in_doubt = in_doubt
            yield from self._look()
            self._is_current = True
            found = yield from self._plan(self._robot.joints)
            if isinstance(found, Pick) or not any(each.is_unmeasured for each in found):
                break
        return found

    def _lift(self, pick: Pick) -> Generator[None, None, Heightmap]:
        """It first rises over the grasp's own place, to see how much has left the bin."""
        assert self.paths
        carry, proposal = pick.carry, pick.proposal
        over = proposal["pose"][:2, 3], self._looking_reach_m, proposal["opening_m"]
        way = partial(self.paths.carry, carry.joints[pick.top], *over)
        if rise := (yield from self._robot.compute(way)):
            risen = Path(*(each[: pick.top + 1] for each in carry))
            pick = pick._replace(carry=risen.then(rise), top=pick.top + rise.top)
        yield from self.grasp(pick)
        shot = yield from self._perception.shoot()
        return (yield from self._robot.compute(partial(self._mapper.heightmap, [shot])))

    def carry_out(self, pick: Pick) -> Generator[None, None, str]:
        """Only after a lift or a push does the arm go to the drop zone."""
        outcome = yield from super().carry_out(pick)
        if outcome == "lifted":
            yield from self._carry_to(self._zone_m)
        return outcome

    def _set_down_at(self, place_m: Floats, spread: bool) -> Iterator[None]:
        """It looks at that place from right above, past what it holds."""
        self._require_own_grip()
        yield from self._carry_to(place_m)
        shot = yield from self._perception.shoot()
        heightmap = yield from self._robot.compute(partial(self._mapper.heightmap, [shot]))
        self._zone = yield from self._take_in(heightmap)
        if spread:
            yield from self._note_surroundings(shot)
        yield from self._release_after((yield from self._plan_lowering(spread)))

    def _way_over(self, place_m: Floats, held_m: float) -> Path | None:
        """High enough to look from, unless an obstacle is in that way."""
        high = super()._way_over(place_m, max(held_m, self._looking_reach_m))
        return high or super()._way_over(place_m, held_m)

    @property
    def _looking_reach_m(self) -> float:
        """To carry something that reaches this far takes the arm up to where it can look."""
        tips_m = tool_pose(self._viewpoints.drop_zone, self._body.chain)[2, 3]
        return float(tips_m - self._mapper.model.rim_m)

    def _heightmap(self) -> Generator[None, None, Heightmap]:
        viewpoints = self._viewpoints
        shots = yield from self._shoot_from(viewpoints.turned * self._in_doubt + viewpoints.bin)
        build = partial(self._mapper.heightmap, shots, *self._surroundings)
        return (yield from self._robot.compute(build))

    def _note_surroundings(self, shot: Shot) -> Iterator[None]:
        layers = yield from self._robot.compute(partial(self._mapper.surroundings, shot))
        self._surroundings = [layers]

    def _centre_viewpoints(self) -> Iterator[None]:
        """From now on, centre the view on the bin as it was found."""
        try:
            plan = partial(plan_viewpoints, self._cell, self._mapper.model)
            self._viewpoints = yield from self._robot.compute(plan)
        except GraspError as error:
            raise FaultError("camera", str(error), "put the tray back in its place") from None

    def _shoot_from(self, viewpoints: Sequence[Floats]) -> Generator[None, None, list[Shot]]:
        if self._stays:
            return [(yield from self._perception.shoot())]
        robot, shots = self._robot, []
        for joints in viewpoints:
            if np.abs(robot.joints - joints).max() > _THERE_RAD:
                if not (path := (yield from robot.compute(partial(self._way, joints)))):
                    cause = "it has no clear way to where its camera looks from"
                    raise FaultError("arm", cause, "clear what stands in its way")
                yield from self._follow(path)
            shots.append((yield from self._perception.shoot()))
        return shots

    def _way(self, goal: Floats) -> Path | None:
        """Straight up and over, clear of all that the cell file allows and all that was seen."""
        start, chain = self._robot.joints, self._body.chain
        up, end = tool_pose(start, chain), tool_pose(goal, chain)
        up[2, 3] = max(up[2, 3], end[2, 3])
        # The shorter turn to the goal's heading may lie beyond the last joint's limit.
        midway = pointing_down(float(heading(tool_pose((start + goal) / 2, chain))))
        midway[:3, 3] = (up[:3, 3] + end[:3, 3]) / 2
        maps = [self._unmeasured, *([self.paths] if self.paths else [])]
        for blend_m in _BLENDS_M:
            path = plan_path(start, [up, midway, end], chain, self._limits, blend_m)
            opening_m = self._robot.gripper.opening_m
            if path and not any(m.depths_m(path.joints[path.top :], opening_m).any() for m in maps):
                return path
        return None
