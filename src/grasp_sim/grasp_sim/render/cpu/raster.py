"""Draws the robot, the objects and their shadows over a backdrop, with 2×2 samples a pixel.

A software GL spends most of a small frame on set-up and on pixels that never change. This touches
only what moves, needs no context, and runs on any thread.
"""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, Records, compiled
from grasp_core.robot.kinematics import rotation
from grasp_description.parts import Mechanism, link_poses
from grasp_sim.render.shading import (
    NEAR_M,
    SECOND_TONE_X,
    facet_dice,
    facet_glare,
    facet_light,
    highlight,
    tone_level,
)
from grasp_sim.world import scene

#: A shape that is no part of the robot. The second colour is for the end toward its +x.
THING = np.dtype(
    [
        ("shape", "i8"),  # counted from the first after the robot's
        ("kind", "i8"),  # its class in a mask
        ("pose", "f8", 7),
        ("scale", "f8", 3),
        ("colours", "f8", (2, 3)),
    ]
)


class Geometry(NamedTuple):
    """All shapes, the robot's first. Shape i owns vertices and faces from `starts[i]` on."""

    vertices: Floats  # (v, 3), in their own frames
    faces: Ints  # (f, 3), counted from their shape's first vertex
    normals: Floats  # (f, 3)
    starts: Ints  # (shapes + 1, 2)
    largest: Ints  # the most vertices and faces of any shape
    links: Ints  # for each of the robot's shapes
    paints: Ints  # likewise
    spheres: Floats  # (shapes, 4), bounding centre and radius
    mechanism: Mechanism
    table_height_m: float


class CameraBuffers(NamedTuple):
    """What a camera keeps for each world, and its shared noise."""

    lens: Floats  # fx, fy, cx, cy
    appearances: Records
    backdrops: Pixels  # (count, height, width, 4)
    curves: Pixels  # (count, 3, shading.LEVELS)
    noise: Floats  # at least twice an image's values, standard normal


class Canvas(NamedTuple):
    """Room to scan one scene in. Its faces are the robot's, then `largest` for each thing."""

    points: Floats  # u, v and 1 / depth of the shape in hand
    nearness: Floats  # 1 / depth of each sample
    owner: Ints  # each sample's face, or -1 for lit and -2 for shaded backdrop
    colours: Floats  # of each face


@compiled
def render(
    worlds: Ints,
    scenes: Floats,
    things: Records,
    grains: Ints,
    geometry: Geometry,
    buffers: CameraBuffers,
    out: Pixels,
) -> None:
    """Fill `out`, (n, height, width, 3). `grains` says where each image starts in the noise."""
    canvas = _canvas(geometry, things.shape[1], 2 * out.shape[1], 2 * out.shape[2])
    poses, spots = (
        shape_poses(scenes, things, geometry),
        glare_spots(worlds, things, geometry, buffers),
    )
    for row, world in enumerate(worlds):
        _scan(poses[row], things[row], world, geometry, buffers, np.bool_(True), canvas)
        post_process(
            buffers, world, canvas.owner, canvas.colours, buffers.noise[grains[row] :], out[row]
        )
        if buffers.appearances[world]["glare"]:
            _add_glare(buffers, world, geometry, spots[row], canvas, out[row])


@compiled
def _canvas(geometry: Geometry, things: int, height: int, width: int) -> Canvas:
    faces = geometry.starts[len(geometry.links), 1] + things * geometry.largest[1]
    samples = np.empty((height, width), np.float32), np.empty((height, width), np.int32)
    points = np.zeros((geometry.largest[0], 3))
    return Canvas(points, samples[0], samples[1], np.empty((faces, 3), np.float32))


