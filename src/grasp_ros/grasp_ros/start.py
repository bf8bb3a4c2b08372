"""A node's entry point. It comes before the node's imports, so it needs none of its own."""

import gc
from collections.abc import Callable
from pkgutil import resolve_name

#: Names a file, if set, in which a node leaves the error that ended it.
TERMINATION_LOG = "GRASP_TERMINATION_LOG"


def starter(node: str) -> Callable[[], None]:
    """The program of a node, which is named as module:class."""

    def main() -> None:
        gc.disable()  # until `run` spins; collections would take a fifth of the start
        resolve_name("grasp_ros.node:run")(resolve_name(node))

    return main
