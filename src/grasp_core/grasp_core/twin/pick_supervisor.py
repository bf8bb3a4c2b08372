"""The episodes of the picker: one grasp, or as many as empty the bin."""

from collections.abc import Generator, Iterator

import numpy as np

from grasp_core.tasks.leftovers import describe_leftovers
from grasp_core.twin.pick_motions import PickMotions
from grasp_core.twin.pick_paths import Pick
from grasp_core.twin.supervisor import Phase, Supervisor

_ENDINGS = {"lifted": "lifted; a second grip confirms it", "missed": "the grasp has missed"}


class PickSupervisor(Supervisor[PickMotions]):
    """An episode is one grasp, with any pushes before it."""

    _emptying = False

    @property
    def proposal(self) -> np.void | None:
        return self._motions.proposal

    def empty_bin(self) -> str:
        self._require("empty_bin")
        self._begin(self._empty_bin(), "going to the start pose")
        self.picked, self.bin_outcome, self._emptying = 0, "", True
        return "emptying the bin"

    def _end(self, outcome: str) -> None:
        super()._end(outcome)
        if self._emptying:
            self.bin_outcome, self._emptying = outcome, False

    def _episode(self) -> Iterator[None]:
        self.bin_outcome = ""
        yield from self._find_bin()
        outcome = yield from self._attempt()
        self._end(outcome or ("gave_up" if self.leftovers else "no_object"))
        self.phase = Phase.HOLDING
        self._reason = _ENDINGS.get(outcome) or describe_leftovers(self.leftovers)

    def _empty_bin(self) -> Iterator[None]:
        yield from self._find_bin()
        while outcome := (yield from self._attempt()):
            self.outcome, self._in_episode = outcome, False
            self.picked += outcome == "lifted"
        self._end("gave_up" if self.leftovers else "emptied")
        self.phase, self._reason = Phase.HOLDING, describe_leftovers(self.leftovers)

    def _find_bin(self) -> Iterator[None]:
        self.leftovers = []
        if not self._mode.shadow:
            yield from self._get_home()
        self.phase, self._reason = Phase.RUNNING, "finding the bin"
        yield from self._motions.find_bin(stay=self._mode.shadow)

    def _attempt(self) -> Generator[None, None, str]:
        """The outcome of the next grasp, or "" if there is none."""
        motions, mode, outcome = self._motions, self._mode, ""
        while not outcome:
            self._reason = "shadow mode: nothing moves" if mode.shadow else "looking for a grasp"
            if self.outcome == "missed":
                self._reason = f"{_ENDINGS[self.outcome]}; looking for another"
            if not isinstance(pick := (yield from motions.next_pick()), Pick):
                self.leftovers = pick
                if not mode.shadow:
                    return ""
            elif not mode.shadow:
                if mode.single_step:
                    yield from self._wait_for_step(motions.preview(pick))
                if not (self._in_episode or pick.push):
                    self._count_episode()
                self._reason = "pushing objects apart" if pick.push else "picking"
                self.decisions += self._in_episode
                outcome = yield from motions.carry_out(pick)
            else:
                self.decisions += 1
        return outcome
