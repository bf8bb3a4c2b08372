"""The rasteriser's steps as Warp kernels: a thread for each face, then one for each pixel."""

from typing import Any, no_type_check

from grasp_sim.engines.warp.device import warp as wp
from grasp_sim.render import shading

_shared: Any = shading
facet_dice, facet_light, facet_glare, tone_level, highlight = (
    wp.func(getattr(_shared, name).py_func)
    for name in ("facet_dice", "facet_light", "facet_glare", "tone_level", "highlight")
)
SECOND_TONE_X, NEAR_M = shading.SECOND_TONE_X, shading.NEAR_M
# A sample keeps the largest of 0 (lit), SHADED, and each face's nearness above its number.
SHADED, FACE_BITS, LAST_FACE = wp.int64(1), wp.int64(24), 2**24 - 1
NEARNESS_UNIT = 2.0**-24
Projection = wp.types.matrix((3, 4), float)


@wp.struct
class Shot:
    """One image's appearance, as in STYLE, and where it finds its backdrop, curves and noise."""

    world: int
    grain: int
    seed: int
    view: Projection  # type: ignore[valid-type]
    shadow_view: Projection  # type: ignore[valid-type]
    to_eye: wp.vec3
    light: wp.vec3
    lighting: wp.vec4
    falloff: wp.vec2
    spot: wp.vec3  # the highlight's centre and reach, in samples
    noise: float
    mottle: float
    glare: float
    saturation: float
    blur_px: float


@wp.struct
class Shape:
    """One shape in one image."""

    first_face: int
    faces: int
    turn: wp.mat33
    place: wp.vec3
    scale: wp.vec3
    paint: wp.vec3
    second_paint: wp.vec3


@wp.func
@no_type_check
def _projected(view: Projection, shape: Shape, corner: wp.vec3) -> wp.vec3:
    """u, v and 1 / depth."""
    point = shape.turn * wp.cw_mul(shape.scale, corner) + shape.place
    seen = view * wp.vec4(point[0], point[1], point[2], 1.0)
    return wp.vec3(seen[0], seen[1], 1.0) / wp.max(seen[2], NEAR_M)


@wp.func
@no_type_check
def _area(a: wp.vec3, b: wp.vec3, x: float, y: float) -> float:
    return (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)


@wp.func
@no_type_check
def _first(edge: float, size: int) -> int:
    return int(wp.ceil(wp.clamp(edge - 0.5, 0.0, float(size))))


@wp.kernel
@no_type_check
def scan(
    shots: wp.array[Shot],
    shapes: wp.array2d[Shape],
    slots: wp.array[wp.vec2i],  # each face's shape in an image, and its number in that shape
    corners: wp.array2d[wp.vec3],
    normals: wp.array[wp.vec3],
    samples: wp.array3d[wp.int64],
    colours: wp.array2d[wp.vec3],
):
    row, shadow, slot = wp.tid()
    shape, height, width = shapes[row, slots[slot][0]], samples.shape[1], samples.shape[2]
    if slots[slot][1] >= shape.faces:
        return
    face, shot = shape.first_face + slots[slot][1], shots[row]
    view = wp.where(shadow, shot.shadow_view, shot.view)
    a = _projected(view, shape, corners[face, 0])
    b = _projected(view, shape, corners[face, 1])
    c = _projected(view, shape, corners[face, 2])
    area, low, high = _area(a, b, c[0], c[1]), wp.min(wp.min(a, b), c), wp.max(wp.max(a, b), c)
    if not area < -1e-9:
        return
    for y in range(_first(low[1], height), _first(high[1], height)):
        for x in range(_first(low[0], width), _first(high[0], width)):
            u, v = float(x) + 0.5, float(y) + 0.5
            shares = wp.vec3(_area(b, c, u, v), _area(c, a, u, v), _area(a, b, u, v))
            if wp.max(shares) <= 0.0:
                near = wp.dot(shares, wp.vec3(a[2], b[2], c[2])) / wp.dot(shares, wp.vec3(1.0))
                mark = wp.int64(near / NEARNESS_UNIT) << FACE_BITS
                mark = wp.where(shadow, SHADED, mark | wp.int64(LAST_FACE - slot))
                wp.atomic_max(samples, row, y, x, mark)
    if not shadow:
        normal, lighting = shape.turn * normals[face], shot.lighting
        facing, dice = wp.dot(normal, shot.to_eye), facet_dice(face, shot.seed)
        lamp = lighting[1] * wp.dot(normal, shot.light)
        light = facet_light(lighting[0], lamp, lighting[2] * facing, shot.mottle, dice)
        middle = (corners[face, 0] + corners[face, 1] + corners[face, 2]) / 3.0
        paint = wp.where(middle[0] > SECOND_TONE_X, shape.second_paint, shape.paint)
        glare = facet_glare(lighting[3], facing, shot.mottle, dice)
        colours[row, slot] = 255.0 * (paint * light + wp.vec3(glare))