@compiled
def shape_poses(scenes: Floats, things: Records, geometry: Geometry) -> Floats:
    """Of the robot's shapes and then the things, (n, shapes, 4, 4)."""
    robot = len(geometry.links)
    poses = np.empty((len(scenes), robot + things.shape[1], 4, 4))
    for row, state in enumerate(scenes):
        links = link_poses(state[: scene.OPENING], state[scene.OPENING], geometry.mechanism)
        for number in range(poses.shape[1]):
            is_link = number < robot
            pose = (
                links[geometry.links[number]]
                if is_link
                else as_matrix(things[row, number - robot]["pose"])
            )
            for i in range(16):  # Numba assigns whole arrays slowly
                poses[row, number, i // 4, i % 4] = pose[i // 4, i % 4]
    return poses


@compiled
def glare_spots(
    worlds: Ints, things: Records, geometry: Geometry, buffers: CameraBuffers
) -> Floats:
    """Each highlight's u, v and reach, in samples: half way to a corner of the last thing."""
    spots, points = np.ones((len(worlds), 3)), np.zeros((geometry.largest[0], 3))
    height, width = 2 * buffers.backdrops.shape[1], 2 * buffers.backdrops.shape[2]
    for row, world in enumerate(worlds):
        appearance, thing = buffers.appearances[world], things[row, -1]
        if not appearance["glare"]:
            continue
        shape, pose = len(geometry.links) + thing["shape"], as_matrix(thing["pose"])
        view = projection(appearance, 2 * buffers.lens, 0.0, np.bool_(False))
        if _project(geometry, shape, pose, thing["scale"].copy(), view, width, height, points):
            corners = geometry.starts[shape + 1, 0] - geometry.starts[shape, 0]
            u, v, corner = points[:corners, 0], points[:corners, 1], appearance["seed"] % corners
            spots[row, 0], spots[row, 1] = (u.mean() + u[corner]) / 2, (v.mean() + v[corner]) / 2
            spots[row, 2] = u.std() * (0.45 + appearance["seed"] % 7 / 8)
    return spots


@compiled
def _add_glare(
    buffers: CameraBuffers,
    world: int,
    geometry: Geometry,
    spot: Floats,
    canvas: Canvas,
    out: Pixels,
) -> None:
    """A highlight on what can be seen of the last thing."""
    glare, owner, (centre_u, centre_v, reach) = (
        buffers.appearances[world]["glare"],
        canvas.owner,
        spot,
    )
    first_face = len(canvas.colours) - geometry.largest[1]
    for y in range(owner.shape[0]):
        for x in range(owner.shape[1]):
            if owner[y, x] >= first_face:
                falloff = np.exp(-((x - centre_u) ** 2 + (y - centre_v) ** 2) / (2 * reach**2))
                for channel in range(3):
                    white, value = buffers.curves[world, channel, -1], out[y // 2, x // 2, channel]
                    added = highlight(glare, falloff, float(white), float(value))
                    out[y // 2, x // 2, channel] += int(added)


@compiled
def render_ground_truth(
    worlds: Ints,
    scenes: Floats,
    things: Records,
    geometry: Geometry,
    buffers: CameraBuffers,
    depths_m: Floats,
    classes: Pixels,
    robot_class: int,
) -> None:
    """Write what moves over a backdrop's depths and classes, (n, height, width) each."""
    _, height, width = classes.shape
    canvas = _canvas(geometry, things.shape[1], height, width)
    robot_faces = geometry.starts[len(geometry.links), 1]
    poses = shape_poses(scenes, things, geometry)
    for row, world in enumerate(worlds):
        _scan(poses[row], things[row], world, geometry, buffers, np.bool_(False), canvas)
        for y in range(height):
            for x in range(width):
                if canvas.owner[y, x] >= 0:
                    depths_m[row, y, x] = 1 / canvas.nearness[y, x]
                    thing = (canvas.owner[y, x] - robot_faces) // geometry.largest[1]
                    classes[row, y, x] = things[row, thing]["kind"] if thing >= 0 else robot_class


@compiled
def _scan(
    poses: Floats,
    things: Records,
    world: int,
    geometry: Geometry,
    buffers: CameraBuffers,
    in_colour: np.bool_,  # a plain bool would compile it twice, once for each literal
    canvas: Canvas,
) -> None:
    """Find what each sample sees, `in_colour` with shadows and 2×2 samples a pixel."""
    canvas.nearness.fill(0.0)
    canvas.owner.fill(-1)
    (height, width), appearance, robot = (
        canvas.owner.shape,
        buffers.appearances[world],
        len(geometry.links),
    )
    scale, paint = np.ones(3), np.empty((2, 3))
    for shadows in (True, False):
        if shadows and not in_colour:
            continue
        view = projection(
            appearance, (1 + in_colour) * buffers.lens, geometry.table_height_m, shadows
        )
        for number in range(robot + len(things)):
            pose = poses[number]
            if number < robot:
                shape, first = number, geometry.starts[number, 1]
                for i in range(3):
                    paint[0, i] = paint[1, i] = appearance["paints"][geometry.paints[number], i]
                    scale[i] = 1.0
            else:
                thing = things[number - robot]
                shape = robot + thing["shape"]
                first = geometry.starts[robot, 1] + (number - robot) * geometry.largest[1]
                for i in range(3):
                    paint[0, i], paint[1, i] = thing["colours"][0, i], thing["colours"][1, i]
                    scale[i] = thing["scale"][i]
            if _project(geometry, shape, pose, scale, view, width, height, canvas.points):
                _fill_shape(geometry, shape, pose, appearance, paint, shadows, first, canvas)


@compiled
def as_matrix(place: Floats) -> Floats:
    """The pose, (4, 4), of a position and a quaternion."""
    w, x, y, z = place[3], place[4], place[5], place[6]
    sin = np.sqrt(x * x + y * y + z * z)
    per = 2 * np.arctan2(sin, w) / max(sin, 1e-12)
    pose = rotation(x * per, y * per, z * per)
    for i in range(3):
        pose[i, 3] = place[i]
    return pose


@compiled
def projection(
    appearance: np.void, lens: Floats, table_m: float, onto_table: bool | np.bool_
) -> Floats:
    """Base-frame points to (u·depth, v·depth, depth), (3, 4), or their shadows on the table."""
    camera, light = appearance["camera"], appearance["light"]
    view = np.zeros((3, 4))
    for j in range(3):
        for i in range(2):
            view[i, j] = lens[i] * appearance["zoom"] * camera[j, i] + lens[2 + i] * camera[j, 2]
        view[2, j] = camera[j, 2]
        for i in range(3):
            view[i, 3] -= view[i, j] * camera[j, 3]
    for i in range(3 if onto_table else 0):
        slide = (view[i, 0] * light[0] + view[i, 1] * light[1]) / light[2] + view[i, 2]
        view[i, 2] -= slide
        view[i, 3] += slide * table_m
    return view


@compiled
def _project(
    geometry: Geometry,
    shape: int,
    pose: Floats,
    scale: Floats,
    view: Floats,
    width: int,
    height: int,
    points: Floats,
) -> bool:
    """Write u, v and 1 / depth of a shape's vertices; False if it is out of the picture."""
    m = np.zeros((3, 4))
    for i in range(3):
        for j in range(4):
            for k in range(4):
                m[i, j] += view[i, k] * pose[k, j] * (scale[j] if j < 3 else 1.0)
    sphere = geometry.spheres[shape]
    for axis, size in enumerate((width, height)):
        for sign, edge in ((1.0, 0.0), (-1.0, float(size))):
            inside, slope = sign * (m[axis, 3] - edge * m[2, 3]), 0.0
            for j in range(3):
                normal = sign * (m[axis, j] - edge * m[2, j])
                inside, slope = inside + normal * sphere[j], slope + normal * normal
            if inside < -sphere[3] * np.sqrt(slope):
                return False
    vertices = geometry.vertices[geometry.starts[shape, 0] : geometry.starts[shape + 1, 0]]
    for v in range(len(vertices)):
        x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
        near = 1 / max(m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3], NEAR_M)
        points[v, 0] = near * (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3])
        points[v, 1] = near * (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3])
        points[v, 2] = near
    return True


