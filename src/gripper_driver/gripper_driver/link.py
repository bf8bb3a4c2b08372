"""A Robotiq gripper on a serial port. Only commands are written, so connecting never moves it."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from pymodbus.client import ModbusSerialClient
from pymodbus.exceptions import ConnectionException, ModbusException
from pymodbus.pdu import ModbusPDU

from grasp_core.problems import Problem
from grasp_core.robot import robotiq_protocol as protocol
from grasp_core.robot.gripper import JAMMED, GripperModel, GripperReading
from grasp_core.robot.robotiq_protocol import Activation, Detection, Request, Status
from grasp_core.robot.settings import Gripper

_TIMEOUT_S = 0.06  # for each of two tries; a USB adapter may sit on a reply for 16 ms
_QUIET_S = 0.005  # the manual's least time between requests
_ECHO_S = 0.5
_FREE_COUNTS = 13  # 5 mm: a gap that has grown by this much has let go
_START_S = 0.2  # until then the status may still describe the previous move

# Every failure is reported through `problem`; pymodbus would also log it 50 times a second.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class _UnansweredError(Exception):
    pass


class GripperLink:
    """The Modbus master of one gripper.

    Call `poll` often. A command is a sequence of writes that `poll` carries forward.
    """

    def __init__(self, settings: Gripper, model: GripperModel) -> None:
        self._settings, self._model = settings, model
        self._client = ModbusSerialClient(
            settings.port, baudrate=settings.baud, timeout=_TIMEOUT_S, retries=0
        )
        self._steps: Iterator[None] | None = None
        self._trouble: Problem | None = Problem("gripper", "not reached yet", "wait a moment")
        self._unheeded: Problem | None = None
        self._unheeded_at = 0.0
        self._released_from: int | None = None  # the position of the grip that it was told to end
        self._last_request_at = 0.0
        self.status = Status()

    @property
    def activated(self) -> bool:
        return self.status.active and self.status.activation == Activation.DONE

    @property
    def connected(self) -> bool:
        return not self._trouble

    @property
    def reading(self) -> GripperReading:
        status, closing = self.status, self.activated and self.status.requested != protocol.OPEN
        # Stopped while closing, it cannot say whether it holds something; assume that it does.
        holding = closing and (not status.go or status.detection == Detection.STOPPED_CLOSING)
        holding |= self._jammed
        moving = self._steps is not None or (status.go and status.detection == Detection.MOVING)
        return GripperReading(
            float(protocol.counts_to_opening(status.position, self._model)),
            closing,
            holding,
            moving,
        )

    @property
    def problem(self) -> Problem | None:
        own, box = self.status.fault & 0x0F, self.status.fault >> 4
        if self._trouble:
            return self._trouble
        if box:
            cause = f"its controller box has fault 0x{box:X}"
            return Problem("gripper", cause, "check its power and E-stop")
        if own not in (0, protocol.LINK_WAS_IDLE):
            remedy = "wait for it to clear" if own < 0x0A else "empty it and call activate_gripper"
            cause = f"fault 0x{own:02X}, {protocol.FAULTS.get(own, 'unknown')}"
            return Problem("gripper", cause, remedy)
        if self._jammed:
            return JAMMED
        return self._unheeded if time.monotonic() - self._unheeded_at < 1.0 else None

    @property
    def _jammed(self) -> bool:
        """Stopped while opening, and still on its object. Further out it has met something else."""
        status, start = self.status, self._released_from
        stopped = self._steps is None and status.detection == Detection.STOPPED_OPENING
        return stopped and start is not None and start - status.position < _FREE_COUNTS

    def move(self, close: bool, again: bool = False, opening_m: float = 0.0) -> None:
        """Open wide, or close as far as `opening_m`."""
        if not self.activated:
            return
        position, status = protocol.CLOSED if close else protocol.OPEN, self.status
        if close and opening_m > 0:
            position = int(protocol.opening_to_counts(np.array(opening_m), self._model))
        letting_go = self.reading.holding and position < status.position
        self._released_from = status.position if letting_go else None
        # The gripper takes the same request for a new one only after rGTO has been cleared.
        stuck = status.detection == Detection.STOPPED_OPENING and position == status.requested
        self._steps = self._move(position, again or stuck, opening=letting_go or not close)

    def activate(self) -> None:
        self._steps, self._released_from = self._activate(), None

    def poll(self) -> None:
        settings = self._settings
        try:
            if not self._client.connect():
                raise OSError
            self._advance()
            read = self._client.read_input_registers
            reply = self._request(
                lambda: read(protocol.STATUS_ADDRESS, count=3, device_id=settings.slave_id)
            )
            self.status, self._trouble = Status.decode(reply), None
            return
        except _UnansweredError:
            self._trouble = Problem(
                "gripper",
                f"no valid reply from slave {settings.slave_id} on {settings.port}",
                "check its power and cable, and gripper.slave_id and gripper.baud in the cell file",
            )
        except OSError:
            self._trouble = Problem(
                "gripper",
                f"cannot use {settings.port}",
                "plug in the RS-485 adapter, and check gripper.port in the cell file and that you "
                "are in the dialout group",
            )
        self._steps = None  # never finish a command after a break
        self.close()

    def close(self) -> None:
        self._client.close()

    def _advance(self) -> None:
        try:
            if self._steps:
                next(self._steps)
        except StopIteration:
            self._steps = None
        except TimeoutError as what:
            self._steps, self._unheeded_at = None, time.monotonic()
            self._unheeded = Problem("gripper", f"it did not {what}", "check its LED")

    def _move(self, position: int, again: bool, opening: bool) -> Iterator[None]:
        """It closes at the least force. It opens at the most, as Robotiq advises, or it may jam."""
        speed = protocol.speed_to_counts(
            self._model.file.speed_m_s[1] if opening else self._settings.speed_m_s, self._model
        )
        force = protocol.FULL_FORCE if opening else 0
        request = Request(active=True, go=True, position=position, speed=speed, force=force)
        if again:
            self._write(replace(request, go=False))
            yield from self._until(lambda: not self.status.go, _ECHO_S, "stop")
        self._write(request)
        yield from self._until(
            lambda: self.status.go and self.status.requested == position, _ECHO_S, "take a target"
        )
        yield from self._until(lambda: self.status.detection == Detection.MOVING, _START_S)

    def _activate(self) -> Iterator[None]:
        self._write(Request())
        yield from self._until(lambda: self.status.activation == Activation.RESET, _ECHO_S, "reset")
        self._write(Request(active=True))
        yield from self._until(lambda: self.activated, 3 * self._settings.activation_s, "activate")
        yield from self._move(protocol.OPEN, again=False, opening=True)

    def _until(
        self, done: Callable[[], bool], timeout_s: float, failure: str = ""
    ) -> Iterator[None]:
        """Wait through polls. Running out of time is an error only if it has a `failure` text."""
        deadline = time.monotonic() + timeout_s
        while True:
            yield
            if done():
                return
            if time.monotonic() > deadline:
                if failure:
                    raise TimeoutError(failure)
                return

    def _write(self, request: Request) -> None:
        write, slave = self._client.write_registers, self._settings.slave_id
        self._request(lambda: write(protocol.REQUEST_ADDRESS, request.encode(), device_id=slave))

    def _request(self, send: Callable[[], ModbusPDU]) -> list[int]:
        for _ in range(2):
            time.sleep(max(self._last_request_at + _QUIET_S - time.monotonic(), 0.0))
            try:
                reply = send()
                if not reply.isError():
                    return list(reply.registers)
            except ConnectionException as error:
                raise OSError from error
            except ModbusException:
                pass
            finally:
                self._last_request_at = time.monotonic()
        raise _UnansweredError
