"""Keeps other sites, open in the same browser, from reading or commanding the operator page."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio import server
from websockets.http11 import Request, Response


def is_own(request: Request, host: str) -> bool:
    """Whether a request comes from the page itself, or from no page at all."""
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    # A query could point the page's script at a stranger's server, which may then run code in it.
    if len(hosts) != 1 or "?" in request.path or origins not in ([], [f"http://{hosts[0]}"]):
        return False
    with suppress(ValueError):
        name = urlsplit(f"//{hosts[0]}").hostname or ""
        # Any other name may be a stranger's, made to resolve to this machine.
        return name in ("localhost", host.lower()) or bool(ipaddress.ip_address(name))
    return False


@contextmanager
def guarded_servers(host: str) -> Iterator[None]:
    """Guard the websocket servers started within. viser checks no origin and has no hook for it."""
    serve = server.serve

    def guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
        def check(connection: server.ServerConnection, request: Request) -> Response | None:
            if not is_own(request, host):
                return connection.respond(
                    HTTPStatus.FORBIDDEN, "Open the page by its own address.\n"
                )
            response: Response | None = process_request(connection, request)
            if response:
                response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
            return response

        return serve(*arguments, process_request=check, **options)

    server.serve = guarded  # type: ignore[assignment, misc]
    try:
        yield
    finally:
        server.serve = serve  # type: ignore[misc]
