"""A Robotiq gripper's registers in front of the simulated fingers."""

import time

import numpy as np

from grasp_core.robot import robotiq_protocol as protocol
from grasp_core.robot.robotiq_protocol import Activation, Detection, Request, Status
from grasp_emulator.faults import Faults
from grasp_sim.world.devices import Grippers

_WORLD = np.zeros(1, int)
_BLOCK = 8  # registers


class EmulatedGripper:
    """A 2F-85's control logic: activation, motion requests and status."""

    def __init__(self, fingers: Grippers, activation_s: float, faults: Faults) -> None:
        self._fingers, self._activation_s, self._faults = fingers, activation_s, faults
        self._contacted_at = time.monotonic()
        self._gripping = self._jammed = False
        self.lose_power()

    def lose_power(self) -> None:
        """The drive is self-locking, so the fingers stay where they are."""
        self._registers, self._request = [0] * _BLOCK, Request()
        self._activation, self._activating_since = Activation.RESET, 0.0
        self._fingers.stop(_WORLD)

    def tick(self) -> None:
        """Carry the activation sweep forward: closed, then open."""
        self._gripping |= bool(self._fingers.holding(_WORLD)[0])
        if self._activation != Activation.RUNNING:
            return
        share = (time.monotonic() - self._activating_since) / self._activation_s
        self._fingers.speed_m_s[:] = 2.5 * self._fingers.gripper.stroke_m / self._activation_s
        self._fingers.command(
            _WORLD, np.array([0.0 if share < 0.5 else self._fingers.gripper.stroke_m])
        )
        self._gripping = self._jammed = False
        if share >= 1:
            self._activation = Activation.DONE
            self._obey(self._request, Request(active=True))

    def read(self, address: int, count: int) -> list[int] | None:
        now, request = time.monotonic(), self._request
        idle, self._contacted_at = now - self._contacted_at > 1.0, now
        fault = protocol.LINK_WAS_IDLE if idle else 0
        if request.go and self._activation != Activation.DONE:
            fault = 0x05 if request.active else 0x07
        detection = Detection.STOPPED_OPENING if self._jammed else self._fingers.detection[0]
        status = Status(
            active=request.active,
            go=request.go,
            activation=self._activation,
            detection=Detection(detection) if request.go else Detection.MOVING,
            fault=int(self._faults.get("gripper_fault", [fault])[0]) & 0xFF,
            requested=request.position,
            position=int(self._fingers.counts[0]),
        )
        start = address - protocol.STATUS_ADDRESS
        values = (status.encode() + [0] * _BLOCK)[start : start + count]
        return values if 0 <= start < start + count <= _BLOCK else None

    def write(self, address: int, values: list[int]) -> bool:
        start = address - protocol.REQUEST_ADDRESS
        if not 0 <= start <= _BLOCK - len(values):
            return False
        self._registers[start : start + len(values)] = values
        before, self._request = self._request, Request.decode(self._registers)
        if not self._request.active:
            self._activation = Activation.RESET
            self._fingers.stop(_WORLD)
        elif not before.active:
            self._faults.pop("gripper_fault", None)
            self._activation, self._activating_since = Activation.RUNNING, time.monotonic()
            self._fingers.command(_WORLD, np.zeros(1), again=True)
        elif self._activation == Activation.DONE:
            self._obey(self._request, before)
        return True

    def _obey(self, request: Request, before: Request) -> None:
        if not request.go:
            self._fingers.stop(_WORLD)
        elif not before.go or request.position != before.position:
            # Older firmware does not raise the force by itself to undo a grip.
            stuck = "gripper_jammed" in self._faults or not request.force
            self._jammed = stuck and self._gripping and request.position < self._fingers.counts[0]
            if self._jammed:
                return
            self._gripping = False
            self._fingers.speed_m_s[:] = protocol.counts_to_speed(
                request.speed, self._fingers.gripper
            )
            target_m = protocol.counts_to_opening(
                np.array([request.position]), self._fingers.gripper
            )
            self._fingers.command(_WORLD, target_m, again=True)
