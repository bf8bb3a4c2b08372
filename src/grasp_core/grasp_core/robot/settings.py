"""The cell file's groups that describe the robot and its drivers. See docs/cell.md."""

from typing import Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from grasp_core.files.settings import Settings
from grasp_core.robot.arm import Driver
from grasp_core.robot.gripper_servers import ABSOLUTE_NAME
from grasp_core.robot.stacks import Stack, wrench_topic

_RELATIVE_NAME = r"^([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?$"


class Arm(Settings):
    """The cell file's `arm` group: its model, limits, home and driver."""

    model: str = Field("iiwa14", min_length=1)
    joint_names: tuple[str, ...] = ()
    speed_fraction: float = Field(gt=0, le=1)
    cabinet_speed_fraction: float = Field(gt=0, le=1)
    acceleration_rad_s2: float = Field(ge=0.1, le=100)
    joint_limits_deg: tuple[float | tuple[float, float], ...] = ()
    joint_margin_deg: float = Field(ge=0.5, le=20)
    home_rad: tuple[float, ...] = Field(min_length=1)
    collision_force_n: float = Field(gt=0, le=500)
    contact_force_n: float = Field(10.0, ge=1, le=250)
    homing_speed_share: float = Field(gt=0, le=1)
    driver: Driver
    stack: Stack = "generic"
    controller: str = Field("", pattern=r"^([A-Za-z_]\w*)?$")
    state_topic: str = Field("", pattern=_RELATIVE_NAME)
    wrench_topic: str = Field("", pattern=_RELATIVE_NAME)
    frozen_s: float = Field(0.15, ge=0, le=10)
    lag_s: float = Field(0.0, ge=0, le=0.5)
    namespace: str = Field(pattern=ABSOLUTE_NAME)
    dds_domain: int = Field(ge=0, le=232)
    collision_stop_confirmed: StrictBool
    load_data_confirmed: StrictBool
    guarded_automatic_confirmed: StrictBool = False

    @property
    def feels_force(self) -> bool:
        """Whether the driver gives the external force on the tool."""
        return bool(wrench_topic(self))

    @field_validator("joint_names")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names)) < len(names):
            raise ValueError("a name is given twice")
        return names

    @model_validator(mode="after")
    def _keys_suit_the_driver(self) -> Self:
        if self.driver != "ros2_control":
            for key in ("stack", "controller", "state_topic", "lag_s"):
                if getattr(self, key) != Arm.model_fields[key].default:
                    raise ValueError(f"{key} needs driver: ros2_control")
            if self.feels_force:
                raise ValueError("wrench_topic needs driver: ros2_control")
        return self

    @model_validator(mode="after")
    def _contact_comes_first(self) -> Self:
        if self.feels_force and self.contact_force_n > self.collision_force_n / 2:
            raise ValueError(
                f"contact_force_n is {self.contact_force_n:g}; it must be at most half of "
                f"collision_force_n, {self.collision_force_n:g}, for grasp to stop the arm first"
            )
        return self


class Tool(Settings):
    """The cell file's `tool` group: where the gripper sits on the flange."""

    flange_m: float | None = None
    adapter_m: float = Field(ge=0, le=0.3)
    grip_point_m: float
    yaw_deg: float = Field(ge=-180, le=180)


class Gripper(Settings):
    """The cell file's `gripper` group: its model, driver and speed."""

    model: str = Field("robotiq_2f85", min_length=1)
    driver: Literal["modbus", "action"] = "modbus"
    action: str = Field("", pattern=ABSOLUTE_NAME)
    state_topic: str = Field("", pattern=ABSOLUTE_NAME)
    state_timeout_s: float = Field(0.2, ge=0.1, le=1)
    port: str = Field("/dev/ttyUSB0", min_length=1)
    baud: int = Field(115200, ge=1200, le=115200)
    slave_id: int = Field(9, ge=1, le=247)
    speed_m_s: float
    activation_s: float = Field(gt=0, le=30)

    @model_validator(mode="after")
    def _keys_suit_the_driver(self) -> Self:
        if self.driver != "action" and (self.action or self.state_topic):
            raise ValueError(f"{'action' if self.action else 'state_topic'} needs driver: action")
        return self
