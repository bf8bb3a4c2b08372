"""The node graph, described once for both `ros2 launch` and `grasp up`."""

import json
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ament_index_python import PackageNotFoundError, get_package_prefix

from grasp_bringup import isolation
from grasp_bringup.options import DEVICES, Options
from grasp_bringup.shared_memory import free_dead_segments
from grasp_core.calibration.boards import Board
from grasp_core.cell import find_cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import absolute
from grasp_core.files.settings import CONFIG, read_small
from grasp_core.policy_card import NO_POLICY, card_to_run, find_policy
from grasp_core.robot.gripper_servers import gripper_server
from grasp_description.urdf import urdf
from grasp_ros.start import TERMINATION_LOG
from grasp_sim.engines import find_engine
from grasp_sim.randomization.looks import load_look
from grasp_sim.tasks.bin.library import SETS
from grasp_sim.world.worlds import with_objects

RESTART_DELAY_S = 2.0
_RVIZ_LAYOUT = str((CONFIG / "grasp.rviz").resolve())
_PASS_FRAMES = ("zivid_camera", "zivid_bridge")


@dataclass
class NodeSpec:
    """One program of the graph, with its parameters and environment."""

    package: str
    executable: str
    parameters: dict[str, str | bool | float]
    environment: dict[str, str]
    arguments: list[str] = field(default_factory=list)
    #: The graph stops when an essential node ends.
    essential: bool = True
    #: It is started again RESTART_DELAY_S after each time that it ends.
    restarts: bool = False


