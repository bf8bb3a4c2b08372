"""The questions about a lab's devices, and the draft of a cell file that the answers make."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grasp_core.cell import PICKER_CELL, Cell, load_cell
from grasp_core.files.settings import check, merged
from grasp_core.robot.gripper import load_gripper
from grasp_core.setup.layout import around_area


class Question(NamedTuple):
    """`key` names it in a script. With no `choices`, any text is an answer."""

    key: str
    text: str
    default: str
    choices: tuple[str, ...] = ()


Ask = Callable[[Question], str]

#: For each arm, the shipped cell with its driver, and what differs.
_ARMS: dict[str, tuple[str, dict[str, Any]]] = {
    "iiwa14": ("iiwa14", {}),
    "iiwa7": (
        "iiwa14",
        {
            "arm": {"model": "iiwa7"},
            "tool": {"flange_m": None},
            "object": {"area_centre_m": (0.58, 0)},
        },
    ),
    "ur5e": ("ur5e", {}),
    "panda": ("panda", {}),
}
#: The grip point (m) and the closing speed (m/s).
_GRIPPERS = {
    "robotiq_2f85": (0.155, 0.12),
    "robotiq_2f140": (0.225, 0.12),
    "franka_hand": (0.1034, 0.1),
}
_LBR = {"driver": "ros2_control", "stack": "lbr", "namespace": "/lbr"}
_REALSENSE = {
    "stream_topic": "/camera/camera/color/image_raw",
    "depth_topic": "/camera/camera/aligned_depth_to_color/image_raw",
}
_COLOURS = {"red": (1, 0, 0), "green": (0, 0.7, 0), "blue": (0, 0, 1), "yellow": (1, 0.9, 0)}
_PARTS_DENSITY_KG_M3 = 800.0
_WRIST_CELL = "ur5e-wrist"
_STEREO_ERROR_M = 0.005  # from a fixed mount, which is over a metre away
_ANSWERS = "the answers"
KEYS = (
    *("task", "colour", "arm", "arm_driver", "gripper", "gripper_driver", "port", "action"),
    *("camera", "stream_topic", "depth_topic", "depth_kind", "mount"),
)


def interview(ask: Ask) -> tuple[str, Cell]:
    """The task's name, and a cell with the lab's devices in which nothing is measured yet."""
    task = _choose(ask, "task", "Empty a bin, or lift a cube from a table?", "bin", "lift")
    thing: dict[str, Any] = {"density_kg_m3": _PARTS_DENSITY_KG_M3}
    if task == "lift":
        thing = {"colour": _COLOURS[_choose(ask, "colour", "The cube's colour?", *_COLOURS)]}
    arm = _choose(ask, "arm", "Which arm?", *_ARMS)
    shipped = load_cell(_ARMS[arm][0])
    values = merged(shipped.model_dump(), _ARMS[arm][1], _ANSWERS)
    if shipped.arm.driver == "sunrisedds":
        driver = _choose(
            ask, "arm_driver", "sunrisedds, or lbr_fri_ros2_stack?", "sunrisedds", "lbr"
        )
        values["arm"] |= _LBR if driver == "lbr" else {}
    for changes in ({"object": thing}, _gripper(ask, shipped), {"camera": _camera(ask, task)}):
        values = merged(values, changes, _ANSWERS)
    if task == "bin":  # as gently as in the picker's own cell
        speeds_m_s = values["gripper"]["speed_m_s"], load_cell(PICKER_CELL).gripper.speed_m_s
        values["gripper"]["speed_m_s"] = min(speeds_m_s)
    cell = check(Cell, values, _ANSWERS)
    return task, around_area(cell, np.array(cell.object.area_centre_m), 0.0, cell.table.height_m)


def _choose(ask: Ask, key: str, text: str, *choices: str) -> str:
    return ask(Question(key, text, choices[0], choices))


def _gripper(ask: Ask, shipped: Cell) -> dict[str, Any]:
    model = ask(Question("gripper", "Which gripper?", shipped.gripper.model, tuple(_GRIPPERS)))
    file, (grip_point_m, speed_m_s) = load_gripper(model).file, _GRIPPERS[model]
    gripper = {"model": model, "speed_m_s": speed_m_s, "driver": "action", "action": ""}
    if file.robotiq_modbus:
        text = "Over its serial port, or through a GripperCommand action?"
        gripper["driver"] = _choose(ask, "gripper_driver", text, "modbus", "action")
    if gripper["driver"] == "modbus":
        gripper["port"] = ask(Question("port", "Its serial port?", shipped.gripper.port))
    elif server := file.action_server:
        gripper["action"] = ask(Question("action", "The action's name?", server.action))
    return {"gripper": gripper, "tool": {"grip_point_m": grip_point_m}}


def _camera(ask: Ask, task: str) -> dict[str, Any]:
    kind = _choose(ask, "camera", "Which depth camera?", "zivid", "realsense", "other")
    if kind == "zivid":
        return {}
    camera: dict[str, Any] = _REALSENSE | {"depth_kind": "stereo"}
    if kind == "other":
        for key, text in (("stream_topic", "colour"), ("depth_topic", "aligned depth")):
            camera[key] = ask(Question(key, f"The topic of its {text}?", _REALSENSE[key]))
        kinds = "stereo", "structured_light"
        camera["depth_kind"] = _choose(ask, "depth_kind", "How does it measure?", *kinds)
    if task == "bin" and _choose(ask, "mount", "Where is it?", "fixed", "wrist") == "wrist":
        return load_cell(_WRIST_CELL).camera.model_dump() | camera
    return camera | ({"error_m": _STEREO_ERROR_M} if camera["depth_kind"] == "stereo" else {})
