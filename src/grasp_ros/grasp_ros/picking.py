"""The picker's captures, heightmaps and proposals as messages. Images are compressed for UDP."""

from array import array
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time

from grasp_core.arrays import Floats, Pixels
from grasp_core.collision.bin_model import BinModel
from grasp_core.collision.heightmap import Heightmap
from grasp_core.sensors.observation import Capture
from grasp_core.tasks.proposals import PROPOSAL, Proposals
from grasp_interfaces import msg

_STEP_M, _LOWEST_M = 1e-4, -1.0
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def capture_message(colour: Pixels, depth_m: Floats, stamp: Time) -> msg.Capture:
    jpeg = array("B", cv2.imencode(".jpg", colour[..., ::-1], _JPEG)[1].tobytes())
    message = msg.Capture(colour_jpeg=jpeg, depth_png=_png(_in_steps(np.nan_to_num(depth_m))))
    message.header.stamp = stamp
    return message


def read_capture(message: msg.Capture, taken_at: float) -> Capture:
    depth_m = _in_metres(message.depth_png)
    colour = np.ascontiguousarray(_decoded(message.colour_jpeg)[..., ::-1])
    return Capture(taken_at, colour, np.where(depth_m > 0, depth_m, np.float32(np.nan)))


def heightmap_message(heightmap: Heightmap, stamp: Time) -> msg.Heightmap:
    message = msg.Heightmap(x_m=heightmap.x_m, y_m=heightmap.y_m, bin=np.array(heightmap.bin))
    message.header.stamp, message.kinds_png = stamp, _png(heightmap.kinds)
    message.surface_png = _png(_in_steps(heightmap.surface_m - _LOWEST_M))
    message.clearance_png = _png(_in_steps(heightmap.clearance_m - _LOWEST_M))
    return message


def read_heightmap(message: msg.Heightmap) -> Heightmap:
    surface_m, clearance_m = (
        _in_metres(png) + np.float32(_LOWEST_M)
        for png in (message.surface_png, message.clearance_png)
    )
    model, kinds = BinModel(*message.bin.tolist()), _decoded(message.kinds_png)
    return Heightmap(message.x_m, message.y_m, model, surface_m, clearance_m, kinds)


def proposals_message(proposals: Proposals, stamp: Time) -> msg.Proposals:
    message = msg.Proposals(records=array("d", proposals.tobytes()))
    message.header.stamp = stamp
    return message


def read_proposals(message: msg.Proposals) -> Proposals:
    """Whole records only."""
    count = message.records.itemsize * len(message.records) // PROPOSAL.itemsize
    return np.frombuffer(message.records, PROPOSAL, count).copy()


def _in_steps(metres: Floats) -> Any:
    return np.rint(metres / _STEP_M).clip(0, 2**16 - 1).astype(np.uint16)


def _in_metres(png: Any) -> Floats:
    return np.asarray(_decoded(png) * np.float32(_STEP_M), np.float32)


def _png(image: Any) -> Any:
    return array("B", cv2.imencode(".png", image)[1].tobytes())


def _decoded(content: Any) -> Any:
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
