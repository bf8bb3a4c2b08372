"""The checks of `grasp doctor` that need the devices. They only read."""

from collections.abc import Iterator

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from grasp_bringup.isolation import camera_driver_settings
from grasp_core.errors import GraspError
from grasp_core.findings import Finding
from grasp_core.policy_card import NO_POLICY, load_card
from grasp_core.problems import Problem
from grasp_core.sensors.camera_info import SAME_LENS_PX
from grasp_core.sensors.frame_rate import FrameRate, frame_timeout_s
from grasp_core.sensors.lens import apart_px
from grasp_experiments.frame_grabber import FrameGrabber, Shot
from grasp_ros import topics
from grasp_sim.render.alignment import align

_DEVICES = {"iiwa_bridge": "arm", "gripper_driver": "gripper", "zivid_bridge": "camera"}
_MEASURE_S = 3.0
_LEAST_RATE_SHARE = 0.95
_DARK = 40  # a median, of 255; linear values shown as sRGB put a mid-grey table below it


def check_devices(grabber: FrameGrabber) -> Iterator[Finding]:
    client, said = grabber.client, dict[str, Problem | None]()
    client.catch_up()
    client.node.listen(
        topics.DIAGNOSTICS, lambda report: said.update({s.name: _problem(s) for s in report.status})
    )
    client.wait(lambda: _DEVICES.keys() <= said.keys(), 5.0)
    domain = client.node.context.get_domain_id()
    silent = [node for node in _DEVICES if node not in said]
    yield Finding.of(
        "DDS discovery",
        f"the nodes find each other in domain {domain}",
        f"nothing is heard from {', '.join(silent)}" if silent else "",
        "give every node the same ROS_DOMAIN_ID and RMW_IMPLEMENTATION, and let UDP through",
    )
    problems = {
        device: said.get(node, Problem(device, "its node is silent", "see above"))
        for node, device in _DEVICES.items()
    }
    for device, problem in problems.items():
        if problem:
            yield Finding(device, "fail", problem.cause, problem.remedy)
        else:
            yield Finding(device, "ok", "it answers", "")
    if "zivid_bridge" in said:
        yield _frame_rate(grabber, domain)
    if problems["arm"] or problems["camera"]:
        yield Finding("calibration", "note", "not checked", "it needs the arm and the camera")
        return
    shot = grabber.shoot()
    yield _lens(grabber, shot)
    yield _colour_space(grabber, shot)
    yield _calibration(grabber, shot)


def _problem(status: DiagnosticStatus) -> Problem | None:
    if status.level == DiagnosticStatus.OK:
        return None
    fields = {each.key: each.value for each in status.values}
    return Problem(*(fields.get(name, status.message) for name in Problem._fields))


def _frame_rate(grabber: FrameGrabber, domain: int) -> Finding:
    cell, policy = grabber.cell, grabber.client.setting("policy")
    capture_s = cell.camera.capture_2d_s
    if policy != NO_POLICY:
        capture_s = load_card(policy).view.capture_s(cell.camera)
    period_s = max(cell.control_period_s, capture_s)
    timeout_s = frame_timeout_s(cell.control_period_s, capture_s)
    measured = grabber.measure_frame_rate(max(_MEASURE_S, 5 * period_s), timeout_s)
    return judge_frame_rate(measured, period_s, timeout_s, domain)


def judge_frame_rate(
    measured: FrameRate, period_s: float, timeout_s: float, domain: int
) -> Finding:
    """It fails for what would fault an episode, or slow one through losses."""
    settings = (
        "if you start the camera's driver yourself, start it on this computer, as this user, with "
        f"this before its command: {camera_driver_settings(domain)}"
    )
    if not measured.rate_hz:  # the camera's own check has failed, or is about to
        return Finding("frame rate", "note", "no frame came", settings)
    found = (
        f"{measured.rate_hz:.1f} Hz where {1 / period_s:.1f} are needed; {measured.lost} lost, "
        f"{measured.late} late, longest gap {1000 * measured.longest_gap_s:.0f} ms"
    )
    slow = measured.rate_hz * period_s < _LEAST_RATE_SHARE
    if measured.late or measured.longest_gap_s > timeout_s or (slow and measured.lost):
        return Finding("frame rate", "fail", found, settings)
    if slow:
        fix = f"shorten the camera's exposure or raise its rate; and {settings}"
        return Finding("frame rate", "note", found, fix)
    if measured.lost:
        return Finding("frame rate", "note", found, settings)
    return Finding("frame rate", "ok", found, "")


def _lens(grabber: FrameGrabber, shot: Shot) -> Finding:
    stated, actual = grabber.cell.camera, shot.camera
    if not shot.has_info:
        return Finding(
            "lens", "note", "no calibration came in camera_info", "the cell file's values are used"
        )
    same = apart_px(actual, stated) <= SAME_LENS_PX
    values = actual.model_dump(mode="json", include={"fx", "fy", "cx", "cy", "distortion"})
    return Finding.of(
        "lens",
        "camera_info agrees with the cell file",
        "" if same else f"camera_info says {', '.join(f'{k}: {v}' for k, v in values.items())}",
        "put that into the cell file; a tour of grasp calibrate --write does",
    )


def _colour_space(grabber: FrameGrabber, shot: Shot) -> Finding:
    stated = grabber.cell.camera.colour_space
    if not grabber.cell.camera.stream_topic:
        # Drivers from before this parameter give linear values.
        actual = grabber.client.setting("color_space", "zivid_camera") or "linear_rgb"
        if actual != stated:
            problem = f"the driver gives {actual}, and the cell file says {stated}"
            return Finding("colour space", "fail", problem, f"set camera.colour_space: {actual}")
    if np.median(shot.frame[::8, ::8]) < _DARK:
        fix = "raise the exposure; or, if the camera gives linear values, set camera.colour_space"
        return Finding("colour space", "note", f"as {stated}, the image is very dark", fix)
    return Finding("colour space", "ok", stated, "")


def _calibration(grabber: FrameGrabber, shot: Shot) -> Finding:
    if grabber.cell.camera.on_wrist:
        why = "not checked, since a wrist camera does not see the arm"
        return Finding("calibration", "note", why, "the picker checks it before each run")
    fix = "look at grasp align, then run grasp calibrate"
    try:
        found = align(grabber.cell, shot.frame, shot.camera, shot.joints, shot.opening_m)
    except GraspError as error:
        return Finding("calibration", "fail", str(error), fix)
    return Finding.of(
        "calibration", found.describe(), "" if found.agrees else found.describe(), fix
    )
