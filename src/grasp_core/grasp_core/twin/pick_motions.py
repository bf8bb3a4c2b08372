"""The twin's motions under the picker: look, choose, grasp or push, carry and set down."""

from collections.abc import Generator, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.collision.heightmap import Heightmap, extent_of_removed, moved_places
from grasp_core.control.paths import Path
from grasp_core.robot.gripper import JAMMED
from grasp_core.robot.kinematics import Place, tool_pose
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.leftovers import Leftover
from grasp_core.tasks.proposals import LONGEST_M, Proposals, is_sound
from grasp_core.twin.grasp_motions import GraspMotions
from grasp_core.twin.perception import Perception
from grasp_core.twin.pick_choice import PickChoice
from grasp_core.twin.pick_paths import Pick, PickPaths
from grasp_core.twin.robot import FaultError, NextStep, Robot

_BETWEEN_LOOKS_S, _NEARLY_DOWN_RAD, _DOWN_RAD = 1.0, 0.05, 0.005
_USUAL_LOOKS, _MOST_LOOKS = 3, 12  # in doubt; and while something moves, with no pick clear of it
_STALE_S = 10.0  # after which a heightmap is old
_OVER_RIM_M = 0.025
_CLEAR_OF_BIN_M = 0.06  # from the drop zone, where the arm no longer hides the bin
_PLANNING_S = 10.0  # the most that proposals may take
_RELEASE_M = 0.03  # by which the fingers open to let go
_Result = TypeVar("_Result")


