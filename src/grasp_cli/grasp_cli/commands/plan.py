"""`grasp plan`."""

import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from grasp_cli.commands import Result
from grasp_cli.reports.grasps import draw_grasps
from grasp_cli.reports.pictures import write_picture
from grasp_core.arrays import Floats, Pixels
from grasp_core.calibration.poses import read_poses
from grasp_core.cell import PICKER_CELL, Cell, load_cell
from grasp_core.collision.bin_model import BinModel, Margins
from grasp_core.collision.registration import Pinhole
from grasp_core.errors import GraspError
from grasp_core.files.depth import read_cloud, read_depth
from grasp_core.files.folders import dated_folder
from grasp_core.files.images import read_image, read_mask
from grasp_core.policy import Policy
from grasp_core.robot.gripper import GripperModel
from grasp_core.sensors.observation import full_lens
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.leftovers import describe_leftovers, find_leftovers
from grasp_core.tasks.proposals import LEAST_SCORE
from grasp_core.twin.pick_paths import PickPaths
from grasp_description.surfaces import body_of
from grasp_policy.picker.captures import SavedCapture

_MOST_GRASPS, _LISTED = 50, 5
_SAME_M, _SAME_RAD = 0.012, 0.5
_SIDES_M = 0.02, 1.5  # of a region
_FURTHEST_M = 20.0  # of a camera from the base


def run(arguments: Namespace) -> Result:
    policy = Policy.load(arguments.policy)
    if not policy.card.is_picker:
        raise GraspError(f"{arguments.policy} moves in steps; give a picker, such as bin")
    if bool(arguments.depth) == bool(arguments.cloud):
        raise GraspError("give either --depth or --cloud")
    picture = arguments.picture or dated_folder("plan").with_suffix(".png")
    cell = load_cell(arguments.cell) if arguments.cell else None
    assumed = cell or load_cell(PICKER_CELL)  # for its gripper and its margins
    model, space = _bin(arguments, cell), assumed.workspace
    margins = Margins(assumed.camera.error_m, space.floor_margin_m, space.slow_height_m)
    divider_m = cell.tray.divider_height_m if cell and cell.tray and not arguments.region else 0.0
    capture = _capture(arguments, cell, model)
    levelling = capture.levelling(model)
    heightmap, wanted = capture.moved(levelling).heightmap(model, margins, divider_m)

    proposals = policy.planner_for(assumed).grasps(heightmap, wanted).proposals
    as_measured = np.linalg.inv(levelling)
    over_m = (as_measured @ proposals["pose"])[:, 2, 3] - model.floor_m
    likely = iter(proposals[(proposals["score"] >= LEAST_SCORE) & (over_m >= margins.floor_m)])
    if cell:
        empty = heightmap._replace(clearance_m=np.full_like(heightmap.clearance_m, model.floor_m))
        paths = PickPaths(cell, cell.limits(mapped=True), body_of(cell.robot), heightmap, empty)
        likely = filter(paths.can_take, likely)
    gripper = assumed.robot.gripper
    grasps = [_described(each, gripper) for each in islice(_distinct(likely), _MOST_GRASPS)]
    write_picture(picture, draw_grasps(heightmap, grasps))
    grasps = [each | {"pose": (as_measured @ each["pose"]).tolist()} for each in grasps]

    lines = [f"{len(grasps)} grasps; the best first:"]
    if not grasps:
        left = find_leftovers(heightmap, gripper.stroke_m, ())
        lines = [f"No grasp: {describe_leftovers(left)}."]
    for grasp in grasps[:_LISTED]:
        (*_, x), (*_, y), (*_, down, z), _ = grasp["pose"]
        lines.append(
            f"  {grasp['score']:.2f} at x {x:.3f}, y {y:.3f}, z {z:.3f} m, leaning "
            f"{np.degrees(np.arccos(min(-down, 1))):.0f}°, open {1000 * grasp['opening_m']:.0f} mm"
        )
    text = "\n".join([*lines, f"Picture: {picture}"])
    return Result(text, {"grasps": grasps, "picture": str(picture)})


def _distinct(proposals: Iterable[np.void]) -> Iterator[np.void]:
    """Without those that are nearly the same as an earlier one."""
    kept = np.empty((0, 4, 4))
    for proposal in proposals:
        pose = proposal["pose"]
        near = np.linalg.norm(kept[:, :3, 3] - pose[:3, 3], axis=1) < _SAME_M
        if not (near & (np.abs(kept[:, :3, 1] @ pose[:3, 1]) > np.cos(_SAME_RAD))).any():
            kept = np.append(kept, pose[None], axis=0)
            yield proposal


