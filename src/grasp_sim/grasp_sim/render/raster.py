"""Draws the robot, the cube and their shadows over a backdrop, with 2×2 samples a pixel.

A software GL spends most of a small frame on set-up and on pixels that never change. This touches
only what moves, needs no context, and runs on any thread.
"""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, compiled
from grasp_core.kinematics import rotation
from grasp_description.parts import link_poses
from grasp_sim import scene
from grasp_sim.dynamics import Records

LEVELS = 512  # entries in a tone curve; light of 1.0 is entry 255
_NEAR_M = 0.05


class Geometry(NamedTuple):
    """All shapes as one mesh. Shape i owns vertices and faces from `starts[i]` to the next."""

    vertices: Floats  # (v, 3), in their links' frames
    faces: Ints  # (f, 3)
    normals: Floats  # (f, 3)
    starts: Ints  # (shapes + 1, 2)
    links: Ints  # (shapes,); the last shape is the object, a cube of side 2
    paints: Ints  # (shapes,)
    spheres: Floats  # (shapes, 4), bounding centre and radius
    mount: Floats  # the gripper's frame in link 7
    table_height_m: float


class Film(NamedTuple):
    """What a camera keeps for each world, and its shared noise."""

    lens: Floats  # fx, fy, cx, cy
    styles: Records
    half_sizes: Floats  # (count, 3)
    backdrops: Pixels  # (count, height, width, 4)
    curves: Pixels  # (count, 3, LEVELS)
    noise: Floats  # at least twice an image's values, standard normal


@compiled
def draw(
    worlds: Ints, scenes: Floats, grains: Ints, geometry: Geometry, film: Film, out: Pixels
) -> None:
    """Fill `out`, (n, height, width, 3). `grains` says where each image starts in the noise."""
    height, width = 2 * out.shape[1], 2 * out.shape[2]
    nearness = np.empty((height, width), np.float32)  # 1 / depth
    owner = np.empty((height, width), np.int32)  # a face, or -1 for lit and -2 for shaded backdrop
    colours = np.empty((len(geometry.faces), 3), np.float32)
    points = np.empty((len(geometry.vertices), 3))
    for row, world in enumerate(worlds):
        _scan(scenes[row], world, geometry, film, np.bool_(True), points, nearness, owner, colours)
        develop(film, world, owner, colours, film.noise[grains[row] :], out[row])
        if film.styles[world]["glare"]:
            _add_glare(film, world, geometry, points, owner, out[row])


@compiled
def _add_glare(
    film: Film, world: int, geometry: Geometry, points: Floats, owner: Ints, out: Pixels
) -> None:
    """A highlight on what can be seen of the object, half way to one of its corners."""
    style, (first_corner, first_face) = film.styles[world], geometry.starts[-2]
    u, v = points[first_corner:, 0], points[first_corner:, 1]
    corner, reach = style["seed"] % len(u), u.std() * (0.45 + style["seed"] % 7 / 8)
    centre_u, centre_v = (u.mean() + u[corner]) / 2, (v.mean() + v[corner]) / 2
    for y in range(owner.shape[0]):
        for x in range(owner.shape[1]):
            if owner[y, x] >= first_face:
                falloff = np.exp(-((x - centre_u) ** 2 + (y - centre_v) ** 2) / (2 * reach**2))
                for channel in range(3):  # each of a pixel's four samples adds its part
                    room = max(
                        float(film.curves[world, channel, -1]) - out[y // 2, x // 2, channel], 0
                    )
                    out[y // 2, x // 2, channel] += int(0.45 * style["glare"] * falloff * room)


@compiled
def survey(
    worlds: Ints,
    scenes: Floats,
    geometry: Geometry,
    film: Film,
    depths_m: Floats,
    classes: Pixels,
    robot_and_object: tuple[int, int],
) -> None:
    """Write what moves over a backdrop's depths and classes, (n, height, width) each."""
    _, height, width = classes.shape
    nearness, owner = np.empty((height, width), np.float32), np.empty((height, width), np.int32)
    colours = np.empty((len(geometry.faces), 3), np.float32)
    points = np.empty((len(geometry.vertices), 3))
    for row, world in enumerate(worlds):
        _scan(scenes[row], world, geometry, film, np.bool_(False), points, nearness, owner, colours)
        for y in range(height):
            for x in range(width):
                if owner[y, x] >= 0:
                    depths_m[row, y, x] = 1 / nearness[y, x]
                    is_object = owner[y, x] >= geometry.starts[-2, 1]
                    classes[row, y, x] = robot_and_object[1 if is_object else 0]


@compiled
def _scan(
    state: Floats,
    world: int,
    geometry: Geometry,
    film: Film,
    in_colour: np.bool_,  # a plain bool would compile it twice, once for each literal
    points: Floats,
    nearness: Floats,
    owner: Ints,
    colours: Floats,
) -> None:
    """Find what each sample sees, `in_colour` with shadows and 2×2 samples a pixel."""
    nearness.fill(0.0)
    owner.fill(-1)
    (height, width), style = owner.shape, film.styles[world]
    poses = link_poses(state[:7], state[scene.OPENING], geometry.mount)
    cube = _object_pose(state)
    for shadows in (True, False):
        if shadows and not in_colour:
            continue
        view = _projection(style, (1 + in_colour) * film.lens, geometry.table_height_m, shadows)
        for shape, link in enumerate(geometry.links):
            is_cube = shape == len(geometry.links) - 1
            pose = cube if is_cube else poses[link]
            scale = film.half_sizes[world] if is_cube else np.ones(3)
            if _project(geometry, shape, pose, scale, view, width, height, points):
                _fill_shape(geometry, shape, pose, style, shadows, points, nearness, owner, colours)


@compiled
def _object_pose(state: Floats) -> Floats:
    w, x, y, z = state[11], state[12], state[13], state[14]
    sin = np.sqrt(x * x + y * y + z * z)
    per = 2 * np.arctan2(sin, w) / max(sin, 1e-12)
    pose = rotation(x * per, y * per, z * per)
    for i in range(3):
        pose[i, 3] = state[8 + i]
    return pose


@compiled
def _projection(style: np.void, lens: Floats, table_m: float, onto_table: bool) -> Floats:
    """Base-frame points to (u·depth, v·depth, depth), (3, 4), or their shadows on the table."""
    camera, light = style["camera"], style["light"]
    view = np.zeros((3, 4))
    for j in range(3):
        for i in range(2):
            view[i, j] = lens[i] * style["zoom"] * camera[j, i] + lens[2 + i] * camera[j, 2]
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
    vertices = geometry.vertices
    for v in range(geometry.starts[shape, 0], geometry.starts[shape + 1, 0]):
        x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
        near = 1 / max(m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3], _NEAR_M)
        points[v, 0] = near * (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3])
        points[v, 1] = near * (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3])
        points[v, 2] = near
    return True