class PickMotions(GraspMotions):
    """Between picks the arm is over the drop zone, where it hides nothing of the bin."""

    def __init__(self, cell: Cell, speed_scale: float, robot: Robot, body: Body) -> None:
        super().__init__(cell, speed_scale, robot, body)
        self._zone_m = np.array(BinSpec(cell).tray.drop_zone_m)
        self._perception = Perception(cell, body, robot)
        self._choice = PickChoice(self._limits.stroke_m)
        #: On the newest heightmap, on the newest that shows the drop zone, and when that was.
        self.paths: PickPaths | None = None
        self._zone: PickPaths | None = None
        self._zone_at, self._is_current = -np.inf, False
        self._held_m = 0.0  # how far what is held may reach from the fingertips
        #: The proposal that is being carried out, or shown.
        self.proposal: np.void | None = None

    @property
    def capturing(self) -> bool:
        return self._perception.waiting

    def home(self) -> Iterator[None]:
        """Set what is held down in the drop zone, rise clear of the bin, open and go home."""
        robot = self._robot
        self._require_above_table()
        if robot.gripper.holding:
            yield from self._set_down_at(self._zone_m, spread=True)
        if not self._is_home() and self.height_m < self._clear_height_m - 0.005:
            yield from self._go_to_height(self._clear_height_m)
        yield from super().home()

    def put_down(self, place: Place) -> Iterator[None]:
        place_m = np.array(place[:2])
        yield from self._set_down_at(place_m, spread=np.allclose(place_m, self._zone_m))

    def find_bin(self, stay: bool) -> Iterator[None]:
        """With the arm at home and then, unless it is to `stay`, over the drop zone."""
        self._choice, self.proposal = PickChoice(self._limits.stroke_m), None
        self.paths, self._is_current = None, False
        yield from self._take_in((yield from self._perception.register(anew=True)))
        if not stay:
            yield from self._carry_to(self._zone_m)
            yield from self._take_in((yield from self._perception.register(anew=False)))
            self._is_current = True

    def next_pick(self) -> Generator[None, None, Pick | list[Leftover]]:
        """Plan, and meanwhile set down what is held. With no pick, what is left."""
        if self._robot.gripper.holding:
            lowering = yield from self._plan_lowering(spread=True)
            end = lowering.joints[-1]
            found = yield from _together(self._release_after(lowering), self._plan(end))
            if np.abs(self._robot.joints - end).max() < _DOWN_RAD:  # or a contact has stopped it
                return found
        return (yield from self._plan(self._robot.joints))

    def seen_at(self, joints: Floats) -> str:
        """Words to follow "goes", if the open gripper or the arm is in a recent heightmap there."""
        paths = self._recent_paths
        touches = paths and paths.depths_m(joints[None], self._limits.stroke_m).any()
        return "through something that the camera has seen" if touches else ""

    def preview(self, pick: Pick) -> NextStep:
        return NextStep((pick.push or pick.approach).joints[-1], "" if pick.push else "close")

    def carry_out(self, pick: Pick) -> Generator[None, None, str]:
        """Returns `lifted` or `missed`, or "" after a push. The arm ends over the drop zone."""
        robot, proposal = self._robot, pick.proposal
        is_in = yield from self.approach(pick)
        if pick.push or not is_in:
            if is_in:
                yield from self._follow(pick.carry)
            self._choice.note(proposal, lifted=False)
            return "" if pick.push else "missed"
        assert self.paths
        before, self._held_m = self.paths.heightmap, LONGEST_M / 2
        after = yield from self._lift(pick)
        lifted, self._is_current = bool(robot.gripper.holding), True
        removed_m = extent_of_removed(before, after, proposal["pose"][:3, 3])
        self._held_m = max(removed_m, proposal["extent_m"]) if lifted else 0.0
        self._choice.note(proposal, lifted)
        return "lifted" if lifted else "missed"

    @property
    def _recent_paths(self) -> PickPaths | None:
        """Someone may have changed the cell since an older heightmap."""
        return self.paths if self._robot.now - self._perception.taken_at < _STALE_S else None

    @property
    def _clear_height_m(self) -> float:
        stated_m = max(self._limits.slow_below_m, BinSpec(self._cell).model.rim_m) + _OVER_RIM_M
        return max(stated_m, paths.travel_height_m) if (paths := self._recent_paths) else stated_m

    def _in_the_way(self, target: Floats, measured: Floats) -> str:
        return self.seen_at(target) or super()._in_the_way(target, measured)

    def _plan(self, start: Floats) -> Generator[None, None, Pick | list[Leftover]]:
        """Objects may still roll, so it plans on one look and takes another before it goes."""
        robot, is_current, self._is_current = self._robot, self._is_current, False
        paths = self.paths if is_current and self.paths else (yield from self._look())
        proposals = yield from self._proposals(paths.heightmap)
        for looks in range(1, _MOST_LOOKS + 1):
            earliest = self._perception.taken_at + _BETWEEN_LOOKS_S
            while robot.now < earliest or self._is_lowering_to(start):
                yield
            before, after = paths.heightmap, (yield from self._heightmap())
            moved_m = yield from robot.compute(partial(moved_places, before, after))
            paths = yield from self._take_in(after if len(moved_m) else after.confirmed_by(before))
            if len(moved_m):
                proposals = yield from self._proposals(paths.heightmap)
            choose = partial(self._choice.choose, proposals, paths, start, moved_m)
            found = yield from robot.compute(choose)
            if isinstance(found, Pick):
                is_sure = not len(moved_m)
            else:  # holes in the depth come and go
                is_sure = not (len(moved_m) or any(each.is_unmeasured for each in found))
            if is_sure or (looks >= _USUAL_LOOKS and (isinstance(found, Pick) or not len(moved_m))):
                break
        self.proposal = found.proposal if isinstance(found, Pick) else None
        return found

    def _is_lowering_to(self, joints: Floats) -> bool:
        left_rad = np.abs(self._robot.joints - joints).max()
        return bool(self._robot.gripper.holding and left_rad > _NEARLY_DOWN_RAD)

    def _lift(self, pick: Pick) -> Generator[None, None, Heightmap]:
        """Grasp, and return the bin as that has left it."""
        return (yield from _together(self.grasp(pick), self._look_on_the_way()))

    def _look_on_the_way(self) -> Generator[None, None, Heightmap]:
        """At the drop zone while the arm is in the bin, and at the bin once it has left."""
        yield from self._look_at_zone()
        while self._apart_m(self._zone_m) > _CLEAR_OF_BIN_M:
            yield
        return (yield from self._look()).heightmap

    def _look_at_zone(self) -> Generator[None, None, None]:
        self._zone, self._zone_at = (yield from self._look()), self._robot.now

    def _look(self) -> Generator[None, None, PickPaths]:
        return (yield from self._take_in((yield from self._heightmap())))

    def _heightmap(self) -> Generator[None, None, Heightmap]:
        is_out = self.height_m > BinSpec(self._cell).model.rim_m
        return (yield from self._perception.look(self._held_m * is_out))

    def _take_in(self, heightmap: Heightmap) -> Generator[None, None, PickPaths]:
        mapper = self._perception.mapper
        assert mapper
        self.paths = yield from self._robot.compute(
            lambda: PickPaths(self._cell, self._limits, self._body, heightmap, mapper.empty)
        )
        return self.paths

    def _proposals(self, heightmap: Heightmap) -> Generator[None, None, Proposals]:
        robot, taken_at, since = self._robot, self._perception.taken_at, self._robot.now
        robot.send_heightmap(heightmap, taken_at)
        while not (robot.proposals and robot.proposals[0] == taken_at):
            if robot.now - since > _PLANNING_S:
                raise FaultError("policy", "no proposals came in time", "check policy_server")
            yield
        (_, proposals), robot.proposals = robot.proposals, None
        if not is_sound(proposals, self._limits.stroke_m):
            cause = "a proposal is not a pose and an opening of this gripper"
            raise FaultError("policy", cause, "check what publishes policy/proposals")
        return proposals

    def _set_down_at(self, place_m: Floats, spread: bool) -> Iterator[None]:
        """It first looks at that place from elsewhere, unless it has just done so."""
        self._require_own_grip()
        if not spread or self._robot.now - self._zone_at > _STALE_S:
            centre_m = np.array(self._cell.object.area_centre_m)
            yield from self._carry_to(centre_m if spread else self._zone_m)
            yield from self._look_at_zone()
        yield from self._carry_to(place_m)
        yield from self._release_after((yield from self._plan_lowering(spread)))

    def _carry_to(self, place_m: Floats) -> Iterator[None]:
        if self._apart_m(place_m) > 0.005:
            way = partial(self._way_over, place_m, self._held_m)
            if not (path := (yield from self._robot.compute(way))):
                cause = "it has no clear way to x {:.2f}, y {:.2f}".format(*place_m)
                raise FaultError("arm", cause, "clear what stands in its way")
            yield from self._follow(path)

    def _way_over(self, place_m: Floats, held_m: float) -> Path | None:
        assert self.paths
        return self.paths.carry(self._robot.joints, place_m, held_m, self._robot.gripper.opening_m)

    def _apart_m(self, place_m: Floats) -> float:
        tips_m = tool_pose(self._robot.joints, self._body.chain)[:2, 3]
        return float(np.linalg.norm(tips_m - place_m))

    def _plan_lowering(self, spread: bool) -> Generator[None, None, Path]:
        assert self._zone
        way = partial(self._zone.lower, self._robot.joints, self._held_m, self._released_m, spread)
        if not (path := (yield from self._robot.compute(way))):
            cause = "there is no room to set the object down"
            raise FaultError("gripper", cause, "take hold of it, call release, clear the drop zone")
        return path

    def _release_after(self, lowering: Path) -> Iterator[None]:
        yield from self._lower_along(lowering)
        self._set_opening(self._released_m)
        yield from self.wait_for_gripper()
        if self._robot.gripper.holding:
            raise FaultError(*JAMMED)
        self._held_m, self._zone_at = 0.0, -np.inf

    @property
    def _released_m(self) -> float:
        return float(min(self._robot.gripper.opening_m + _RELEASE_M, self._limits.stroke_m))


def _together(
    motion: Iterator[None], work: Generator[None, None, _Result]
) -> Generator[None, None, _Result]:
    """Run both until both have ended, and return what the second does."""
    try:
        while True:
            next(motion, None)
            next(work)
            yield
    except StopIteration as end:
        result: _Result = end.value
    finally:
        work.close()
    yield
    yield from motion
    return result
