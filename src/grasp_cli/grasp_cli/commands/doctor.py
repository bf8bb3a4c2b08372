"""`grasp doctor`."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from importlib.util import find_spec

from grasp_cli.commands import Result
from grasp_cli.extras import EXTRAS, FOR_THE_GRAPH
from grasp_cli.live import frame_grabber_for
from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.findings import Finding
from grasp_core.sensors.observation import View
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import BinSpec

_FOR_TRAINING = ("torch", "mujoco", "numba", "cv2")
_DRAW = """
from grasp_core.gl import mujoco
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><geom size="1"/></worldbody></mujoco>')
mujoco.mj_forward(model, data := mujoco.MjData(model))
with mujoco.Renderer(model, 16, 16) as renderer:
    renderer.update_scene(data)
    assert renderer.render().any(), "the picture is black"
"""


def run(arguments: Namespace) -> Result:
    findings = [*_install(), _gl(), *_cell_and_devices(arguments)]
    lines = []
    for check, level, found, fix in findings:
        lines.append(f"{level.upper():5} {check}: {found}" + (f"\n      → {fix}" if fix else ""))
    failures = sum(finding.level == "fail" for finding in findings)
    lines.append(f"Failed checks: {failures}. Nothing was moved.")
    metrics = {"ok": not failures, "checks": [finding._asdict() for finding in findings]}
    return Result("\n".join(lines), metrics, int(failures > 0))


def _install() -> Iterator[Finding]:
    for check, modules in (("install", _FOR_TRAINING), ("ROS workspace", FOR_THE_GRAPH)):
        missing = ", ".join(name for name in modules if not find_spec(name))
        problem = missing and f"{missing} cannot be found"
        yield Finding.of(check, "complete", problem, "run grasp through ./dev run")
    for module, extra in EXTRAS.items():
        if not find_spec(module):
            yield Finding("extras", "note", f"{module} is missing", f"install the {extra} extra")


def _gl() -> Finding:
    """In a process of its own, because a broken driver can crash."""
    drawn = subprocess.run([sys.executable, "-c", _DRAW], capture_output=True, text=True)
    if not drawn.returncode:
        return Finding("GL", "ok", "MuJoCo draws without a screen", "")
    cause = (drawn.stderr.strip().splitlines() or ["it crashed"])[-1]
    fix = "install libosmesa6, and unset MUJOCO_GL; only the robosuite engine needs GL"
    return Finding("GL", "note", f"MuJoCo cannot draw: {cause}", fix)


def _cell_and_devices(arguments: Namespace) -> Iterator[Finding]:
    check, fix = "cell file", "correct it; docs/cell.md explains each key"
    try:
        if not arguments.attach:
            yield from _cell_and_policy(load_cell(arguments.cell), arguments)
        if not all(map(find_spec, FOR_THE_GRAPH)):
            return
        from grasp_experiments.diagnostics import check_devices

        check, fix = "the graph", "put that right, then run grasp doctor again"
        with frame_grabber_for(arguments) as grabber:
            if arguments.attach:
                arguments.policy = arguments.policy or grabber.client.setting("policy")
                yield from _cell_and_policy(grabber.cell, arguments)
            yield from check_devices(grabber)
    except GraspError as error:
        yield Finding(check, "fail", str(error), fix)


def _cell_and_policy(cell: Cell, arguments: Namespace) -> Iterator[Finding]:
    try:
        if cell.camera.on_wrist:
            cell.require_task("bin", "a wrist camera")
            plan_viewpoints(cell, BinSpec(cell).model)
        else:
            View.of(cell)
        yield Finding("cell file", "ok", "valid, and its camera sees the pick area", "")
    except GraspError as error:
        yield Finding("cell file", "fail", str(error), "run grasp calibrate")
    if not (cell.arm.collision_stop_confirmed and cell.arm.load_data_confirmed):
        fix = "check both on the cabinet, then set the arm's two *_confirmed keys"
        found = "a real arm stays still until its collision stop and load data are confirmed"
        yield Finding("cabinet", "note", found, fix)
    name = arguments.policy or cell.task.name
    if name == "none" or not find_spec("torch"):
        return
    from grasp_core.policy import Policy

    try:
        Policy.load(name).card.require_fit(cell)
        yield Finding("policy", "ok", f"{name} loads and fits the cell", "")
    except GraspError as error:
        yield Finding("policy", "fail", str(error), "to check another, name it with --policy")
