"""The operator page: the cell in 3D, the policy's image, the state, and the buttons."""

import html
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from grasp_bringup import overlay
from grasp_bringup.same_site import guarded_servers
from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_description import parts
from grasp_interfaces.msg import Status, Truth
from grasp_sim.render.geometry import geometry, things_in
from grasp_sim.styles import STYLE

_PHASE_COLOURS = {
    "running": "#2b8a3e",
    "homing": "#1971c2",
    "holding": "#b26a00",
    "fault": "#c92a2a",
}


class Page:
    """`press` gets the name of a sim_twin service, on one of the server's threads."""

    def __init__(self, cell: Cell, address: str, press: Callable[[str], None]) -> None:
        host, _, port = address.rpartition(":")
        with guarded_servers(host):
            self._server = viser.ViserServer(host, int(port), label="grasp", verbose=False)
        self.url = f"http://{host}:{self._server.get_port()}"
        self._cell, self._mount = cell, cell.tool.frame(0.0)
        self._meshes: list[viser.MeshHandle] = []
        self._props, self._style = np.empty(0), np.zeros(1, STYLE)
        self._build_scene(cell)
        self._build_panel(press)

    @property
    def watched(self) -> bool:
        return bool(self._server.get_clients())

    def show_status(self, status: Status | None, image: Pixels | None) -> None:
        status = status or Status(phase="offline", reason="sim_twin does not answer")
        colour = _PHASE_COLOURS.get(status.phase, "#495057")
        self._status.content = (
            f'<div role="status" style="margin:8px 12px;padding:10px;border-radius:6px;color:white;'
            f'background:{colour}"><b>{html.escape(status.phase.upper())}</b><br>'
            f"{html.escape(status.reason)}<br><small>episode {status.episode} · decision "
            f"{status.decisions} · {status.rate_hz:.1f} Hz</small></div>"
        )
        self._image.visible = image is not None
        if image is not None:
            self._image.image = image.repeat(3, axis=0).repeat(3, axis=1)

    def show_cell(
        self, joints: Floats, opening_m: float, lines: dict[str, Floats], truth: Truth | None
    ) -> None:
        poses = parts.link_poses(joints, opening_m, self._mount)
        turns = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), 1, axis=1)
        with self._server.atomic():
            for frame, pose, turn in zip(self._links, poses, turns, strict=True):
                frame.position, frame.wxyz = pose[:3, 3], turn
            for name, segments in lines.items():
                colour = overlay.COLOURS[name]
                self._server.scene.add_line_segments(f"/{name}", segments, colour, thickness=0.003)
            self._things.visible = truth is not None
            if truth is not None:
                self._show_things(truth)

    def answer(self, text: str) -> None:
        self._answer.content = f'<p style="margin:4px 12px;font-size:13px">{html.escape(text)}</p>'

    def close(self) -> None:
        self._server.stop()

    def _show_things(self, truth: Truth) -> None:
        props = np.array(truth.contents or truth.half_size_m)
        scenes, shapes = np.array([truth.scene]), geometry(self._cell, "coarse")
        things = things_in(self._cell, scenes, props[None], self._style)[0]
        if not np.array_equal(props, self._props):
            self._props, self._meshes = props, []
            for number, thing in enumerate(things):
                (v0, f0), (v1, f1) = shapes.starts[len(shapes.links) + thing["shape"] :][:2]
                surface = shapes.vertices[v0:v1] * thing["scale"], shapes.faces[f0:f1]
                looks: dict[str, Any] = {"color": tuple(thing["colours"][0]), "flat_shading": True}
                self._meshes.append(
                    self._server.scene.add_mesh_simple(f"/things/{number}", *surface, **looks)
                )
        for mesh, thing in zip(self._meshes, things, strict=True):
            mesh.position, mesh.wxyz = thing["pose"][:3], thing["pose"][3:]

    def _build_scene(self, cell: Cell) -> None:
        world = self._server.scene
        self._links = [world.add_frame(f"/{link}", show_axes=False) for link in parts.LINKS]
        for index, part in enumerate((*parts.parts(cell.tool), parts.table(cell))):
            corners = parts.triangles(part, "fine").reshape(-1, 3)
            faces = np.arange(len(corners)).reshape(-1, 3)
            colour = parts.PAINTS.get(part.paint, parts.TABLE_COLOUR)
            world.add_mesh_simple(
                f"/{part.link}/{index}", corners, faces, color=colour, flat_shading=True
            )
        self._things = world.add_frame("/things", show_axes=False, visible=False)
        self._style["paints"], self._style["tray"] = cell.object_colour, parts.TRAY_COLOUR
        x, y = cell.object.area_centre_m
        self._server.initial_camera.position = (x + 0.5, y - 0.9, cell.table.height_m + 0.6)
        self._server.initial_camera.look_at = (0.7 * x, 0.7 * y, cell.table.height_m + 0.2)

    def _build_panel(self, press: Callable[[str], None]) -> None:
        gui = self._server.gui
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        # The buttons come first, so that no text above can move Stop from under the pointer.
        for name in ("stop", "start", "home", "step", "reset"):
            button = gui.add_button(name.capitalize(), color="red" if name == "stop" else None)
            button.on_click(partial(_pressed, press, name))
        self._status, self._answer = gui.add_html(""), gui.add_html("")
        self._image = gui.add_image(np.zeros((8, 8, 3), np.uint8), label="What the policy sees")
        with gui.add_folder("Gripper (drops what is held)", expand_by_default=False):
            for name, label in (("release", "Release"), ("activate_gripper", "Activate")):
                gui.add_button(label, color="orange").on_click(partial(_pressed, press, name))


def _pressed(press: Callable[[str], None], name: str, _event: object) -> None:
    press(name)
