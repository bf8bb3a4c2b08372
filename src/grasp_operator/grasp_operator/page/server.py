"""Serves the panel's files and websocket, and viser's 3D view under view/, on one port.

The panel sends "next" whenever it can take another state, so a slow link never builds a backlog.
It sends a press as JSON, with the fields of `Press`, and gets "stop taken" in return for a Stop.
"""

import errno
import io
import ipaddress
import json
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from http import HTTPStatus
from importlib.resources import files
from typing import Any

import viser
from pydantic import TypeAdapter, ValidationError
from websockets.asyncio import server
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from grasp_core.errors import GraspError
from grasp_operator.page.commands import Press
from grasp_operator.page.same_site import is_own
from grasp_ros import topics

_FILES = {
    "": ("index.html", "text/html"),
    "panel.js": ("panel.js", "text/javascript"),
    "panel.css": ("panel.css", "text/css"),
}
_PANEL_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
# viser's page unpacks its own script, workers and WebAssembly.
_VIEW_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'"
)
_PRESS = TypeAdapter(Press)
_Handler = Callable[[ServerConnection], Awaitable[None]]
# Browsers open connections that they never use, and each would log a traceback.
_LOGGER = logging.getLogger(__name__)
_LOGGER.addFilter(lambda record: record.msg != "opening handshake failed")


class PageServer:
    """Listens on HOST:PORT, or the next free port. `on_press` is called on the server's thread."""

    def __init__(self, address: str, on_press: Callable[[Press], None]) -> None:
        self._host, ip, port = _free_address(address)
        self._on_press = on_press
        # The token begins every path. A cookie would also go to the host's other ports.
        self._token = "" if ipaddress.ip_address(ip).is_loopback else secrets.token_urlsafe(16)
        self._root = f"/{self._token}/" if self._token else "/"
        self._panels: set[ServerConnection] = set()
        self._awaiting_state: set[ServerConnection] = set()
        # viser would print an address that lacks the token.
        with self._sharing_visers_port(), redirect_stdout(io.StringIO()):
            self.view = viser.ViserServer(ip, port, label="grasp", verbose=False)
        self.url = f"http://{self._host}:{self.view.get_port()}{self._root}"

    @property
    def watched(self) -> bool:
        return bool(self._panels)

    def show(self, state: dict[str, Any]) -> None:
        """Send a state to every panel that has taken the last one."""
        self.view.get_event_loop().call_soon_threadsafe(self._broadcast, json.dumps(state))

    def close(self) -> None:
        self.view.stop()

    def _broadcast(self, state: str) -> None:
        server.broadcast(self._awaiting_state, state)
        self._awaiting_state.clear()

    @contextmanager
    def _sharing_visers_port(self) -> Iterator[None]:
        """Route the requests of the server that viser starts within. It has no hook for that."""
        serve = server.serve

        def routed(view: _Handler, *address: Any, process_request: Any, **options: Any) -> Any:
            async def handle(connection: ServerConnection) -> None:
                assert connection.request
                is_panel = connection.request.path == f"{self._root}panel"
                await (self._talk_to_panel if is_panel else view)(connection)

            def respond(connection: ServerConnection, request: Request) -> Response | None:
                return self._respond(connection, request, process_request)

            return serve(handle, *address, process_request=respond, logger=_LOGGER, **options)

        server.serve = routed  # type: ignore[assignment, misc]
        try:
            yield
        finally:
            server.serve = serve  # type: ignore[misc]

    def _respond(
        self, connection: ServerConnection, request: Request, view_files: Any
    ) -> Response | None:
        """The response to a request, or None to let it open a websocket."""
        if not is_own(request, self._host):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the page by its own address.\n")
        root, name = request.path[: len(self._root)], request.path[len(self._root) :]
        if not secrets.compare_digest(ascii(root), ascii(self._root)):
            return connection.respond(
                HTTPStatus.FORBIDDEN,
                "This page needs its token. Open the whole address that the graph logged as "
                "'operator page'; it changes at every start.\n",
            )
        if name in ("panel", "view") and "Upgrade" in request.headers:
            return None
        if name == "view/":
            response: Response = view_files(connection, Request("/", request.headers))
            policy = _VIEW_POLICY
        elif name in _FILES:
            file, kind = _FILES[name]
            text = files("grasp_operator.page").joinpath(file).read_text("utf-8")
            response, policy = connection.respond(HTTPStatus.OK, text), _PANEL_POLICY
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        else:
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
        response.headers["Content-Security-Policy"] = policy
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response

    async def _talk_to_panel(self, connection: ServerConnection) -> None:
        self._panels.add(connection)
        try:
            with suppress(ConnectionClosed):
                async for message in connection:
                    if message == "next":
                        self._awaiting_state.add(connection)
                    elif press := _read_press(message):
                        self._on_press(press)
                        if press.command == "stop":
                            server.broadcast([connection], "stop taken")  # this never waits
                    else:
                        await connection.close(CloseCode.UNSUPPORTED_DATA, "not a press")
        finally:
            self._panels.discard(connection)
            self._awaiting_state.discard(connection)


def _read_press(message: str | bytes) -> Press | None:
    try:
        press = _PRESS.validate_json(message)
    except ValidationError:
        return None
    return press if press.command in topics.COMMANDS else None


def _free_address(address: str) -> tuple[str, str, int]:
    """The host, its IP address and a free port. viser would hang on one that it cannot bind."""
    host, _, first_port = address.rpartition(":")
    try:
        ip = socket.gethostbyname(host)
        for port in range(int(first_port), 65536):
            try:
                socket.create_server((ip, port)).close()
                return host, ip, port
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        cause = "no port from there to 65535 is free"
    except (OSError, ValueError) as error:
        cause = str(error)
    raise GraspError(
        f"the operator page cannot listen on {address}: {cause}. Give an address of this "
        "computer, such as page:=127.0.0.1:8080, or page:=off"
    )
