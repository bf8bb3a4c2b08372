"""Ray: joining a cluster or starting a private one, and workers that may be lost at any time."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from grasp_core.errors import GraspError
from grasp_sim.threads import THREADS_VARIABLE, cores

#: For Ray on one machine. The first keeps it on loopback, where alone it is safe without a login.
#: Its head asks the cloud's metadata addresses who it is and reports home even when told not to;
#: a proxy without a host fails those requests before anything is sent.
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), "http://"),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), ""),
}
MOST_LOSSES = 10  # of one task's or actor's worker


@contextmanager
def connected(address: str | None = None) -> Iterator[Any]:
    """The `ray` module, on that cluster or `RAY_ADDRESS`; else on a private one for the while."""
    address = address or os.environ.get("RAY_ADDRESS")
    with patch.dict(os.environ, {} if address else PRIVATE):
        import ray  # it reads those settings now

        if mine := not ray.is_initialized():
            own = {"num_cpus": cores(), "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            if address:
                _require_listening(address)
            try:
                options: dict[str, Any] = {} if address else own
                ray.init(
                    address or "local", logging_level=logging.ERROR, log_to_driver=False, **options
                )
            except (ConnectionError, ValueError) as error:
                raise GraspError(f"no Ray cluster at {address}: {error}") from None
    try:
        yield ray
    finally:
        if mine:
            ray.shutdown()


def use_cores(count: int) -> None:
    """Ray only counts a worker's cores; keeping to them is up to the worker."""
    import torch

    os.environ[THREADS_VARIABLE] = str(count)
    torch.set_num_threads(count)


class Actors:
    """A group of Ray actors.

    Each holds what its maker returns, and is made again if it is lost; keep makers small.
    """

    def __init__(self, makers: Sequence[Callable[[], Any]]) -> None:
        import ray

        if len(makers) > (free := int(ray.cluster_resources().get("CPU", 0))):
            raise GraspError(f"{len(makers)} actors need a core each, and Ray has {free}")
        losses = {"max_restarts": MOST_LOSSES, "max_task_retries": -1}
        kind: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD", **losses)(_Holder)  # type: ignore[call-overload]
        self._ray, self._actors = ray, [kind.remote(make) for make in makers]
        self._calls: list[Any] = []

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def start(self, work: Callable[[Any, bool, Any], Any], arguments: Sequence[Any]) -> None:
        """Call `work(held, whether that is new, argument)` in each, without waiting."""
        pairs = zip(self._actors, arguments, strict=True)
        self._calls = [actor.call.remote(work, argument) for actor, argument in pairs]

    def finish(self) -> list[Any]:
        calls, self._calls = self._calls, []
        try:
            return list(self._ray.get(calls))
        except self._ray.exceptions.RayActorError:
            raise GraspError(
                f"an actor was lost {MOST_LOSSES} times; is memory running out?"
            ) from None


class _Holder:
    def __init__(self, make: Callable[[], Any]) -> None:
        use_cores(1)
        self._make, self._held = make, None

    def call(self, work: Callable[[Any, bool, Any], Any], argument: Any) -> Any:
        if is_new := self._held is None:
            self._held = self._make()
        return work(self._held, is_new, argument)


def _require_listening(address: str) -> None:
    """Ray itself would try for many minutes."""
    if address != "auto":
        host, _, port = address.removeprefix("ray://").rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        except (OSError, ValueError, OverflowError):
            raise GraspError(
                f"no Ray cluster answers at {address}; give HOST:PORT or auto"
            ) from None
