"""Keeps other sites, open in the same browser, from reading or commanding the operator page."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.http11 import Request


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
