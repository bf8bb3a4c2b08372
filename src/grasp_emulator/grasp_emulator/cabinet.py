"""The Sunrise cabinet on the wire: a bare CycloneDDS participant, not a ROS node."""

from dataclasses import astuple, dataclass

import numpy as np
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import IdlStruct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration

from grasp_core.arrays import Floats

# Given in code, so that no CYCLONEDDS_URI of the shell can take the traffic off this machine.
_LOOPBACK_ONLY = """<CycloneDDS><Domain Id="any">
<General>
  <AllowMulticast>false</AllowMulticast>
  <Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>
</General>
<Discovery>
  <ParticipantIndex>auto</ParticipantIndex>
  <MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
  <Peers><Peer Address="127.0.0.1"/></Peers>
</Discovery>
<!-- Without key hashes Fast DDS notices that an endpoint has left only when its lease ends. -->
<Internal><GenerateKeyhash>true</GenerateKeyhash></Internal>
</Domain></CycloneDDS>"""
_QOS = Qos(Policy.Reliability.Reliable(duration(milliseconds=100)), Policy.History.KeepLast(1))


@dataclass
class JointPosition(IdlStruct, typename="sunrisedds_interfaces::msg::dds_::JointPosition_"):
    """sunrisedds's message, for CycloneDDS.

    Flat, which is the same on the wire as the nested header and position.
    """

    sec: types.int32
    nanosec: types.uint32
    frame_id: str
    a1: float
    a2: float
    a3: float
    a4: float
    a5: float
    a6: float
    a7: float


class Cabinet:
    """The DDS endpoints of an emulated Sunrise application."""

    def __init__(self, domain: int, namespace: str = "") -> None:
        self._domain_id, self._domain = domain, Domain(domain, _LOOPBACK_ONLY)
        self._participant = participant = DomainParticipant(domain)
        self._commands = Topic(participant, f"rt{namespace}/command", JointPosition)
        self._reader = DataReader(participant, self._commands, _QOS)
        self._writer = DataWriter(
            participant, Topic(participant, f"rt{namespace}/state", JointPosition), _QOS
        )
        self._rival: tuple[DomainParticipant, DataWriter[JointPosition]] | None = None

    def take(self) -> Floats | None:
        """The newest command, if one has come."""
        samples = [sample for sample in self._reader.take(4) if isinstance(sample, JointPosition)]
        return np.array(astuple(samples[-1])[3:]) if samples else None

    def publish(self, joints: Floats) -> None:
        self._writer.write(JointPosition(0, 0, "", *joints.tolist()))

    def set_rival(self, present: bool) -> None:
        """Start or end another program that could publish commands."""
        if self._rival:
            self._rival[0].__del__()  # the binding's only way to delete an entity at once
        self._rival = None
        if present:
            other = DomainParticipant(self._domain_id)
            topic = Topic(other, self._commands.name, JointPosition)
            self._rival = other, DataWriter(other, topic, _QOS)