class Graph:
    """Checks the options' files, then holds a private domain and scratch folder until `close`."""

    def __init__(self, options: Options) -> None:
        self.options, self.cell = options, load_cell(options.cell_file)
        self._card = card_to_run(options.policy, self.cell)
        self._actual = actual = load_cell(options.actual_cell) if options.actual_cell else self.cell
        emulating = len(options.real) < len(DEVICES)
        self.cell.require_like(actual)
        self._require_gripper_driver()
        if emulating:
            with_objects(actual, options.objects)
        if options.board:
            Board.parse(options.board)
        find_engine(options.world, load_look(options.look))
        self.nodes: list[NodeSpec] = []
        #: What the user has to do, or should know, before the graph can work.
        self.notes: list[str] = []
        self._shell = dict(os.environ)
        self.domain = isolation.shell_domain(self._shell)
        self._private: isolation.PrivateDomain | None = None
        if emulating:
            self._private = isolation.PrivateDomain({self.cell.arm.dds_domain, self.domain})
            self.domain = self._private.id
        #: For a program that is to join the graph.
        self.environment = self._environment(frames=False)
        self._scratch = TemporaryDirectory(prefix="grasp-")
        self._add_control_path()
        self._add_viewers()

    @property
    def how_to_watch(self) -> str:
        return f"To watch:      {self._attaching}rviz2 -d {shlex.quote(_RVIZ_LAYOUT)}"

    @property
    def how_to_run_trials(self) -> str:
        return f"To run trials: {self._attaching}grasp trial --attach"

    @property
    def _attaching(self) -> str:
        """The shell words that a program needs, in the user's own shell, to find the graph."""
        if self.options.network == "lan":
            return ""
        words = f"ROS_DOMAIN_ID={self.domain} {isolation.RANGE}=LOCALHOST "
        middleware = self.environment["RMW_IMPLEMENTATION"]
        if self._shell.get("RMW_IMPLEMENTATION", middleware) != middleware:
            words += f"RMW_IMPLEMENTATION={middleware} "
        if "FASTRTPS_DEFAULT_PROFILES_FILE" in self._shell:
            words += "env -u FASTRTPS_DEFAULT_PROFILES_FILE "
        return words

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
        free_dead_segments()
        if self._private:
            self._private.release()

    def _require_gripper_driver(self) -> None:
        model, real = self.cell.robot.gripper, "gripper" in self.options.real
        driver = self.cell.gripper.driver
        if not real and driver != self._actual.gripper.driver:
            raise GraspError(f"gripper.driver must be {driver} in actual_cell, as it is in cell")
        if driver == "action":
            gripper_server(self.cell)
            if not _installed("control_msgs"):
                raise GraspError("gripper.driver: action needs ros-jazzy-control-msgs; install it")
        elif real and not model.file.robotiq_modbus:
            raise GraspError(
                f"the {model.title} has no Modbus; set gripper.driver: action in the cell file, "
                "or add gripper:=emulated"
            )

    def _environment(self, frames: bool) -> dict[str, str]:
        if self.options.network == "lan":
            return isolation.on_lan(self._shell, frames)
        return isolation.on_loopback(self._shell, self.domain, frames)

    def _add(
        self, package: str, executable: str = "", **parameters: str | bool | float
    ) -> NodeSpec:
        executable = executable or package
        environment = self._environment(frames=executable in _PASS_FRAMES)
        environment[TERMINATION_LOG] = str(Path(self._scratch.name, f"{executable}.error"))
        self.nodes.append(NodeSpec(package, executable, parameters, environment))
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
            "iiwa_bridge",
            cell=cell,
            emulated="arm" not in real,
            shadow=options.shadow,
            mapped=self._card.is_picker,
        )
        gripper = self._add(
            "gripper_driver", cell=cell, port=port, emulated=bool(port), shadow=options.shadow
        )
        for device, node in (("arm", bridge), ("gripper", gripper)):
            if device in real:
                node.parameters["link_environment"] = json.dumps(self._link_environment())
        self._add("zivid_bridge", **files)
        if has_policy:
            self._add("policy_server", **files)
        if self._private:
            actual = options.actual_cell and str(find_cell(options.actual_cell).resolve())
            self._add(
                "grasp_emulator",
                **files,
                arm="arm" not in real,
                camera="camera" not in real,
                gripper_port=port,
                actual_cell=actual,
                objects=options.objects
                if options.objects in SETS
                else str(absolute(options.objects)),
                **options.model_dump(include={"board", "look", "world"}),
            )
        self._add_camera_driver()

    def _link_environment(self) -> dict[str, str | None]:
        """What gives a real device's link the shell's DDS settings back; None unsets a variable."""
        wanted = isolation.on_lan(self._shell)
        names = sorted(wanted.keys() | self.environment.keys())
        return {
            name: wanted.get(name)
            for name in names
            if wanted.get(name) != self.environment.get(name)
        }

    def _add_camera_driver(self) -> None:
        """The emulated driver stands where the Zivid's would, and takes the same parameters."""
        real, given = "camera" in self.options.real, self.options.zivid_settings
        camera = self.cell.camera if real else self._actual.camera
        with_depth = self._card.view.sensor != "rgb"
        shipped = CONFIG / ("zivid_3d.yaml" if with_depth else "zivid_2d.yaml")
        settings = Path(given or shipped).expanduser().resolve()
        read_small(settings)
        if real and (camera.stream_topic or not _installed("zivid_camera")):
            self._ask_for_camera_driver()
            return
        driver = self._add(
            "zivid_camera" if real else "grasp_emulator",
            "zivid_camera",
            **{"settings_file_path" if with_depth else "settings_2d_file_path": str(settings)},
            color_space=camera.colour_space,
            serial_number=camera.serial_number,
            update_firmware_automatically=False,
        )
        driver.essential, driver.restarts = False, True  # a lost camera ends it

    def _ask_for_camera_driver(self) -> None:
        if topic := self.cell.camera.stream_topic:
            self.notes.append(f"Start the driver of {topic} in this graph's domain.")
        else:
            self.notes.append(
                "camera: the Zivid ROS driver (package zivid_camera) is not installed."
            )
        if self.options.network == "loopback":
            words = isolation.camera_driver_settings(self.domain)
            self.notes.append(f"Put this before a camera driver's command: {words}")

    def _add_viewers(self) -> None:
        options = self.options
        self._add(
            "grasp_operator", "monitor", cell=self._files["cell"], page=options.page
        ).essential = False
        if options.record:
            folder = str(Path(options.record).expanduser().resolve())
            self._add("grasp_operator", "recorder", **self._files, folder=folder)
        if _installed("robot_state_publisher"):
            self._add("robot_state_publisher", robot_description=urdf(self.cell)).essential = False
        if options.rviz:
            if not _installed("rviz2"):
                raise GraspError("rviz2 is not installed; the operator page shows the same view")
            rviz = self._add("rviz2")
            rviz.arguments, rviz.essential = ["-d", _RVIZ_LAYOUT], False


def _installed(package: str) -> bool:
    try:
        get_package_prefix(package)
    except PackageNotFoundError:
        return False
    return True
