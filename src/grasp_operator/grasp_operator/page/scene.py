"""The page's 3D view: the cell, the overlay's lines, and the gripper where Step will put it."""

from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.collision.heightmap import CELL_M, Heightmap
from grasp_core.robot.links import Shape
from grasp_description import parts
from grasp_description.robot_meshes import triangles
from grasp_description.table import table_top
from grasp_description.tray import TRAY_COLOUR
from grasp_interfaces.msg import Truth
from grasp_operator import overlay
from grasp_sim.randomization.visual import APPEARANCE
from grasp_sim.render.geometry import geometry
from grasp_sim.render.things import things_of


class Scene:
    """The objects of the page's 3D view."""

    def __init__(self, cell: Cell, server: viser.ViserServer) -> None:
        self._server, self._cell, self._mechanism = server, cell, parts.mechanism(cell.robot)
        self._opening_after_m = {"open": cell.robot.gripper.stroke_m, "close": 0.0}
        self._meshes: list[viser.MeshHandle] = []
        self._lines: dict[str, Floats] = {}
        self._props, self._appearance = np.empty(0), np.zeros(1, APPEARANCE)
        self._appearance["paints"], self._appearance["tray"] = cell.task.object_colour, TRAY_COLOUR
        self._build(cell)
        # This compiles the kinematics now. Done later, it would silence an open page for seconds.
        self._pose(self._links, np.array(cell.arm.home_rad), 0.0)

    def show(
        self,
        joints: Floats,
        opening_m: float,
        lines: dict[str, Floats],
        step: overlay.NextStep | None,
        truth: Truth | None,
    ) -> None:
        with self._server.atomic():
            self._pose(self._links, joints, opening_m)
            self._robot.visible = True
            self._preview.visible = step is not None
            if step is not None:
                after_m = self._opening_after_m.get(step.grip, opening_m)
                self._pose(self._preview_links, step.joints, after_m)
            for name, segments in lines.items():
                if name not in self._lines or not np.array_equal(segments, self._lines[name]):
                    self._server.scene.add_line_segments(
                        f"/lines/{name}", segments, overlay.COLOURS[name], thickness=0.003
                    )
            self._lines = lines
            self._things.visible = truth is not None
            if truth is not None:
                self._show_things(truth)

    def show_cloud(self, heightmap: Heightmap) -> None:
        """What the camera has measured in the bin, coloured by height."""
        cells = np.nonzero(heightmap.objects)
        points_m = np.column_stack([heightmap.places(*cells), heightmap.surface_m[cells]])
        colours = heightmap.picture()[cells]
        self._server.scene.add_point_cloud("/cloud", points_m, colours, point_size=CELL_M)

    def _pose(self, frames: dict[int, viser.FrameHandle], joints: Floats, opening_m: float) -> None:
        poses = parts.link_poses(joints, opening_m, self._mechanism)
        turns = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), 1, axis=1)
        for link, frame in frames.items():
            frame.position, frame.wxyz = poses[link, :3, 3], turns[link]

    def _show_things(self, truth: Truth) -> None:
        props = np.array(truth.contents or truth.half_size_m)
        scenes, shapes = np.array([truth.scene]), geometry(self._cell, "coarse")
        things = things_of(self._cell).place(scenes, props[None], self._appearance)[0]
        if not np.array_equal(props, self._props):
            for mesh in self._meshes:
                mesh.remove()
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

    def _build(self, cell: Cell) -> None:
        world, links = self._server.scene, range(len(parts.links(cell.robot)))
        self._robot = world.add_frame("/robot", show_axes=False, visible=False)  # until measured
        self._links = {link: world.add_frame(f"/robot/{link}", show_axes=False) for link in links}
        self._preview = world.add_frame("/next", show_axes=False, visible=False)
        self._preview_links = {
            link: world.add_frame(f"/next/{link}", show_axes=False)
            for link in links[len(cell.robot.arm.links) :]
        }
        table = table_top(cell)
        world.add_mesh_simple("/table", *_surface(table), color=table.colour, flat_shading=True)
        for index, part in enumerate(parts.parts(cell.robot)):
            surface, name = _surface(part.shape), f"/robot/{part.link}/{index}"
            world.add_mesh_simple(name, *surface, color=part.shape.colour, flat_shading=True)
            if part.link in self._preview_links:
                world.add_mesh_simple(
                    f"/next/{part.link}/{index}",
                    *surface,
                    color=overlay.COLOURS["next_move"],
                    opacity=0.5,
                    cast_shadow=False,
                )
        self._things = world.add_frame("/things", show_axes=False, visible=False)
        # The directions in which the panel gives the coming move.
        corner = np.append(cell.object.corners(0.08)[0], cell.table.height_m + 0.005)
        world.add_frame("/axes", position=corner, axes_length=0.1, axes_radius=0.003)
        for name, direction in zip("xyz", np.eye(3), strict=True):
            world.add_label(f"/axes/{name}", name, position=0.12 * direction)
        x, y = cell.object.area_centre_m
        self._server.initial_camera.position = (x + 0.5, y - 0.9, cell.table.height_m + 0.6)
        self._server.initial_camera.look_at = (0.7 * x, 0.7 * y, cell.table.height_m + 0.2)
        self._server.gui.configure_theme(show_logo=False, show_share_button=False)


def _surface(shape: Shape) -> tuple[Floats, Ints]:
    corners = triangles(shape, "fine").reshape(-1, 3)
    return corners, np.arange(len(corners)).reshape(-1, 3)
