"""The `name:=value` arguments of both graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from grasp_core.cell import PICKER_CELL, find_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import Settings, check
from grasp_core.policy_card import NO_POLICY, load_card

Device = Literal["real", "emulated"]
GraphName = Literal["sim_only", "real"]
DEVICES = ("arm", "gripper", "camera")


class Options(Settings):
    """The arguments of a graph; docs/graph.md explains each."""

    cell: str = Field(
        "",
        description="A cell file or a shipped name; empty for the shipped one of the policy's task",
    )
    policy: str = Field("lift", description="A policy folder, a shipped name, or none")
    arm: Device = Field("emulated", description="real or emulated")
    gripper: Device = Field("emulated", description="real or emulated")
    camera: Device = Field("emulated", description="real or emulated")
    autostart: bool = Field(True, description="Run one episode at once; only with no real device")
    shadow: bool = Field(False, description="Show what the policy would do; move nothing")
    step_mode: Literal["policy", "settle"] = Field(
        "policy", description="settle waits for the arm before each image"
    )
    single_step: bool = Field(False, description="Wait for /sim_twin/step before each decision")
    speed_scale: float = Field(1.0, ge=0.05, le=1, description="Slows every motion; 0.05 to 1")
    look: str = Field("plain", description="The emulated camera's look: a shipped name or a file")
    world: str = Field("mujoco", description="The engine behind the emulated devices")
    objects: str = Field(
        "unseen", min_length=1, description="The set, or folder of meshes, for an emulated tray"
    )
    actual_cell: str = Field("", description="The emulated cell's file, if it differs from cell")
    board: str = Field("", description="A calibration board for the emulated flange, as 9x6:25")
    zivid_settings: str = Field("", description="The Zivid's settings; empty for the shipped ones")
    network: Literal["loopback", "lan"] = Field(
        "loopback", description="lan lets other machines see the graph, and move the arm"
    )
    page: str = Field(
        "127.0.0.1:8080",
        pattern=r"^(off|[\w.-]+:\d{1,5})$",
        description="HOST:PORT of the operator page, or off",
    )
    rviz: bool = Field(False, description="Start rviz2")
    record: str = Field("", description="A folder to record each episode in")

    @property
    def real(self) -> list[str]:
        return [device for device in DEVICES if getattr(self, device) == "real"]

    @property
    def cell_file(self) -> Path:
        if self.cell or self.policy == NO_POLICY:
            return find_cell(self.cell)
        card = load_card(self.policy)
        return find_cell(PICKER_CELL if card.is_picker else card.cell.task.shipped_cell)

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if self.real == ["arm", "camera"] and not self.shadow:
            raise ValueError(
                "a real arm and camera need the real gripper: the arm would reach for a real "
                "object with fingers that may be closed. Add gripper:=real, or shadow:=true"
            )
        if self.network == "lan" and len(self.real) < len(DEVICES):
            raise ValueError("network:=lan needs all devices real; emulators stay on this machine")
        if self.autostart and self.real:
            raise ValueError("autostart:=true is refused with a real device; call /sim_twin/start")
        return self


def read_options(graph: GraphName, given: Mapping[str, object]) -> Options:
    """A graph's options; autostart is on unless a device is real."""
    values = dict.fromkeys(DEVICES, "real" if graph == "real" else "emulated") | dict(given)
    values.setdefault("autostart", all(str(values[device]).lower() != "real" for device in DEVICES))
    return check(Options, values, graph)


def parse_arguments(words: Sequence[str]) -> dict[str, str]:
    for word in words:
        if ":=" not in word:
            raise GraspError(f"arguments look like name:=value, such as policy:=lift, not '{word}'")
    return {name.lower(): value for name, value in (word.split(":=", 1) for word in words)}
