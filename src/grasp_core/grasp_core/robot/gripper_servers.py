"""The servers of the GripperCommand action that grasp knows. See docs/gripper-action.md."""

from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from grasp_core.errors import GraspError
from grasp_core.files.settings import Settings

if TYPE_CHECKING:
    from grasp_core.cell import Cell

ServerKind = Literal["gripper_controller", "franka_gripper"]
ABSOLUTE_NAME = r"^(/[A-Za-z_]\w*)*$"


class ActionServerFile(Settings):
    """The `action_server` group of a gripper's `model.yaml`."""

    kind: ServerKind
    action: str = Field(pattern=ABSOLUTE_NAME, min_length=1)
    joint: str = Field(min_length=1)
    position: tuple[float, float]  # wide open and shut

    @model_validator(mode="after")
    def _travels(self) -> Self:
        if self.position[0] == self.position[1]:
            raise ValueError("position must differ between wide open and shut")
        return self


class GripperServer(NamedTuple):
    """A cell's server. Its positions, in goals and joint states, are linear in the gap."""

    kind: ServerKind
    action: str
    state_topic: str
    joint: str
    shut: float
    per_m: float  # of the gap

    def position(self, gap_m: float) -> float:
        return self.shut + self.per_m * gap_m

    def gap_m(self, position: float) -> float:
        return (position - self.shut) / self.per_m


def gripper_server(cell: "Cell") -> GripperServer:
    """The server that the cell's `gripper.driver: action` talks to."""
    model, settings = cell.robot.gripper, cell.gripper
    if not (file := model.file.action_server):
        raise GraspError(
            f"gripper.driver is action, but the model.yaml of the {model.title} "
            "has no action_server; see docs/robots.md"
        )
    action = settings.action or file.action
    # franka_gripper publishes under its own name, and a broadcaster beside its controllers.
    space = action.rsplit("/", 1 if file.kind == "franka_gripper" else 2)[0]
    topic, (wide, shut) = settings.state_topic or f"{space}/joint_states", file.position
    return GripperServer(file.kind, action, topic, file.joint, shut, (wide - shut) / model.stroke_m)
