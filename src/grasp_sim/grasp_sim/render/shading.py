"""From light to a pixel's value. Scalars only, so that Warp can compile these functions too."""

from grasp_core.arrays import compiled

LEVELS = 512  # entries in a tone curve; light of 1.0 is entry 255
#: A face is in its shape's second colour if its centre's x is over this.
SECOND_TONE_X = 0.1
NEAR_M = 0.05  # whatever is nearer is drawn at this depth


@compiled
def facet_dice(face: int, seed: int) -> float:
    """From -1 to 1. Only the low 17 bits count, so 32-bit integers give the same."""
    number = face + (seed & 131071)
    return float((number * number * 40503 >> 7) & 1023) / 512.0 - 1.0


@compiled
def facet_light(ambient: float, lamp: float, projector: float, mottle: float, dice: float) -> float:
    """What multiplies a facet's paint; `lamp` and `projector` are as they fall on it."""
    return (ambient + max(lamp, 0.0) + max(projector, 0.0)) * (1.0 + mottle * dice)


@compiled
def facet_glare(gloss: float, facing: float, mottle: float, dice: float) -> float:
    """The white that is added to it; `facing` is the cosine of its angle to the camera."""
    shine, sparkle = max(facing, 0.0), max(dice, 0.0)
    shine, sparkle = shine * shine * shine * shine, sparkle * sparkle * sparkle * sparkle
    return gloss * shine * shine + mottle * sparkle * sparkle


@compiled
def tone_level(light: float, grey: float, saturation: float, uneven: float) -> float:
    """The entry of the tone curve for one channel of a pixel whose channels' mean is `grey`."""
    return min(max((grey + saturation * (light - grey)) * uneven, 0.0), float(LEVELS - 1))


@compiled
def highlight(glare: float, falloff: float, white: float, value: float) -> float:
    """What one of a pixel's four samples adds to its value, under a highlight."""
    return 0.45 * glare * falloff * max(white - value, 0.0)
