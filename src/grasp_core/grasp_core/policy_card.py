"""`policy.json`: all that must be known to run a policy, readable without torch."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from grasp_core.cell import TASKS, Cell, own_models, with_models
from grasp_core.control.actions import ActionLayout
from grasp_core.errors import GraspError, errors_of
from grasp_core.files.settings import Settings, check, find_shipped, read_json
from grasp_core.robot.kinematics import difference
from grasp_core.robot.model_folder import keep_model, kept_or_own
from grasp_core.sensors.lens import shows
from grasp_core.sensors.observation import STATE_NAMES, Observed, View
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.published import Rules, require_published_robot

FORMAT = 1
NO_POLICY = "none"
_SHOWN_EVERY = 8
_NEEDS_FIXED = (
    "a policy that moves in steps needs a fixed camera, and the cell has camera.mount: wrist; "
    "use the picker, bin"
)
CARD_FILE, WEIGHTS_FILE = "policy.json", "weights.safetensors"

# How far training moves the camera, so how far a cell may differ.
CAMERA_SHIFT_M = 0.01
CAMERA_TURN_RAD = 0.01
ZOOM_SHARE = 0.015
DELAY_SPREAD_S = 0.06


class NetworkShape(Settings):
    """Which network a policy has, and its sizes.

    `keypoints` uses every size, `maps`, `q` and `ranker` the first ones, and `published` none.
    """

    kind: Literal["keypoints", "published", "maps", "q", "ranker"] = "keypoints"
    channels: int = Field(16, ge=4, le=256)
    context_layers: int = Field(1, ge=1, le=8)
    hidden: int = Field(192, ge=16, le=2048)
    glimpse: int = Field(16, ge=4, le=64)
    gripper_glimpse: int = Field(24, ge=4, le=64)
    presence: bool = False  # whether it also tells an empty table
    without_depth: bool = False  # whether `maps` with depth also learns to do without it
    grasp_maps: bool = False  # whether `q` also maps grasps as `maps` does, for its head to read


class GeneratorShape(Settings):
    """RCAN's generator, and whether the network gets the source image beside the generated one."""

    channels: int = Field(16, ge=4, le=128)
    stacked: bool = False