def _described(proposal: np.void, gripper: GripperModel) -> dict[str, Any]:
    """Its pose is between the fingers' ends at its opening."""
    pose, opening_m = proposal["pose"].copy(), float(proposal["opening_m"])
    pose[:3, 3] -= pose[:3, 2] * (gripper.arc_m - gripper.reach_m(opening_m))
    return {"pose": pose.tolist(), "opening_m": opening_m, "score": float(proposal["score"])}


def _bin(arguments: Namespace, cell: Cell | None) -> BinModel:
    floor_m = arguments.floor
    if floor_m is None:
        floor_m = _needed(cell, "--floor").floor_height_m
    if not abs(floor_m) <= 10:
        raise GraspError(f"--floor is a height in metres, not {floor_m}")
    if not arguments.region:
        if (cell := _needed(cell, "--region")).tray:
            return BinSpec(cell).model._replace(floor_m=floor_m)
        corners_m = cell.object.corners(cell.object.size_m)
    else:
        corners_m = _numbers(arguments.region, "--region", "X0,Y0,X1,Y1").reshape(2, 2)
    corners_m = np.array([corners_m.min(axis=0), corners_m.max(axis=0)])
    if not all(_SIDES_M[0] <= side_m <= _SIDES_M[1] for side_m in corners_m[1] - corners_m[0]):
        raise GraspError("--region is in metres, and its sides are {} to {}".format(*_SIDES_M))
    return BinModel.bare(corners_m, floor_m)


def _capture(arguments: Namespace, cell: Cell | None, model: BinModel) -> SavedCapture:
    pose = None
    if arguments.camera_pose:
        pose = _read_pose(arguments.camera_pose)
    elif cell and cell.camera.on_wrist:
        raise GraspError(
            "give --camera-pose: the cell's camera is on the wrist, so the cell file cannot say "
            "where it was for this capture"
        )
    elif cell:
        pose = cell.camera.to_base
    if arguments.cloud:
        if arguments.image or arguments.mask:
            raise GraspError("--image and --mask go with --depth, whose pixels they share")
        return SavedCapture.of_cloud(read_cloud(arguments.cloud), pose, model)
    depth_m = read_depth(arguments.depth)
    if pose is None:
        pose = _needed(cell, "--camera-pose").camera.to_base
    if arguments.intrinsics:
        lens = _numbers(arguments.intrinsics, "--intrinsics", "FX,FY,CX,CY") + np.array(
            [0, 0, 0.5, 0.5]
        )
        if not (lens[:2] > 10).all():
            raise GraspError("--intrinsics are in pixels, so FX and FY are over 10")
        height, width = depth_m.shape
        if (np.abs(lens[2:] / (width, height) - 0.5) > 0.5).any():
            raise GraspError(
                f"--intrinsics put CX, CY outside the {width}×{height} pixels of "
                f"{arguments.depth}; give FX,FY,CX,CY for that size"
            )
    else:
        camera = _needed(cell, "--intrinsics").camera
        if depth_m.shape != (camera.height, camera.width):
            raise GraspError(
                f"{arguments.depth} is not of the cell's {camera.width}×{camera.height} pixels; "
                "give its --intrinsics"
            )
        lens = full_lens(camera)
    colour, wanted = np.zeros((*depth_m.shape, 3), np.uint8), np.ones(depth_m.shape, bool)
    if arguments.image:
        colour = _aligned(read_image(arguments.image), arguments.image, depth_m)
    if arguments.mask:
        wanted = _aligned(read_mask(arguments.mask).view(np.uint8), arguments.mask, depth_m) > 0
    return SavedCapture(Pinhole(pose, lens), depth_m, colour, wanted)


def _read_pose(path: Path) -> Floats:
    if len(poses := read_poses(path, "matrix").poses) > 1:
        raise GraspError(f"{path} holds {len(poses)} poses; give only the camera's")
    if (away_m := np.linalg.norm(poses[0, :3, 3])) > _FURTHEST_M:
        raise GraspError(f"{path} is not in metres: the camera would be {away_m:.0f} m away")
    return np.asarray(poses[0])


def _aligned(image: Pixels, path: Path, depth_m: Floats) -> Pixels:
    """An image at the depth's size."""
    height, width = depth_m.shape
    if abs(image.shape[1] / image.shape[0] * height / width - 1) > 0.01:
        raise GraspError(f"{path} is not shaped like the depth's {width}×{height} pixels")
    resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(resized, np.uint8)


def _numbers(text: str, option: str, names: str) -> Floats:
    try:
        numbers = np.array(re.split(r"[\s,;]+", text.strip(" []()")), float)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) != 4 or not np.isfinite(numbers).all():
        raise GraspError(f"{option} is four numbers, {names}, not '{text}'")
    return numbers


def _needed(cell: Cell | None, option: str) -> Cell:
    if not cell:
        raise GraspError(f"give {option}, or a --cell that has it")
    return cell