@wp.kernel
@no_type_check
def post_process(
    shots: wp.array[Shot],
    samples: wp.array3d[wp.int64],
    colours: wp.array2d[wp.vec3],
    glaring: int,  # the first face of the thing that has the highlight
    backdrops: wp.array4d[wp.uint8],
    curves: wp.array3d[wp.uint8],
    noise: wp.array[float],
    out: wp.array4d[wp.uint8],
):
    row, v, u = wp.tid()
    shot, height, width = shots[row], out.shape[1], out.shape[2]
    behind, lighting = backdrops[shot.world, v, u], shot.lighting
    lamplight = lighting[1] * shot.light[2]
    lit = facet_light(lighting[0], lamplight, lighting[2] * shot.to_eye[2], 0.0, 0.0)
    colour, falloffs = wp.vec3(), wp.vec4()
    for sample in range(4):
        x, y = 2 * u + (sample & 1), 2 * v + (sample >> 1)
        mark = samples[row, y, x]
        if mark > SHADED:
            slot = LAST_FACE - (wp.int32(mark) & LAST_FACE)
            colour += colours[row, slot] / 4.0
            if slot >= glaring:
                apart = wp.vec2(float(x) - shot.spot[0], float(y) - shot.spot[1]) / shot.spot[2]
                falloffs[sample] = wp.exp(-wp.length_sq(apart) / 2.0)
        else:
            share = lit - float(mark) * lamplight * float(behind[3])
            colour += wp.vec3(float(behind[0]), float(behind[1]), float(behind[2])) * share / 4.0
    place = wp.vec2(float(u) / float(width) - 0.5, float(v) / float(height) - 0.5)
    grey, uneven = (colour[0] + colour[1] + colour[2]) / 3.0, 1.0 + wp.dot(shot.falloff, place)
    for channel in range(3):
        curve = curves[shot.world, channel]
        value = float(curve[int(tone_level(colour[channel], grey, shot.saturation, uneven))])
        grain = 255.0 * shot.noise * noise[shot.grain + (v * width + u) * 3 + channel]
        value, white = wp.clamp(value + grain + 0.5, 0.0, 255.0), float(curve[curve.shape[0] - 1])
        for sample in range(4):
            value += wp.floor(highlight(shot.glare, falloffs[sample], white, value))
        out[row, v, u, channel] = wp.uint8(wp.min(value, 255.0))


@wp.func
@no_type_check
def _mirrored(index: int, size: int) -> int:
    return size - 1 - wp.abs(size - 1 - wp.abs(index))


@wp.kernel
@no_type_check
def blur(shots: wp.array[Shot], sharp: wp.array4d[wp.uint8], out: wp.array4d[wp.uint8]):
    """OpenCV's 5×5 Gaussian blur; a width of 0 copies."""
    row, v, u = wp.tid()
    sigma, total, weights = shots[row].blur_px, wp.vec3(), float(0.0)  # noqa: UP018
    reach = wp.where(sigma > 0.0, 2, 0)
    for down in range(-reach, reach + 1):
        for right in range(-reach, reach + 1):
            weight = wp.exp(-float(down * down + right * right) / (2.0 * sigma * sigma + 1e-9))
            y, x = _mirrored(v + down, out.shape[1]), _mirrored(u + right, out.shape[2])
            pixel = sharp[row, y, x]
            total += weight * wp.vec3(float(pixel[0]), float(pixel[1]), float(pixel[2]))
            weights += weight
    for channel in range(3):
        out[row, v, u, channel] = wp.uint8(total[channel] / weights + 0.5)
