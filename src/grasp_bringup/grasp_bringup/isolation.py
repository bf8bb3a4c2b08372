"""Keeps a graph on this machine, and one with emulated devices apart from every other graph."""

import shlex
import socket
from collections.abc import Collection, Mapping
from pathlib import Path

from grasp_core.errors import GraspError

# Valid DDS domains whose ports lie above Linux's ephemeral range, and that labs rarely use.
_DOMAINS = range(215, 232)
_PARTICIPANTS = 32
_DDS_PREFIXES = ("FASTRTPS_", "FASTDDS_", "CYCLONEDDS_", "RMW_", "ZENOH_", "ROS_SECURITY_")
_DDS_NAMES = (
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_STATIC_PEERS",
    "ROS_LOCALHOST_ONLY",
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
)
_PROFILES = Path(__file__).resolve().parent
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def shell_domain(shell: Mapping[str, str]) -> int:
    """The DDS domain that ROS programs started from that environment join."""
    typed = shell.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not typed.isdecimal() or int(typed) > 232:
        raise GraspError(f"ROS_DOMAIN_ID must be a number from 0 to 232, not '{typed}'")
    return int(typed)


def on_loopback(shell: Mapping[str, str], domain: int, frames: bool = False) -> dict[str, str]:
    """The shell's environment, with every DDS setting replaced so that no packet leaves.

    Only nodes that pass camera `frames` get shared memory: opening another node's segment can
    block Fast DDS for a third of a second, which the control path takes for a fault.
    """
    kept = {
        name: value
        for name, value in shell.items()
        if not name.startswith(_DDS_PREFIXES) and name not in _DDS_NAMES
    }
    profile = "fastdds_frames.xml" if frames else "fastdds_loopback.xml"
    return kept | {
        "ROS_DOMAIN_ID": str(domain),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(_PROFILES / profile),
        "SKIP_DEFAULT_XML_FILE": "1",
        RANGE: "SYSTEM_DEFAULT",  # leave discovery to the profile
    }


def on_lan(shell: Mapping[str, str], frames: bool = False) -> dict[str, str]:
    """The shell's environment. Its DDS settings win over ours, which only pick the transports."""
    if frames:
        return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(_PROFILES / "fastdds_lan.xml"), **shell}
    return {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", **shell}


def camera_driver_settings(domain: int) -> str:
    """The shell words to put before a camera driver's command, so that whole frames arrive."""
    settings = on_loopback({}, domain, frames=True)
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in settings.items())


class PrivateDomain:
    """A DDS domain that nothing on this machine uses, claimed until `release` or exit."""

    def __init__(self, avoid: Collection[int] = ()) -> None:
        for self.id in (domain for domain in _DOMAINS if domain not in avoid):
            self._claim = socket.socket(socket.AF_UNIX)
            try:
                self._claim.bind(f"\0grasp-dds-domain-{self.id}")
                _require_free_ports(self.id)
                return
            except OSError:
                self._claim.close()
        raise GraspError(
            f"DDS domains {_DOMAINS[0]} to {_DOMAINS[-1]} are all in use; stop a graph"
        )

    def environment(self, shell: Mapping[str, str], frames: bool = False) -> dict[str, str]:
        """For a program that is to join this domain; see `on_loopback`."""
        return on_loopback(shell, self.id, frames)

    def release(self) -> None:
        self._claim.close()


def _require_free_ports(domain: int) -> None:
    """Raise `OSError` if a participant listens on the domain's discovery ports (RTPS 9.6.1.1)."""
    base = 7400 + 250 * domain
    for port in (base, *range(base + 10, base + 10 + 2 * _PARTICIPANTS, 2)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", port))
