"""Which nodes of the control path are alive, and what they report."""

from collections.abc import Iterable, Iterator

from grasp_core.problems import Problem
from grasp_core.twin.robot import Robot

WATCHED = ("iiwa_bridge", "gripper_driver", "zivid_bridge", "policy_server")
SILENT_S = 0.2
_BLIND = Problem("arm", "its joint states have stopped", "check the arm's driver")
_NO_FORCE = Problem("arm", "its force readings have stopped", "check arm.wrench_topic's publisher")


class Health:
    """The newest heartbeat of each node that the twin depends on."""

    def __init__(self, robot: Robot, has_policy: bool) -> None:
        self._robot = robot
        self._watched = [node for node in WATCHED if has_policy or node != "policy_server"]
        self._reports: dict[str, tuple[float, Problem | None]] = {}

    def report(self, node: str, problem: Problem | None) -> None:
        self._reports[node] = self._robot.now, problem

    def problems(self) -> Iterator[Problem]:
        """All that is wrong, from the arm's end of the control path."""
        robot = self._robot
        blind = robot.now - robot.joints_at > SILENT_S
        for node in self._watched:
            if node not in self._reports:
                yield Problem("software", f"{node} has not started yet", "wait a moment")
                continue
            heard_at, problem = self._reports[node]
            # A frozen bridge stops its joint states and its beats at once; either may lapse first.
            patience_s = SILENT_S / 2 if blind and node == "iiwa_bridge" else SILENT_S
            if robot.now - heard_at > patience_s:
                remedy = "if it does not come back, restart the graph"
                yield Problem("software", f"{node} fell silent", remedy)
            elif problem:
                yield problem
        if blind:
            yield _BLIND
        elif robot.feels_force and robot.joints_at - robot.force_at > SILENT_S:
            yield _NO_FORCE


def as_it_stands(fault: Problem, problems: Iterable[Problem]) -> Problem:
    """A problem that stopped the arm, saying so if it has passed and only reset is wanted."""
    remedy = "that has passed, so reset"
    if fault.device == "software":
        return fault if fault in problems else fault._replace(remedy=remedy)
    if any(problem.device == fault.device for problem in problems):
        return fault
    return fault._replace(remedy=f"{remedy}. If it comes again, {fault.remedy}")