@compiled
def _fill_shape(
    geometry: Geometry,
    shape: int,
    pose: Floats,
    appearance: np.void,
    paint: Floats,
    shadow: bool,
    first_face: int,
    canvas: Canvas,
) -> None:
    """Scan each face that looks toward the camera, or for a shadow toward the lamp."""
    points, nearness, owner, colours = canvas
    (height, width), faces, normals = owner.shape, geometry.faces, geometry.normals
    vertices, shift = (
        geometry.vertices[geometry.starts[shape, 0] :],
        first_face - geometry.starts[shape, 1],
    )
    ambient, lamp, projector, gloss = appearance["lighting"]
    mottle, seed = appearance["mottle"], appearance["seed"]
    to_lamp, to_eye = np.zeros(3), np.zeros(3)  # in the link's frame
    for i in range(3):
        for j in range(3):
            to_lamp[i] += pose[j, i] * appearance["light"][j]
            to_eye[i] -= pose[j, i] * appearance["camera"][j, 2]

    for face in range(geometry.starts[shape, 1], geometry.starts[shape + 1, 1]):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        cx, cy = points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not area < -1e-9:
            continue
        if max(points[a, 2], points[b, 2], points[c, 2]) >= 1 / NEAR_M:
            continue  # beside or behind a camera on the wrist, so it cannot be projected
        top, bottom = _first(min(ay, by, cy), height), _first(max(ay, by, cy), height)
        if top == bottom or max(ax, bx, cx) < 0 or min(ax, bx, cx) > width:
            continue
        to_b, to_c = points[b, 2] - points[a, 2], points[c, 2] - points[a, 2]
        per_x = (to_b * (cy - ay) - to_c * (by - ay)) / area
        per_y = (to_c * (bx - ax) - to_b * (cx - ax)) / area
        origin = points[a, 2] + per_x * (0.5 - ax) + per_y * (0.5 - ay)
        if ay > by:
            ax, ay, bx, by = bx, by, ax, ay
        if by > cy:
            bx, by, cx, cy = cx, cy, bx, by
        if ay > by:
            ax, ay, bx, by = bx, by, ax, ay
        long, upper, lower = (cx - ax) / (cy - ay), (bx - ax) / (by - ay), (cx - bx) / (cy - by)
        for row in range(top, bottom):
            y = row + 0.5
            one, other = ax + long * (y - ay), bx + (upper if y < by else lower) * (y - by)
            for column in range(_first(min(one, other), width), _first(max(one, other), width)):
                near = origin + per_x * column + per_y * row
                if shadow:
                    owner[row, column] = -2
                elif near > nearness[row, column]:
                    nearness[row, column], owner[row, column] = near, face + shift
        if not shadow:
            x, y, z = normals[face, 0], normals[face, 1], normals[face, 2]
            lit = x * to_lamp[0] + y * to_lamp[1] + z * to_lamp[2]
            facing, dice = x * to_eye[0] + y * to_eye[1] + z * to_eye[2], facet_dice(face, seed)
            light = facet_light(ambient, lamp * lit, projector * facing, mottle, dice)
            glare = facet_glare(gloss, facing, mottle, dice)
            tone = int(vertices[a, 0] + vertices[b, 0] + vertices[c, 0] > 3 * SECOND_TONE_X)
            for channel in range(3):
                colours[face + shift, channel] = 255 * (paint[tone, channel] * light + glare)