class PolicyCard(Settings):
    """A policy's network, observation and action, and the cell that it was trained for."""

    format: Literal[1] = 1
    network: NetworkShape
    view: View
    state: tuple[str, ...] = STATE_NAMES
    generator: GeneratorShape | None = None
    observe: Observed = Observed()
    action: ActionLayout
    squash: bool = False  # whether the network's output goes through tanh
    rules: Rules = Rules()
    cell: Cell
    training: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        sensor = self.view.sensor
        if sensor != "rgb" and self.action.step_mode != "settle":
            raise ValueError("a 3D capture is slow, so depth needs action.step_mode settle")
        if sensor != "rgb" and self.generator:
            raise ValueError("a generator takes colour only, so it needs sensor rgb")
        if self.network.kind == "published" and (sensor != "rgb" or self.generator):
            raise ValueError("depth and generators need network.kind keypoints")
        kind, action = self.network.kind, self.action
        task = next(each for each in TASKS.values() if kind in each.network_kinds)
        self.cell.require_task(task.name, f"network.kind {kind}")
        self.cell.task.check_action(action)
        if self.is_picker and (sensor != "rgbd" or self.generator):
            raise ValueError("network.kind ranker needs sensor rgbd; for colour alone, use bin-rgb")
        if self.cell.camera.on_wrist and not self.is_picker:
            raise ValueError(_NEEDS_FIXED)
        if action.terminate != (kind == "q"):
            raise ValueError("action.terminate goes with network.kind q, and only with it")
        return self

    @property
    def channels(self) -> int:
        """Of the image that the network gets."""
        colour = 6 if self.generator and self.generator.stacked else 3
        return {"rgb": colour, "rgbd": 4, "depth": 1}[self.view.sensor]

    @property
    def is_picker(self) -> bool:
        """Whether it proposes whole grasps for a heightmap, in place of actions for an image."""
        return self.network.kind == "ranker"

    @property
    def has_heightmaps(self) -> bool:
        """Whether the twin maps the tray, and checks this policy's motions against that."""
        return self.cell.tray is not None and self.view.sensor != "rgb"

    def for_cell(self, cell: Cell) -> Self:
        """The picker's view, which is only for people, follows its cell. Others keep theirs."""
        if not self.is_picker:
            return self
        mapped = View.of(cell, sensor="rgbd") if cell.camera.on_wrist else View.for_heightmaps(cell)
        size = max(mapped.side // _SHOWN_EVERY, 16)  # whole pixels are far quicker to average
        shown = mapped.model_copy(update={"size": size, "side": mapped.side // size * size})
        return self.model_copy(update={"cell": cell, "view": shown})

    def with_trained_lens(self, cell: Cell) -> Cell:
        """The cell with the ideal lens of training, which the graph rectifies all frames to."""
        lens = self.cell.camera.model_dump(include={"fx", "fy", "cx", "cy"})
        return cell.model_copy(update={"camera": cell.camera.model_copy(update=lens)})

    def require_fit(self, cell: Cell) -> None:
        """Refuse a cell that differs from the trained one by more than training varied it."""
        old, new = self.cell, cell
        if new.camera.on_wrist and not self.is_picker:
            raise GraspError(_NEEDS_FIXED)
        if old.task.name != new.task.name:
            raise GraspError(
                f"the policy was trained {old.task.setting}, and this cell is {new.task.setting}"
            )
        if self.view.sensor != "rgb" and not new.camera.has_depth:
            raise GraspError(
                "this policy needs depth, and camera.stream_topic has none; set camera.depth_topic"
            )
        if self.is_picker:
            if new.camera.on_wrist:
                plan_viewpoints(new, BinSpec(new).model)
            return
        moved = np.abs(difference(old.camera.to_base, new.camera.to_base))
        tools = [each.robot.to_grip_point.origins[-1] for each in (old, new)]
        fingers = [each.robot.mount for each in (old, new)]
        same_arm = old.robot.arm.moves_like(new.robot.arm)
        late_s = abs(new.camera.capture_2d_s - old.camera.capture_2d_s)
        fits = {
            "control_period_s": new.control_period_s == old.control_period_s,
            "camera.position_m": moved[:3].max() <= CAMERA_SHIFT_M,
            "camera.rotation": moved[3:].max() <= CAMERA_TURN_RAD,
            "camera.width and height": (new.camera.width, new.camera.height)
            == (old.camera.width, old.camera.height),
            "camera.fx, fy, cx, cy and distortion": shows(self.view, old.camera, new.camera),
            "camera.capture_2d_s": late_s <= DELAY_SPREAD_S or self.action.step_mode == "settle",
            "arm.model": same_arm,
            "gripper.model": old.robot.gripper.grips_like(new.robot.gripper),
            "tool": np.allclose(tools[0], tools[1], 0, 0.002)
            and np.allclose(fingers[0], fingers[1], 0, 0.002),
            "table.height_m": abs(new.table.height_m - old.table.height_m) <= 0.003,
            "arm.home_rad": not same_arm or np.abs(new.home - old.home).max() <= 0.015,
        } | old.task.fits(new, self.network.kind)
        if misfits := [key for key, fit in fits.items() if not fit]:
            raise GraspError(
                f"the policy was trained for another cell: {', '.join(misfits)} differ by more "
                "than training covered. Train for this one: "
                f"grasp train {old.task.stepping_recipe} --cell FILE --out DIR"
            )


def find_policy(policy: str | Path) -> Path:
    """The folder of a shipped name, a policy folder, or a run folder that holds one."""
    folder = find_shipped(policy, "policies", "policy")
    return folder / "policy" if (folder / "policy" / CARD_FILE).exists() else folder


def card_to_run(policy: str, cell: Cell) -> PolicyCard:
    """A policy's card, if it fits the cell. That of `none` views the frame's middle."""
    if policy != NO_POLICY:
        (card := load_card(policy)).require_fit(cell)
        return card.for_cell(cell)
    width, height = cell.camera.width, cell.camera.height
    side = min(width, height) // 2
    view = View(left=(width - side) // 2, top=(height - side) // 2, side=side, size=84)
    spec = cell.task
    shape = NetworkShape.model_validate({"kind": spec.network_kinds[0]})
    # Unchecked, since no network will run: a wrist camera is calibrated with this card.
    return PolicyCard.model_construct(network=shape, view=view, action=spec.action, cell=cell)


def keep_models(cell: Cell, policy_folder: Path) -> None:
    """A policy carries the description of a lab's own arm or gripper, so that it opens anywhere."""
    for kind, model in own_models(cell).items():
        keep_model(Path(model), policy_folder / kind)


def load_card(policy: str | Path) -> PolicyCard:
    path = find_policy(policy) / CARD_FILE
    values = read_json(path)
    if isinstance(values, dict) and values.get("format") != FORMAT:
        raise GraspError(
            f"{path} has format {values.get('format')}, and this version of grasp reads {FORMAT}"
        )
    card = check(PolicyCard, values, path)
    if card.state != STATE_NAMES:
        raise GraspError(f"{path}: state must be {', '.join(STATE_NAMES)}")
    view, camera = card.view, card.cell.camera
    if view.left + view.side > camera.width or view.top + view.side > camera.height:
        raise GraspError(f"{path}: view reaches outside the camera's frame")
    kept = {
        kind: kept_or_own(name, path.parent / kind) for kind, name in own_models(card.cell).items()
    }
    card = card.model_copy(update={"cell": with_models(card.cell, kept)})
    with errors_of(path):
        card.cell.limits()  # refuses keys that do not suit the arm or the gripper
        if card.action.response == "osc":
            require_published_robot(card.cell, "action.response osc")
    return card
