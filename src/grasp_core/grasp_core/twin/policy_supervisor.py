"""The episodes of a policy that decides step by step."""

from collections.abc import Iterator

from grasp_core.errors import GraspError
from grasp_core.twin.policy_motions import PolicyMotions
from grasp_core.twin.supervisor import Phase, Supervisor

_ENDINGS = {
    "lifted": "lifted; a second grip confirms it",
    "no_object": "the policy sees no object; put one in the pick area",
    "gave_up": "the policy ended the episode with no lift",
    "timeout": "no lift within {} decisions",
}
_NO_PICKER = "only the picker empties a bin by itself; start the graph with policy:=bin"


class PolicySupervisor(Supervisor[PolicyMotions]):
    """An episode ends with a lift, or when the policy gives up or runs out of decisions."""

    def refusal(self, command: str) -> str:
        return _NO_PICKER if command == "empty_bin" else super().refusal(command)

    def empty_bin(self) -> str:
        raise GraspError(_NO_PICKER)

    @property
    def _doing(self) -> str:
        confirming = self.phase == Phase.RUNNING and self._motions.confirming
        return "confirming the lift" if confirming else self._reason

    def _episode(self) -> Iterator[None]:
        motions, mode = self._motions, self._mode
        settle = mode.settle or mode.single_step
        if not mode.shadow:
            yield from self._get_home()
            yield from motions.prepare()
        motions.begin_episode(settle)
        first_at, outcome = None, ""
        while not outcome:
            self.phase = Phase.RUNNING
            self._reason = "shadow mode: nothing moves" if mode.shadow else "the policy drives"
            decision = yield from motions.next_decision(settle or not self.decisions)
            if mode.single_step:
                yield from self._wait_for_step(motions.preview(decision))
            first_at = first_at or self._robot.now
            self.rate_hz = self.decisions / max(self._robot.now - first_at, 1e-3)
            self.decisions += 1
            if mode.shadow:
                motions.show(decision)
            else:
                outcome = yield from motions.carry_out(decision)
        self._end(outcome)
        self.phase, self._reason = Phase.HOLDING, _ENDINGS[outcome].format(motions.max_decisions)
