"""`grasp align`."""

from argparse import Namespace
from pathlib import Path

from grasp_cli.commands import Result
from grasp_cli.joints import read_joints
from grasp_cli.live import frame_grabber_for
from grasp_cli.reports.pictures import enlarged, labelled, write_picture
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.folders import dated_folder
from grasp_core.files.images import read_image
from grasp_sim.render.alignment import align


def run(arguments: Namespace) -> Result:
    if bool(arguments.image) != bool(arguments.joints):
        raise GraspError("a photo needs both --image and the --joints at which it was taken")
    if arguments.image:
        cell, photo = load_cell(arguments.cell), read_image(arguments.image)
        (height, width), camera = photo.shape[:2], cell.camera
        if abs(width / height * camera.height / camera.width - 1) > 0.01:
            raise GraspError(
                f"the image is {width}×{height}; give the camera's whole "
                f"{camera.width}×{camera.height} frame, at any resolution"
            )
        joints = read_joints(arguments.joints, cell.robot.arm)
        found = align(cell, photo, camera, joints, cell.robot.gripper.stroke_m)
    else:
        with frame_grabber_for(arguments) as grabber:
            shot = grabber.shoot()
        found = align(grabber.cell, shot.frame, shot.camera, shot.joints, shot.opening_m)

    out: Path = arguments.out or dated_folder("align").with_suffix(".png")
    write_picture(out, labelled(enlarged(found.picture, 2), "The twin's robot, outlined in green"))
    verdict = "Training covers that." if found.agrees else "Run grasp calibrate."
    metrics = {"agrees": found.agrees, "apart_px": found.apart_px, "picture": str(out)}
    metrics["apart_mm"] = None if found.apart_m is None else 1000 * found.apart_m
    return Result(f"{found.describe().capitalize()}. {verdict}\nPicture: {out}", metrics)
