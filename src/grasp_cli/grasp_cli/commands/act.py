"""`grasp act`."""

from argparse import Namespace

import cv2
import numpy as np

from grasp_cli.commands import Result, plan
from grasp_cli.joints import read_joints
from grasp_cli.reports.pictures import enlarged, labelled, write_picture
from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import PICKER_CELL, Camera, Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.images import read_image
from grasp_core.policy import Policy
from grasp_core.sensors.observation import Observation, View, observe, project
from grasp_learn.evaluation.explain import attention, object_position

_PANEL_PX = 420


def run(arguments: Namespace) -> Result:
    policy = Policy.load(arguments.policy)
    if (card := policy.card).is_picker:
        return _plan(arguments)
    if arguments.depth:
        raise GraspError("--depth is for the picker, such as the shipped policy bin")
    if not arguments.joints:
        raise GraspError("give the --joints at which the photo was taken")
    cell = load_cell(arguments.cell) if arguments.cell else card.cell
    card.require_fit(cell)
    policy, joints = policy.in_cell(cell), read_joints(arguments.joints, cell.robot.arm)
    photo = read_image(arguments.image)
    if photo.any() and (photo == photo[..., :1]).all():
        raise GraspError(
            f"{arguments.image} has no colour, so it is a depth or grey image; "
            "give the camera's colour photo"
        )
    if card.view.sensor != "rgb" and not card.network.without_depth:
        raise GraspError(
            "this policy needs depth, which a photo lacks; use the graph's shadow mode"
        )
    image = card.view.reduce(_as_frame(photo, cell.camera, card.view))
    image = np.pad(image, ((0, 0), (0, 0), (0, card.view.shape[2] - 3)))  # depth is all holes
    seen = observe(image[None], joints[None], cell.robot.gripper.wide_open, cell.limits())
    choice, place = policy.decide(seen), object_position(policy, seen)
    changes, close = card.action.decode(choice.actions)
    move, turn, grip = changes[0, :3], changes[0, 3:], "close" if close[0] else "open"
    x, y, z = 1000 * move
    yaw = np.degrees(turn[2])
    lines = [f"Move x {x:+.1f}, y {y:+.1f}, z {z:+.1f} mm; yaw {yaw:+.1f}°; gripper: {grip}."]
    if choice.no_object[0]:
        lines.append("It sees no object, so it moves to look.")
    elif place is not None:
        lines.append("It takes the object to be at x {:.3f}, y {:.3f}, z {:.3f} m.".format(*place))
    if arguments.picture:
        write_picture(arguments.picture, _picture(policy, seen, place, cell))
        lines.append(f"Picture: {arguments.picture}")
    metrics = {"move": move.tolist(), "turn": turn.tolist(), "gripper": grip}
    found = {
        "no_object": bool(choice.no_object[0]),
        "object_m": None if place is None else place.tolist(),
    }
    return Result("\n".join(lines), metrics | found)


def _plan(arguments: Namespace) -> Result:
    """The picker's next move is its best grasp."""
    if not arguments.depth:
        raise GraspError("the picker needs --depth; the shipped bin-maps acts on a photo alone")
    unused = dict.fromkeys(("cloud", "intrinsics", "camera_pose", "region", "floor", "mask"))
    return plan.run(Namespace(**vars(arguments) | unused | {"cell": arguments.cell or PICKER_CELL}))


def _picture(policy: Policy, seen: Observation, place: Floats | None, cell: Cell) -> Pixels:
    view, source = policy.card.view, np.ascontiguousarray(seen["image"][0, ..., :3])
    times = max(_PANEL_PX // view.size, 1)
    marked = enlarged(source, times)
    if place is not None:
        pixel = project(place, cell.camera.to_base, times * view.lens(cell.camera))
        cv2.drawMarker(marked, np.nan_to_num(pixel).astype(int).tolist(), (0, 255, 0), thickness=2)
    weight = attention(policy, seen)[..., None]
    lit = (source * (0.25 + 0.75 * weight) * (1 - 0.4 * weight) + weight * (102, 102, 0)).astype(
        np.uint8
    )
    panels = {"What it sees, and where it puts the object": marked}
    panels["What its action depends on"] = enlarged(lit, times)
    if policy.generator:
        panels["Generated"] = enlarged(policy.look(seen["image"])[0, ..., :3].numpy(), times)
    return np.hstack([labelled(panel, label) for label, panel in panels.items()])


def _as_frame(photo: Pixels, camera: Camera, view: View) -> Pixels:
    """A frame of the camera's size from a photo of all of it or of its centred square."""
    (height, width), side = photo.shape[:2], min(camera.width, camera.height)
    if abs(width / height * camera.height / camera.width - 1) < 0.02:
        size = camera.width, camera.height
    elif abs(width / height - 1) < 0.02:
        size = side, side
    else:
        raise GraspError(
            f"the image is {width}×{height}: neither square nor shaped like the camera's "
            f"{camera.width}×{camera.height}"
        )
    left, top = (camera.width - size[0]) // 2, (camera.height - size[1]) // 2
    if not (
        left <= view.left <= left + size[0] - view.side
        and top <= view.top <= top + size[1] - view.side
    ):
        raise GraspError(
            "this policy looks outside the frame's centred square; give the full frame"
        )
    scaled = cv2.resize(
        photo, size, interpolation=cv2.INTER_AREA if width > size[0] else cv2.INTER_LINEAR
    )
    return np.pad(np.asarray(scaled, np.uint8), ((top, top + 1), (left, left + 1), (0, 0)))
