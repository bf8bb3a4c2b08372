"""The checks of `grasp doctor` that need the devices. They only read."""

from collections.abc import Iterator

import numpy as np

from grasp_bringup.station import Shot, Station
from grasp_core.errors import GraspError
from grasp_core.findings import Finding
from grasp_core.observation import full_lens
from grasp_ros import topics
from grasp_sim.alignment import align

_DEVICES = {"iiwa_bridge": "arm", "gripper_driver": "gripper", "zivid_bridge": "camera"}
_MOST_LENS_PX = 1.0
_DARK = 40  # a median, of 255; linear values shown as sRGB put a mid-grey table below it


def check_devices(station: Station) -> Iterator[Finding]:
    client, said = station.client, dict[str, str]()
    client.catch_up()
    client.node.listen(
        topics.DIAGNOSTICS, lambda report: said.update({s.name: s.message for s in report.status})
    )
    client.wait(lambda: _DEVICES.keys() <= said.keys(), 5.0)
    silent = [node for node in _DEVICES if node not in said]
    yield Finding.of(
        "DDS discovery",
        f"the nodes find each other in domain {client.node.context.get_domain_id()}",
        f"nothing is heard from {', '.join(silent)}" if silent else "",
        "give every node the same ROS_DOMAIN_ID and RMW_IMPLEMENTATION, and let UDP through",
    )
    for node, device in _DEVICES.items():
        cause, _, fix = said.get(node, "its node is silent; see above").partition("; ")
        problem = "" if cause == "OK" else cause.removeprefix(f"{device}: ")
        yield Finding.of(device, "it answers", problem, fix)
    if said.get("iiwa_bridge") != "OK" or said.get("zivid_bridge") != "OK":
        yield Finding("calibration", "note", "not checked", "it needs the arm and the camera")
        return
    shot = station.shoot()
    yield _lens(station, shot)
    yield _colour_space(station, shot)
    yield _calibration(station, shot)


def _lens(station: Station, shot: Shot) -> Finding:
    stated, actual = station.cell.camera, shot.camera
    if not shot.has_info:
        return Finding("lens", "note", "no camera_info came", "the cell file's values are used")
    same = np.abs(full_lens(stated) - full_lens(actual)).max() <= _MOST_LENS_PX
    same &= len(stated.distortion) == len(actual.distortion) and np.allclose(
        stated.distortion, actual.distortion, atol=2e-3
    )
    values = actual.model_dump(mode="json", include={"fx", "fy", "cx", "cy", "distortion"})
    return Finding.of(
        "lens",
        "camera_info agrees with the cell file",
        "" if same else f"camera_info says {', '.join(f'{k}: {v}' for k, v in values.items())}",
        "put that into the cell file; a tour of grasp calibrate --write does",
    )


def _colour_space(station: Station, shot: Shot) -> Finding:
    stated = station.cell.camera.colour_space
    if not station.cell.camera.stream_topic:
        # Drivers from before this parameter give linear values.
        actual = station.client.setting("color_space", "zivid_camera") or "linear_rgb"
        if actual != stated:
            problem = f"the driver gives {actual}, and the cell file says {stated}"
            return Finding("colour space", "fail", problem, f"set camera.colour_space: {actual}")
    if np.median(shot.frame[::8, ::8]) < _DARK:
        fix = "raise the exposure; or, if the camera gives linear values, set camera.colour_space"
        return Finding("colour space", "note", f"as {stated}, the image is very dark", fix)
    return Finding("colour space", "ok", stated, "")


def _calibration(station: Station, shot: Shot) -> Finding:
    fix = "look at grasp align, then run grasp calibrate"
    try:
        found = align(station.cell, shot.frame, shot.camera, shot.joints, shot.opening_m)
    except GraspError as error:
        return Finding("calibration", "fail", str(error), fix)
    return Finding.of(
        "calibration", found.describe(), "" if found.agrees else found.describe(), fix
    )
