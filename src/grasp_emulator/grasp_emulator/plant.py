"""The simulated world on wall time, with the cabinet and the gripper on their wires.

It has a process of its own, so that no ROS callback ever delays `/state`.
"""

import gc
import multiprocessing
import select
import signal
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

import numpy as np

from grasp_core.arrays import Floats, Records
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_emulator.cabinet import Cabinet
from grasp_emulator.episode_metrics import EpisodeMetrics
from grasp_emulator.faults import Faults
from grasp_emulator.gripper import EmulatedGripper
from grasp_emulator.gripper_servers import Ending, emulated_server
from grasp_emulator.modbus_slave import SerialSlave
from grasp_emulator.stack import EmulatedStack, Report
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt
from grasp_sim.world.worlds import worlds_of

_WORLD = np.zeros(1, int)
_MOST_CYCLES = 10  # caught up at once; after a longer stall the world just runs late
_FOLLOW_RAD = 0.05


@dataclass(frozen=True)
class Wiring:
    """Which world the emulator simulates, and which devices it plays."""

    cell: Cell
    engine: str
    cabinet_domain: int | None  # None if the arm is reached some other way
    gripper_port: Path | None  # None if the gripper is real; a gripper with an action makes none
    follows_real_arm: bool = False
    objects: str = "unseen"