@compiled
def _fill_shape(
    geometry: Geometry,
    shape: int,
    pose: Floats,
    style: np.void,
    shadow: bool,
    points: Floats,
    nearness: Floats,
    owner: Ints,
    colours: Floats,
) -> None:
    """Scan each face that looks toward the camera, or for a shadow toward the lamp."""
    height, width = owner.shape
    faces, normals, paint = (
        geometry.faces,
        geometry.normals,
        style["paints"][geometry.paints[shape]],
    )
    ambient, lamp, projector, gloss = style["lighting"]
    mottle = style["mottle"]
    to_lamp, to_eye = np.zeros(3), np.zeros(3)  # in the link's frame
    for i in range(3):
        for j in range(3):
            to_lamp[i] += pose[j, i] * style["light"][j]
            to_eye[i] -= pose[j, i] * style["camera"][j, 2]

    for face in range(geometry.starts[shape, 1], geometry.starts[shape + 1, 1]):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        cx, cy = points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not area < -1e-9:
            continue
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
                    nearness[row, column], owner[row, column] = near, face
        if not shadow:
            x, y, z = normals[face, 0], normals[face, 1], normals[face, 2]
            lit = max(x * to_lamp[0] + y * to_lamp[1] + z * to_lamp[2], 0.0)
            facing = max(x * to_eye[0] + y * to_eye[1] + z * to_eye[2], 0.0)
            light, glare = ambient + lamp * lit + projector * facing, gloss * facing**8
            dice = ((face + style["seed"]) ** 2 * 40503 >> 7 & 1023) / 512 - 1
            light, glare = light * (1 + mottle * dice), glare + mottle * max(dice, 0.0) ** 8
            for channel in range(3):
                colours[face, channel] = 255 * (paint[channel] * light + glare)


@compiled
def _first(edge: float, size: int) -> int:
    """The first sample whose centre is at or past `edge`, kept within the image."""
    return int(np.ceil(min(max(edge - 0.5, 0.0), size)))


@compiled
def develop(
    film: Film, world: int, owner: Ints, colours: Floats, noise: Floats, out: Pixels
) -> None:
    """Average each pixel's samples, then apply uneven light, the tone curve and noise."""
    height, width, _ = out.shape
    style, backdrop, curve = film.styles[world], film.backdrops[world], film.curves[world]
    ambient, lamp, projector, _ = style["lighting"]
    lamplight = lamp * style["light"][2]
    lit = ambient + lamplight + projector * max(-style["camera"][2, 2], 0.0)
    sigma, (across, down) = 255 * style["noise"], style["falloff"]
    saturation, washed_out = style["saturation"], (1 - style["saturation"]) / 3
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
            grey = (red + green + blue) * washed_out
            for channel, light in enumerate((red, green, blue)):
                level = max((saturation * light + grey) * uneven, 0.0)
                value = curve[channel, np.uint32(min(level, LEVELS - 1))]
                grain = sigma * noise[np.uint32((row * width + column) * 3 + channel)]
                out[row, column, channel] = min(max(value + grain + 0.5, 0.0), 255.0)
