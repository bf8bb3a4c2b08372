"""`grasp act`."""

import re
from argparse import Namespace

import cv2
import numpy as np

from grasp_cli.verbs import Result
from grasp_core import iiwa
from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera, load_cell
from grasp_core.errors import GraspError
from grasp_core.images import read_image
from grasp_core.observation import View, observe
from grasp_core.policy import Policy
from grasp_core.robotiq import WIDE_OPEN


def run(arguments: Namespace) -> Result:
    joints, photo = _joints(arguments.joints), read_image(arguments.image)
    policy = Policy.load(arguments.policy)
    card = policy.card
    cell = load_cell(arguments.cell) if arguments.cell else card.cell
    card.require_fit(cell)
    image = card.view.reduce(_as_frame(photo, cell.camera, card.view))
    changes, close = card.action.decode(
        policy.act(observe(image[None], joints[None], WIDE_OPEN, cell.limits().tool))
    )
    move, turn, grip = changes[0, :3], changes[0, 3:], "close" if close[0] else "open"
    x, y, z = 1000 * move
    yaw = np.degrees(turn[2])
    text = f"Move x {x:+.1f}, y {y:+.1f}, z {z:+.1f} mm; yaw {yaw:+.1f}°; gripper: {grip}."
    return Result(text, {"move": move.tolist(), "turn": turn.tolist(), "gripper": grip})


def _joints(text: str) -> Floats:
    try:
        joints = np.array(re.split(r"\s*,\s*|\s+", text.strip("[]() ")), float)
    except ValueError:
        joints = np.empty(0)
    if len(joints) != 7:
        raise GraspError(f"--joints takes seven numbers with commas between them, not '{text}'")
    if not (np.abs(joints) <= np.radians(iiwa.RANGE_DEG)).all():
        raise GraspError("--joints is outside the arm's range; give radians, not degrees")
    return joints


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
