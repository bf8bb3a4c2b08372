"""Keeps a graph with emulated devices on this machine, and apart from every other graph on it."""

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
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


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
        """The shell's environment with every DDS setting replaced.

        Only nodes that pass camera `frames` get shared memory: opening another node's segment can
        block Fast DDS for a third of a second, which the control path takes for a fault.
        """
        profile = Path(__file__).with_name(
            "fastdds_frames.xml" if frames else "fastdds_loopback.xml"
        )
        kept = {
            name: value
            for name, value in shell.items()
            if not name.startswith(_DDS_PREFIXES) and name not in _DDS_NAMES
        }
        return kept | {
            "ROS_DOMAIN_ID": str(self.id),
            "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
            "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
            "SKIP_DEFAULT_XML_FILE": "1",
            RANGE: "SYSTEM_DEFAULT",  # leave discovery to the profile
        }

    def environment_with_lan(self, shell: Mapping[str, str]) -> dict[str, str]:
        """For a bridge whose second context must reach the LAN, which the profile would forbid."""
        environment = self.environment(shell) | {RANGE: "LOCALHOST"}
        del environment["FASTRTPS_DEFAULT_PROFILES_FILE"]
        return environment

    def release(self) -> None:
        self._claim.close()


def _require_free_ports(domain: int) -> None:
    """Raise `OSError` if a participant listens on the domain's discovery ports (RTPS 9.6.1.1)."""
    base = 7400 + 250 * domain
    for port in (base, *range(base + 10, base + 10 + 2 * _PARTICIPANTS, 2)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", port))
