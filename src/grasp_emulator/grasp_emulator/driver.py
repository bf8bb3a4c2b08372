"""`zivid_camera`: the emulated camera's driver, a program of its own as the real one is.

It takes the parameters of the Zivid ROS driver, and finds its camera by asking `/emulator`.
"""

import os
import sys
import time
from typing import Any

import cv2
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor

from grasp_core.calibration.boards import Board
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import card_to_run
from grasp_emulator.camera import EmulatedCamera
from grasp_emulator.optics import MountedBoard
from grasp_interfaces.srv import Expose
from grasp_ros.node import GraphNode
from grasp_sim.randomization.looks import load_look
from grasp_sim.world.worlds import with_objects

_WORLD_SETTINGS = ("cell", "actual_cell", "policy", "look", "world", "board", "objects")
_ANSWER_S = 1.0
_ABORTED = 134


class CameraDriver(GraphNode):
    """The node that stands for the Zivid ROS driver."""

    def __init__(self) -> None:
        super().__init__("zivid_camera")
        cv2.setNumThreads(0)
        self._linear = self.setting("color_space", "linear_rgb", "Or srgb") == "linear_rgb"
        # A capture blocks this node while it asks, so the answers come through another.
        self._cable = GraphNode(
            "camera_cable",
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._answers = SingleThreadedExecutor()
        self._answers.add_node(self._cable)
        self._settings = self._cable.create_client(GetParameters, "emulator/get_parameters")
        self._expose = self._cable.create_client(Expose, "emulator/expose")
        self._searching = self.create_timer(0.02, self._connect)

    def finish(self) -> None:
        self._cable.destroy_node()

    def _connect(self) -> None:
        reply = self._ask(self._settings, GetParameters.Request(names=_WORLD_SETTINGS))
        if not (reply and reply.values and (first := self._look())):
            return
        self._searching.cancel()
        given = dict(zip(_WORLD_SETTINGS, (v.string_value for v in reply.values), strict=True))
        card = card_to_run(given["policy"], cell := load_cell(given["cell"]))
        if given["actual_cell"]:
            cell = load_cell(given["actual_cell"])
        cell = with_objects(cell, given["objects"])
        if "camera_gone" in first.faults and not cell.camera.stream_topic:
            raise GraspError("no cameras found")
        board = MountedBoard(Board.parse(given["board"]), cell) if given["board"] else None
        world = load_look(given["look"]), given["world"]
        self._camera = EmulatedCamera(cell, card, *world, board, self._linear, first)
        self._camera.serve(self, self._look, self._abort)

    def _look(self) -> Expose.Response | None:
        return self._ask(self._expose, Expose.Request())

    def _ask(self, client: Any, request: Any) -> Any:
        """The reply, or None if there is none."""
        if not client.service_is_ready():
            return None
        call, deadline = client.call_async(request), time.monotonic() + _ANSWER_S
        # Not spin_until_future_complete: each call of that leaves the next more tasks to work off.
        while not call.done() and time.monotonic() < deadline:
            self._answers.spin_once(timeout_sec=_ANSWER_S)
        client.remove_pending_request(call)
        return call.result()

    def _abort(self, cause: str) -> None:
        """End as an uncaught C++ exception does, with no word to DDS."""
        print(f"zivid_camera: {cause}", file=sys.stderr, flush=True)
        os._exit(_ABORTED)