@compiled
def _first(edge: float, size: int) -> int:
    """The first sample whose centre is at or past `edge`, kept within the image."""
    return int(np.ceil(min(max(edge - 0.5, 0.0), size)))


@compiled
def post_process(
    buffers: CameraBuffers, world: int, owner: Ints, colours: Floats, noise: Floats, out: Pixels
) -> None:
    """Average each pixel's samples, then apply uneven light, the tone curve and noise."""
    height, width, _ = out.shape
    appearance, backdrop, curve = (
        buffers.appearances[world],
        buffers.backdrops[world],
        buffers.curves[world],
    )
    ambient, lamp, projector, _ = appearance["lighting"]
    lamplight = lamp * appearance["light"][2]
    lit = facet_light(ambient, lamplight, -projector * appearance["camera"][2, 2], 0.0, 0.0)
    sigma, (across, down) = 255 * appearance["noise"], appearance["falloff"]
    saturation = appearance["saturation"]
    for row in range(height):
        for column in range(width):
            red = green = blue = 0.0
            share = lit
            y, x = 2 * row, 2 * column
            if owner[y, x] & owner[y, x + 1] & owner[y + 1, x] & owner[y + 1, x + 1] != -1:
                share = 0.0
                for sample in range(4):
                    face = owner[y + (sample >> 1), x + (sample & 1)]
                    if face >= 0:
                        red += colours[face, 0] / 4
                        green += colours[face, 1] / 4
                        blue += colours[face, 2] / 4
                    else:
                        share += (lit - lamplight * (face == -2) * backdrop[row, column, 3]) / 4
            uneven = 1 + across * (column * (1 / width) - 0.5) + down * (row * (1 / height) - 0.5)
            red += share * backdrop[row, column, 0]
            green += share * backdrop[row, column, 1]
            blue += share * backdrop[row, column, 2]
            grey = (red + green + blue) * (1 / 3)
            for channel, light in enumerate((red, green, blue)):
                value = curve[channel, np.uint32(tone_level(light, grey, saturation, uneven))]
                grain = sigma * noise[np.uint32((row * width + column) * 3 + channel)]
                out[row, column, channel] = min(max(value + grain + 0.5, 0.0), 255.0)
