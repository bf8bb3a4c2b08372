"""Callbacks that do not keep their object alive."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar
from weakref import WeakMethod

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def weakly(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A bound method, for a part of its own object to call.

    The method itself would make a reference cycle, which keeps a finished trainer's gigabytes of
    samples until the next garbage collection.
    """
    reference = WeakMethod(method)

    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        alive = reference()
        assert alive
        return alive(*arguments, **options)

    return call
