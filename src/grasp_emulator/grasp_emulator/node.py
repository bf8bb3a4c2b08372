"""`grasp_emulator`: the simulated world, and the arm and gripper that no real device stands for."""

import time
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from sensor_msgs.msg import JointState

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError, suggest
from grasp_emulator import faults
from grasp_emulator.plant import PlantProcess, Wiring
from grasp_emulator.stack_topics import StackTopics
from grasp_interfaces.msg import Truth
from grasp_interfaces.srv import Expose, PlaceObject, SetFault
from grasp_ros import topics
from grasp_ros.node import GraphNode
from grasp_sim.world.worlds import with_objects


class Emulator(GraphNode):
    """The node that owns the simulated world, and offers its truth and fault switches."""

    def __init__(self) -> None:
        self._plant, self._camera_faults, self._seed = PlantProcess(fork=True), set[str](), 0
        super().__init__("emulator")
        cell = self.read_cell()
        arm = self.setting("arm", True, "Emulate the arm; otherwise follow the real one")
        camera = self.setting("camera", True, "Whether the emulated zivid_camera is used")
        port = self.setting("gripper_port", "", "Where the gripper's port goes; empty for none")
        engine = self.setting("world", "mujoco", "The engine behind the devices")
        # The camera's driver reads these three.
        self.read_card(cell)
        self.setting("look", "plain", "A shipped look or a YAML file")
        self.setting("board", "", "A calibration board to carry on the flange")
        domain = self.context.get_domain_id()
        if domain == cell.arm.dds_domain:
            raise GraspError(
                f"the emulator never joins the real arm's DDS domain, {domain}; use sim_only"
            )
        if actual := self.setting("actual_cell", "", "The cell as it really is, if that differs"):
            cell = load_cell(actual)
        objects = self.setting("objects", "unseen", "The set that fills a tray")
        cell = with_objects(cell, objects)

        self._joint_names = cell.robot.joint_names
        self._all_emulated = arm and camera and bool(port)
        sunrise = arm and cell.arm.driver == "sunrisedds"
        wiring = Wiring(
            cell,
            engine,
            domain if sunrise else None,
            Path(port) if port else None,
            not arm,
            objects,
        )
        self._plant.start(wiring)
        self._stack = StackTopics(self, cell, self._plant) if arm and not sunrise else None
        if port and cell.gripper.driver == "action":  # only this needs control_msgs
            resolve_name("grasp_emulator.gripper_action:GripperAction")(self, cell, self._plant)
        if not arm:
            self.listen(topics.JOINT_STATES, self._follow)
        if not port:
            self.listen(
                topics.GRIPPER_STATE,
                lambda state: self._plant.call("follow_gripper", state.closing),
            )
        send_truth = self.sender(topics.TRUTH)
        self.create_timer(cell.control_period_s, lambda: send_truth(self._truth()))
        self.create_service(PlaceObject, "~/place_object", self._place)
        self.create_service(SetFault, "~/set_fault", self._set_fault)
        self.create_service(Expose, "~/expose", self._expose)
        self._plant.call("truth")  # it has been starting meanwhile

    def finish(self) -> None:
        time.sleep(0.2)  # the bridge's last command, a hold, should still find the arm
        self._plant.close()

    def _expose(self, _: Expose.Request, reply: Expose.Response) -> Expose.Response:
        reply.truth, reply.seed, reply.faults = self._truth(), self._seed, list(self._camera_faults)
        return reply

    def _truth(self) -> Truth:
        fields = {
            name: np.asarray(each).tolist() for name, each in self._plant.call("truth").items()
        }
        truth = Truth(all_emulated=self._all_emulated, **fields)
        truth.header.stamp = topics.to_stamp(time.time())
        return truth

    def _follow(self, message: JointState) -> None:
        if (
            joints := topics.arm_joints(message.name, message.position, self._joint_names)
        ) is not None:
            self._plant.call("follow", joints)

    def _place(
        self, request: PlaceObject.Request, reply: PlaceObject.Response
    ) -> PlaceObject.Response:
        usable = len(request.place) == 3 and np.isfinite(request.place).all()
        if request.keep:
            self._plant.call("measure_anew")
        else:
            with self._stack.standing() if self._stack else nullcontext():
                self._plant.call("place", request.seed, list(request.place) if usable else [])
            self._seed = request.seed
        reply.truth = self._truth()
        return reply

    def _set_fault(self, request: SetFault.Request, reply: SetFault.Response) -> SetFault.Response:
        name, values = request.name, list(request.values)
        counts = {"arm_at": len(self._joint_names), "gripper_fault": 1}
        count = counts.get(name, 0) if request.active else 0
        if name not in faults.ALL:
            reply.message = f"no fault '{name}'; {suggest(name, faults.ALL)}"
        elif len(values) != count or not np.isfinite(values).all():
            reply.message = f"{name} takes {count} finite values"
        else:
            reply.success, reply.message = True, faults.ALL[name]
            if name == "arm_rival" and self._stack:
                self._stack.set_rival(request.active)
            elif name not in faults.CAMERA:
                self._plant.call("set_fault", name, request.active, values)
            elif request.active:
                self._camera_faults.add(name)
            else:
                self._camera_faults.discard(name)
        return reply
