"""Shades what MuJoCo Warp's batch renderer has found, as the rasteriser would."""

from typing import Any, no_type_check

from grasp_sim.render import shading
from grasp_sim.warp_device import warp as wp

_shared: Any = shading
facet_dice, facet_light, facet_glare, tone_level, highlight = (
    wp.func(getattr(_shared, name).py_func)
    for name in ("facet_dice", "facet_light", "facet_glare", "tone_level", "highlight")
)
SECOND_TONE_X = shading.SECOND_TONE_X
# The renderer dims a shadow to 0.3 of the lamp's light.
IN_SHADOW = 0.65


@wp.struct
class Shot:
    """One image's style, as in STYLE, and where it finds its backdrop, curves and noise."""

    world: int
    grain: int
    seed: int
    lens: wp.vec4  # for 2×2 samples a pixel
    eye: wp.vec3
    axes: wp.mat33  # optical frame to base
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
class Rendered:
    """Rows are images. Geoms are the rasteriser's shapes, then the table."""

    segments: wp.array2d[wp.vec2i]
    lamplight: wp.array2d[wp.uint32]
    meshes: wp.array2d[int]
    places: wp.array2d[wp.vec3]
    turns: wp.array2d[wp.mat33]  # transposed, they take directions into the meshes' frames
    paints: wp.array3d[wp.vec3]  # each geom's two colours
    trees: wp.array[wp.uint64]  # of each mesh
    first_faces: wp.array[int]
    centres: wp.array[wp.vec3]


@wp.func
@no_type_check
def _facet(shot: Shot, seen: Rendered, row: int, geom: int, x: int, y: int) -> wp.vec3:
    """The renderer names the geom but not the face, so the ray is cast again at that one mesh."""
    right = (float(x) + 0.5 - shot.lens[2]) / shot.lens[0]
    way = shot.axes * wp.vec3(right, (float(y) + 0.5 - shot.lens[3]) / shot.lens[1], 1.0)
    mesh, turn = seen.meshes[row, geom], seen.turns[row, geom]
    inward, tree = wp.transpose(turn), seen.trees[mesh]
    hit = wp.mesh_query_ray(tree, inward * (shot.eye - seen.places[row, geom]), inward * way, 1e3)
    face, normal = 0, -wp.normalize(way)
    if hit.result:
        face = hit.face
        normal = wp.normalize(turn * hit.normal)
    facing = -wp.dot(normal, shot.axes * wp.vec3(0.0, 0.0, 1.0))
    dice, lighting = facet_dice(seen.first_faces[mesh] + face, shot.seed), shot.lighting
    lamp = lighting[1] * wp.dot(normal, shot.light)
    light = facet_light(lighting[0], lamp, lighting[2] * facing, shot.mottle, dice)
    middle = wp.mesh_eval_position(tree, face, 1.0 / 3.0, 1.0 / 3.0) + seen.centres[mesh]
    paint = seen.paints[row, geom, wp.where(middle[0] > SECOND_TONE_X, 1, 0)]
    return 255.0 * (paint * light + wp.vec3(facet_glare(lighting[3], facing, shot.mottle, dice)))


@wp.kernel
@no_type_check
def develop(
    shots: wp.array[Shot],
    seen: Rendered,
    backdrops: wp.array4d[wp.uint8],
    curves: wp.array3d[wp.uint8],
    noise: wp.array[float],
    out: wp.array4d[wp.uint8],
):
    row, v, u = wp.tid()
    shot, height, width, table = shots[row], out.shape[1], out.shape[2], seen.paints.shape[1]
    behind, lighting = backdrops[shot.world, v, u], shot.lighting
    lamplight = lighting[1] * shot.light[2]
    lit = facet_light(lighting[0], lamplight, -lighting[2] * shot.axes[2, 2], 0.0, 0.0)
    colour, falloffs = wp.vec3(), wp.vec4()
    for sample in range(4):
        x, y = 2 * u + (sample & 1), 2 * v + (sample >> 1)
        geom = seen.segments[row, y * 2 * width + x][0]
        if geom >= 0 and geom < table:
            colour += _facet(shot, seen, row, geom, x, y) / 4.0
            if geom == table - 1:
                apart = wp.vec2(float(x) - shot.spot[0], float(y) - shot.spot[1]) / shot.spot[2]
                falloffs[sample] = wp.exp(-wp.length_sq(apart) / 2.0)
        else:
            bright = float(seen.lamplight[row, y * 2 * width + x] & wp.uint32(255)) / 255.0
            shaded = geom == table and bright < IN_SHADOW * shot.light[2]
            share = lit - wp.where(shaded, lamplight * float(behind[3]), 0.0)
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