class Plant:
    """One simulated world that keeps up with the wall clock."""

    def __init__(self, wiring: Wiring) -> None:
        self._cell = cell = wiring.cell
        self._cabinet = self._slave = self._server = None
        if wiring.cabinet_domain is not None:  # first, because it takes a second to be discovered
            self._cabinet = Cabinet(wiring.cabinet_domain, cell.arm.namespace)
        self._follows_real_arm = wiring.follows_real_arm
        self._world = worlds_of(cell)(cell, 1, wiring.engine, objects=wiring.objects)
        self._faults = Faults()
        self._stack = None
        if cell.arm.driver == "ros2_control" and not wiring.follows_real_arm:
            self._stack = EmulatedStack(cell, self._faults)
        self._world.arm.joints[0] = cell.home
        self.place(0, [])
        self._advance(1)  # compiles
        self._gripper = EmulatedGripper(
            self._world.fingers, cell.gripper.activation_s, self._faults
        )
        if wiring.gripper_port and cell.gripper.driver == "action":
            self._server = emulated_server(cell, self._world.fingers, self._faults)
        elif wiring.gripper_port:
            self._slave = SerialSlave(
                wiring.gripper_port, cell.gripper.slave_id, self._gripper, self._faults
            )

    def run(self, calls: Connection) -> None:
        """Run, and answer calls of the public methods, until the other end closes."""
        due = time.monotonic()
        while True:
            serial = self._slave.descriptors if self._slave else []
            ready, _, _ = select.select(
                [*serial, calls.fileno()], [], [], max(due - time.monotonic(), 0)
            )
            if self._slave and serial and serial[0] in ready:
                self._slave.serve()
            if calls.fileno() in ready:
                name, arguments = calls.recv()
                calls.send(getattr(self, name)(*arguments))
            if (late_s := time.monotonic() - due) >= 0:
                cycles = int(late_s / CYCLE_S) + 1
                due += cycles * CYCLE_S
                self._cycle(min(cycles, _MOST_CYCLES))

    def truth(self) -> dict[str, Any]:
        """The fields of Truth.msg."""
        world = self._world
        return asdict(self._metrics) | {
            "scene": world.scenes[0].copy(),
            world.props_field: world.props[0].copy(),
            "halt": Halt(world.halt[0]).name.lower() if world.halt[0] else "",
        }

    def state(self) -> Floats | None:
        """The joints that the cabinet reports; a halt shows only as its silence."""
        silent = self._world.halt[0] or self._faults.keys() & {"arm_silent", "arm_stopped"}
        return None if silent else self._world.joints[0].copy()

    def command(self, target: Floats) -> None:
        """A new target. One that the cabinet cannot accept ends its application."""
        if self._is_in_range(target):
            self._world.targets[0] = target
        else:
            self._world.halt[0] = Halt.JOINT_LIMIT

    def report(self) -> Report:
        """What the ros2_control stack publishes."""
        assert self._stack
        return self._stack.report(self._world.joints[0], bool(self._world.halt[0]))

    def trajectory(self, points: Floats, times_s: Floats) -> None:
        """Points, (n, joints), for the ros2_control stack. One out of range halts the arm."""
        assert self._stack
        if self._is_in_range(points):
            self._stack.accept(self._world.joints[0], points, times_s)
        else:
            self._world.halt[0] = Halt.JOINT_LIMIT

    def gripper_goal(self, goal: bytes, position: float) -> None:
        assert self._server
        self._server.accept(goal, position)

    def cancel_gripper_goal(self, goal: bytes) -> None:
        assert self._server
        self._server.cancel(goal)

    def gripper_report(self) -> tuple[float | None, list[Ending]]:
        assert self._server
        return self._server.report()

    def follow(self, joints: Floats) -> None:
        """Keep up with a real arm."""
        if np.abs(joints - self._world.arm.joints[0]).max() > _FOLLOW_RAD:
            self._put_arm(joints)
        self._world.targets[0] = joints

    def follow_gripper(self, closing: bool) -> None:
        self._world.fingers.command(
            _WORLD, np.array([0.0 if closing else self._cell.robot.gripper.stroke_m])
        )

    def place(self, seed: int, place: list[float]) -> dict[str, Any]:
        """New objects and new physics. The arm stays where it is unless it has halted."""
        world = self._world
        at = (place[0], place[1], place[2]) if place else None
        dynamics = world.sample_dynamics(np.random.default_rng([seed, 2]), 1, at)
        restart = world.halt[0] and not self._follows_real_arm
        dynamics["joints"] = self._cell.home if restart else world.arm.joints[0]
        if self._follows_real_arm:
            dynamics["acceleration_rad_s2"], dynamics["command_delay"] = 100.0, 0
        self._reset(dynamics)
        world.come_to_rest(_WORLD)
        self._metrics = EpisodeMetrics()
        return self.truth()

    def measure_anew(self) -> None:
        self._metrics = EpisodeMetrics()

    def set_fault(self, name: str, active: bool, values: list[float]) -> None:
        if name == "arm_at" and active:
            self._put_arm(np.array(values))
        elif name == "drop" and active:
            self._world.engine.put_object(_WORLD, self._world.fallen())
        elif active:
            self._faults[name] = values
        else:
            self._faults.pop(name, None)
        if name == "arm_rival" and self._cabinet:
            self._cabinet.set_rival(active)
        if name == "gripper_unplugged" and self._slave:
            self._gripper.lose_power()
            (self._slave.plug_in, self._slave.unplug)[active]()

    def _put_arm(self, joints: Floats) -> None:
        dynamics = self._world.dynamics.copy()
        dynamics["joints"] = joints
        self._reset(dynamics)

    def _reset(self, dynamics: Records) -> None:
        self._world.reset(_WORLD, dynamics)
        if self._stack:
            self._stack.restart(dynamics["joints"][0], int(dynamics["command_delay"][0]))

    def _is_in_range(self, joints: Floats) -> bool:
        low_rad, high_rad = self._cell.robot.range_rad
        return bool(((low_rad <= joints) & (joints <= high_rad)).all())

    def _cycle(self, cycles: int) -> None:
        if self._cabinet and (target := self._cabinet.take()) is not None:
            self.command(target)
        self._gripper.tick()
        self._advance(cycles)
        if self._server:
            self._server.tick(float(self._world.scenes[0, scene.OPENING]), cycles * CYCLE_S)
        if self._cabinet and (joints := self.state()) is not None:
            self._cabinet.publish(joints)

    def _advance(self, cycles: int) -> None:
        world = self._world
        if self._faults.keys() & {"arm_blocked", "arm_stopped"}:
            world.brake(_WORLD)
        if self._follows_real_arm:  # a real arm goes on, whatever the simulated one meets
            world.halt[0] = Halt.NONE
        if self._stack:  # in place of the world's own interpolator, which is a Sunrise cabinet's
            path = self._stack.follow(world.joints[0], cycles, bool(world.halt[0]))
            world.arm.joints[0] = path[-1]
            world.brake(_WORLD)
            world.sweep(_WORLD, path[None])
            self._stack.sensor.feel(world.force_n[0], cycles)
        else:
            world.advance(_WORLD, cycles)
        if world.unstable[0]:
            self._put_arm(world.joints[0].copy())
        self._metrics.update(world, cycles * CYCLE_S)


class PlantProcess:
    """The process of a `Plant`, which ends when this object closes or its process dies."""

    def __init__(self, fork: bool = False) -> None:
        """A fork has no imports to wait for, but must come before any DDS participant."""
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self._calls, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._calls), daemon=True)
        self._process.start()
        theirs.close()

    def start(self, wiring: Wiring) -> Self:
        self._calls.send(wiring)
        return self

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            self._calls.send((method, arguments))
            return self._calls.recv()
        except (EOFError, OSError):
            raise GraspError("the emulated world has ended; restart the graph") from None

    def close(self) -> None:
        self._calls.close()
        self._process.join(2)


def _serve(calls: Connection, callers_end: Connection) -> None:
    callers_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the bridges must still find the arm as they end
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(EOFError, ConnectionError):
        plant = Plant(calls.recv())
        gc.freeze()
        gc.enable()
        plant.run(calls)
