"""A Modbus RTU slave on a pseudo-terminal that, like the 2F-85, never sends an exception reply."""

import os
import struct
import time
import tty
from pathlib import Path
from typing import Protocol

from pymodbus.framer import FramerRTU

from grasp_emulator.faults import Faults

_FRAME_GAP_S = 0.02


class Registers(Protocol):
    """What a Modbus slave reads from and writes to."""

    def read(self, address: int, count: int) -> list[int] | None:
        """The values, or None if there are no such registers."""

    def write(self, address: int, values: list[int]) -> bool:
        """False if there are no such registers."""


def answer(request: bytes, slave_id: int, registers: Registers) -> bytes:
    """The reply to one whole frame; empty for anything that the gripper ignores."""
    if len(request) < 8 or _sealed(request[:-2]) != request or request[0] != slave_id:
        return b""
    function, body = request[1], request[2:-2]
    address, count = struct.unpack_from(">HH", body)
    if function == 6 and registers.write(address, [count]):
        return request
    if function == 16 and _write(body, registers):
        return _sealed(request[:6])
    reads = function in (3, 4) or (function == 23 and _write(body[4:], registers))
    if reads and (values := registers.read(address, count)):
        return _sealed(request[:2] + struct.pack(f">B{count}H", 2 * count, *values))
    return b""


def _write(body: bytes, registers: Registers) -> bool:
    count = (len(body) - 5) // 2
    if count < 1 or body[2:5] != struct.pack(">HB", count, 2 * count % 256):
        return False
    return registers.write(
        int.from_bytes(body[:2]), list(struct.unpack_from(f">{count}H", body, 5))
    )


def _sealed(frame: bytes) -> bytes:
    return frame + FramerRTU.compute_CRC(frame).to_bytes(2)


class SerialSlave:
    """The gripper's end of its serial cable. `port` becomes a link to the terminal's other end."""

    def __init__(self, port: Path, slave_id: int, registers: Registers, faults: Faults) -> None:
        self._port, self._id, self._registers, self._faults = port, slave_id, registers, faults
        self._received, self._received_at = b"", 0.0
        self._ends: tuple[int, ...] = ()
        self.plug_in()

    @property
    def descriptors(self) -> list[int]:
        """What to wait on before calling `serve`."""
        return list(self._ends[:1])

    def plug_in(self) -> None:
        self.unplug()
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        if self._port.is_symlink() and self._port.readlink().parent == Path("/dev/pts"):
            self._port.unlink()  # left by an earlier emulator
        self._port.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self) -> None:
        if self._ends:
            self._port.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def serve(self) -> None:
        now, faults = time.monotonic(), self._faults
        kept = self._received[-256:] if now - self._received_at < _FRAME_GAP_S else b""
        self._received, self._received_at = kept + os.read(self._ends[0], 256), now
        if "gripper_silent" in faults:
            return
        slave_id = self._id + 1 if "gripper_other_id" in faults else self._id
        reply = answer(self._received, slave_id, self._registers)
        if not reply:
            return
        self._received = b""
        if "gripper_bad_crc" in faults:
            reply = reply[:-1] + bytes([reply[-1] ^ 0xFF])
        os.write(
            self._ends[0], reply[: len(reply) // 2] if "gripper_half_frame" in faults else reply
        )
