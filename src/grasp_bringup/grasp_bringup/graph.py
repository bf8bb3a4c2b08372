"""The node graph, described once for both `ros2 launch` and `grasp up`."""

import json
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_prefix

from grasp_bringup.isolation import RANGE, PrivateDomain
from grasp_bringup.options import DEVICES, Options
from grasp_core.calibration.boards import Board
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import NO_POLICY, card_to_run, find_policy
from grasp_core.settings import CONFIG, read_small
from grasp_description.urdf import urdf
from grasp_sim.engines import find_engine
from grasp_sim.looks import load_look
from grasp_sim.objects import for_objects

_PASS_FRAMES = ("zivid_camera", "zivid_bridge", "grasp_emulator")


@dataclass
class NodeSpec:
    package: str
    executable: str
    parameters: dict[str, str | bool | float]
    environment: dict[str, str]
    arguments: list[str] = field(default_factory=list)
    #: The graph stops when an essential node ends.
    essential: bool = True


class Graph:
    """Checks the options' files, then holds a private domain and scratch folder until `close`."""

    def __init__(self, options: Options) -> None:
        self.options, self.cell = options, load_cell(options.cell_file)
        self._card = card_to_run(options.policy, self.cell)
        actual = load_cell(options.actual_cell) if options.actual_cell else self.cell
        if bool(actual.tray) != bool(self.cell.tray):
            raise GraspError("actual_cell and cell must both have a tray, or neither")
        if len(options.real) < len(DEVICES):
            for_objects(actual, options.objects)
        if options.board:
            Board.parse(options.board)
        find_engine(options.world, load_look(options.look))
        self.nodes: list[NodeSpec] = []
        self.notes: list[str] = []
        # See PrivateDomain.environment for why the control path avoids shared memory.
        self.environment = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", **os.environ}
        self._frames_environment = dict(os.environ)
        self._scratch = TemporaryDirectory(prefix="grasp-")
        self._domain: PrivateDomain | None = None
        if len(options.real) < len(DEVICES):
            shell = os.environ.get("ROS_DOMAIN_ID", "").strip()
            self._domain = PrivateDomain(
                {self.cell.arm.dds_domain, int(shell) if shell.isdigit() else 0}
            )
            self.environment = self._domain.environment(os.environ)
            self._frames_environment = self._domain.environment(os.environ, frames=True)
        self._add_control_path()
        self._add_viewers()

    def command_line(self, node: NodeSpec) -> list[str]:
        """A node's arguments. JSON is YAML, so a parameter file keeps every value's type."""
        path = Path(self._scratch.name, f"{node.executable}.yaml")
        lines = [
            f"    {name}: {json.dumps(value, ensure_ascii=False)}"
            for name, value in node.parameters.items()
        ]
        path.write_text("\n".join(["/**:", "  ros__parameters:", *lines, ""]), "utf-8")
        return [*node.arguments, *(["--ros-args", "--params-file", str(path)] if lines else [])]

    def close(self) -> None:
        self._scratch.cleanup()
        if self._domain:
            self._domain.release()

    def _add(
        self, package: str, executable: str = "", **parameters: str | bool | float
    ) -> NodeSpec:
        environment = self._frames_environment if package in _PASS_FRAMES else self.environment
        self.nodes.append(NodeSpec(package, executable or package, parameters, environment))
        return self.nodes[-1]

    def _add_control_path(self) -> None:
        options, real = self.options, self.options.real
        cell = str(options.cell_file.resolve())
        has_policy = options.policy != NO_POLICY
        policy = str(find_policy(options.policy).resolve()) if has_policy else NO_POLICY
        self._files = files = {"cell": cell, "policy": policy}
        port = "" if "gripper" in real else str(Path(self._scratch.name, "gripper"))
        modes = options.model_dump(
            include={"step_mode", "single_step", "speed_scale", "shadow", "autostart"}
        )
        self._add("sim_twin", **files, **modes)
        bridge = self._add(
            "iiwa_bridge", cell=cell, emulated="arm" not in real, shadow=options.shadow
        )
        if "arm" in real and self._domain:
            bridge.environment = self._domain.environment_with_lan(os.environ)
            bridge.parameters["discovery"] = os.environ.get(RANGE) or "SUBNET"
        self._add("gripper_driver", cell=cell, port=port, shadow=options.shadow)
        self._add("zivid_bridge", **files)
        if has_policy:
            self._add("policy_server", **files)
        if "camera" in real:
            self._add_camera_driver()
        if self._domain:
            emulated: dict[str, Any] = {
                "arm": "arm" not in real,
                "camera": "camera" not in real,
                "gripper_port": port,
                "board": options.board,
                "objects": options.objects,
                "actual_cell": options.actual_cell
                and str(Path(options.actual_cell).expanduser().resolve()),
            }
            self._add("grasp_emulator", **files, **emulated, look=options.look, world=options.world)

    def _add_camera_driver(self) -> None:
        camera, given = self.cell.camera, self.options.zivid_settings
        with_depth = self._card.view.sensor != "rgb"
        if with_depth and not given:
            raise GraspError(
                "this policy needs depth: export 3D settings with colour from Zivid Studio, "
                "and add zivid_settings:=FILE"
            )
        settings = Path(given or CONFIG / "zivid_2d.yaml").expanduser().resolve()
        read_small(settings)
        if camera.stream_topic:
            self.notes.append(f"Start the driver of {camera.stream_topic} in this graph's domain.")
        elif _installed("zivid_camera"):
            self._add(
                "zivid_camera",
                **{"settings_file_path" if with_depth else "settings_2d_file_path": str(settings)},
                color_space=camera.colour_space,
                serial_number=camera.serial_number,
                update_firmware_automatically=False,
            ).essential = False
        else:
            self.notes.append(
                "camera: the Zivid ROS driver (package zivid_camera) is not installed."
            )

    def _add_viewers(self) -> None:
        options = self.options
        self._add(
            "grasp_bringup", "monitor", cell=self._files["cell"], page=options.page
        ).essential = False
        if options.record:
            folder = str(Path(options.record).expanduser().resolve())
            self._add("grasp_bringup", "recorder", **self._files, folder=folder)
        if _installed("robot_state_publisher"):
            self._add("robot_state_publisher", robot_description=urdf(self.cell)).essential = False
        layout = str((CONFIG / "grasp.rviz").resolve())
        if options.rviz:
            if not _installed("rviz2"):
                raise GraspError("rviz2 is not installed; the operator page shows the same view")
            rviz = self._add("rviz2")
            rviz.arguments, rviz.essential = ["-d", layout], False
        prefix = f"ROS_DOMAIN_ID={self._domain.id} {RANGE}=LOCALHOST " if self._domain else ""
        self.notes += [
            f"To watch:      {prefix}rviz2 -d {shlex.quote(layout)}",
            f"To run trials: {prefix}grasp trial --attach",
        ]


def _installed(package: str) -> bool:
    try:
        get_package_prefix(package)
    except PackageNotFoundError:
        return False
    return True
