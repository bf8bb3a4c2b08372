"""The Modbus registers of the 2F-85 and 2F-140, as in chapter 4 of Robotiq's manual."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from grasp_core.robot.gripper import GripperModel

REQUEST_ADDRESS = 1000
STATUS_ADDRESS = 2000
OPEN, CLOSED = 0, 255
FULL_FORCE = 255
OPEN_COUNTS, CLOSED_COUNTS = 3, 230
DETECTION_COUNTS = (5, 225)
LINK_WAS_IDLE = 0x09  # a second without a request; clears by itself
FAULTS = {
    0x05: "activation must finish first",
    0x07: "it must be activated first",
    0x08: "it is over 85 °C inside",
    0x0A: "undervoltage on its 24 V supply",
    0x0B: "automatic release is running",
    0x0C: "internal fault",
    0x0D: "activation failed, perhaps on something between the fingers",
    0x0E: "overcurrent",
    0x0F: "automatic release has finished",
}


class Activation(IntEnum):
    """How far the gripper's activation has come. gSTA."""

    RESET = 0
    RUNNING = 1
    UNUSED = 2
    DONE = 3


class Detection(IntEnum):
    """Whether the fingers move, or why they stopped. gOBJ, valid only while gGTO is set."""

    MOVING = 0
    STOPPED_OPENING = 1
    STOPPED_CLOSING = 2
    AT_TARGET = 3


def counts_to_opening(counts: Any, gripper: GripperModel) -> Any:
    """The gap between stock pads (m) at a position in counts."""
    return gripper.stroke_m * np.clip(
        (CLOSED_COUNTS - counts) / (CLOSED_COUNTS - OPEN_COUNTS), 0.0, 1.0
    )


def opening_to_counts(opening_m: Any, gripper: GripperModel) -> Any:
    """The position, in whole counts, that the gripper reports at a gap (m)."""
    share = np.clip(opening_m / gripper.stroke_m, 0.0, 1.0)
    return np.rint(CLOSED_COUNTS - share * (CLOSED_COUNTS - OPEN_COUNTS)).astype(int)


def speed_to_counts(speed_m_s: float, gripper: GripperModel) -> int:
    """rSP for a closing speed."""
    return round(float(np.interp(speed_m_s, gripper.file.speed_m_s, (0, 255))))


def counts_to_speed(counts: int, gripper: GripperModel) -> float:
    """The closing speed (m/s) at an rSP."""
    return float(np.interp(counts, (0, 255), gripper.file.speed_m_s))


def _to_registers(*six_bytes: int) -> list[int]:
    return list(struct.unpack(">3H", bytes(six_bytes)))


@dataclass(frozen=True)
class Request:
    """Registers 1000 to 1002."""

    active: bool = False
    go: bool = False
    position: int = OPEN
    speed: int = 0
    force: int = 0  # 0 is the least force, and the only value that turns re-grasp off

    def encode(self) -> list[int]:
        flags = self.active | self.go << 3
        return _to_registers(flags, 0, 0, self.position, self.speed, self.force)

    @classmethod
    def decode(cls, registers: Sequence[int]) -> Self:
        flags, _, _, position, speed, force = struct.pack(">3H", *registers[:3])
        return cls(bool(flags & 1), bool(flags & 8), position, speed, force)


@dataclass(frozen=True)
class Status:
    """Registers 2000 to 2002."""

    active: bool = False
    go: bool = False
    activation: Activation = Activation.RESET
    detection: Detection = Detection.MOVING
    fault: int = 0
    requested: int = OPEN
    position: int = OPEN_COUNTS
    current: int = 0

    def encode(self) -> list[int]:
        flags = self.active | self.go << 3 | self.activation << 4 | self.detection << 6
        return _to_registers(flags, 0, self.fault, self.requested, self.position, self.current)

    @classmethod
    def decode(cls, registers: Sequence[int]) -> Self:
        flags, _, fault, requested, position, current = struct.pack(">3H", *registers[:3])
        states = Activation(flags >> 4 & 3), Detection(flags >> 6)
        return cls(bool(flags & 1), bool(flags & 8), *states, fault, requested, position, current)
