"""The answers to `grasp setup`'s questions: from `--set`, from their defaults, or typed."""

import sys
from collections.abc import Sequence

from grasp_core.errors import GraspError, suggest
from grasp_core.setup.devices import KEYS, Question


class Answers:
    """With `take_defaults`, only what `given` leaves open has its default, and nothing is typed."""

    def __init__(self, given: Sequence[str], take_defaults: bool) -> None:
        self._given: dict[str, str] = {}
        self._take_defaults = take_defaults
        for word in given:
            key, equals, answer = (part.strip() for part in word.partition("="))
            if not equals:
                raise GraspError(f"--set takes key=value, such as arm=ur5e, not '{word}'")
            if (key := key.lower()) not in KEYS:
                raise GraspError(f"there is no question '{key}'; {suggest(key, KEYS)}")
            self._given[key] = answer

    def ask(self, question: Question) -> str:
        if question.key in self._given:
            return _checked(question, self._given.pop(question.key))
        if self._take_defaults:
            return question.default
        choices = f" ({', '.join(question.choices)})" if question.choices else ""
        while True:
            print(f"{question.text}{choices} [{question.default}]", end=" ", flush=True)
            if not (line := sys.stdin.readline()):
                raise GraspError(f"no answer came; give --set {question.key}=…, or --yes")
            try:
                return _checked(question, line.strip() or question.default)
            except GraspError as error:
                print(error)

    def require_all_used(self) -> None:
        if self._given:
            raise GraspError(f"--set {min(self._given)} answers no question of this set-up")


def _checked(question: Question, answer: str) -> str:
    if not question.choices:
        return answer
    if answer.lower() not in question.choices:
        raise GraspError(f"no {question.key} '{answer}'; {suggest(answer, question.choices)}")
    return answer.lower()
