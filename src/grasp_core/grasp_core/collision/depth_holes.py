"""Fills the holes of a depth image from the measured pixels around them that look alike."""

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Pixels, compiled

# What may stand in a hole, in metres for each metre from its edge: if the colour there goes on
# unchanged, and if it is another.
_SLOPE_ALIKE, _SLOPE_UNLIKE = 0.25, 3.0
_FREE_PX = 1.2  # of that height; a hole as small as an edge's hides nothing
_ALIKE_LEVELS, _ALIKE_SHARE, _UNLIKE_LEVELS = 18.0, 0.07, 35.0  # summed over the channels
_MOST_GUESS_M = 0.025  # upward, and sideways from an object
_RIVAL = 2.0  # a source that costs up to this many times the best one may also be right
_NEIGHBOURS = ((0, -1), (-1, -1), (-1, 0), (-1, 1))


@compiled
def fill_holes(
    heights_m: Floats,
    background_m: Floats,
    hidden: Bools,
    colour: Pixels,
    pixel_m: float,
    walls_from_m: float,
) -> tuple[Floats, Floats]:
    """The likeliest and the greatest plausible height at each pixel. All are (height, width).

    `heights_m` is NaN in a hole, and -inf where it shows the `background_m`. So are the results,
    in which pixels stay NaN if they are `hidden`, or too far from any that is measured.
    Background that is higher than `walls_from_m` is a wall.
    """
    rows, columns = heights_m.shape
    holes = np.flatnonzero(np.isnan(heights_m) & ~hidden)
    best = np.where(np.isnan(heights_m.ravel()), -1, np.arange(rows * columns))
    tallest, flat, colours = best.copy(), heights_m.ravel(), colour.reshape(-1, 3)
    costs = np.full(rows * columns, np.inf)
    for find_tallest in (False, True):
        sources = tallest if find_tallest else best
        for way in (1, -1, 1):
            for pixel in holes[::way]:
                row, column = divmod(pixel, columns)
                for down, right in _NEIGHBOURS:
                    y, x = row + way * down, column + way * right
                    if not (0 <= y < rows and 0 <= x < columns):
                        continue
                    source, own = sources[y * columns + x], sources[pixel]
                    if source < 0 or source == own:
                        continue
                    if not find_tallest:
                        cost = _cost(pixel, source, colours, columns)
                        if cost < costs[pixel]:
                            costs[pixel], best[pixel], tallest[pixel] = cost, source, source
                    elif flat[source] > flat[own] and _is_rival(
                        pixel, source, colours, columns, costs
                    ):
                        tallest[pixel] = source

    likeliest, greatest, floors = flat.copy(), flat.copy(), background_m.ravel()
    for pixel in holes[best[holes] >= 0]:
        source = best[pixel]
        unknown_m = pixel_m * (costs[pixel] - _FREE_PX)
        apart_m = pixel_m * np.hypot(
            pixel // columns - source // columns, pixel % columns - source % columns
        )
        if unknown_m > _MOST_GUESS_M or (apart_m > _MOST_GUESS_M and flat[source] > -np.inf):
            continue
        likeliest[pixel], base_m = flat[source], max(flat[source], floors[pixel])
        greatest[pixel] = flat[tallest[pixel]]
        if flat[source] == -np.inf and floors[pixel] > walls_from_m:
            continue  # a wall's face is too steep to measure, and lit otherwise than its rim
        if flat[source] == -np.inf and unknown_m - _SLOPE_ALIKE * apart_m > pixel_m:
            likeliest[pixel] = base_m + unknown_m  # something of another colour
        if unknown_m > pixel_m:
            greatest[pixel] = max(greatest[pixel], base_m + unknown_m)
    return likeliest.reshape(rows, columns), greatest.reshape(rows, columns)


@compiled
def _is_rival(pixel: int, source: int, colours: Pixels, columns: int, costs: Floats) -> bool:
    return bool(_cost(pixel, source, colours, columns) <= _RIVAL * costs[pixel] + 1e-9)


@compiled
def _cost(pixel: int, source: int | Ints, colours: Pixels, columns: int) -> float:
    """In pixels: how much higher than a source the thing at a pixel may be."""
    apart, brightness = 0.0, 0.0
    for channel in range(3):
        own, other = float(colours[pixel, channel]), float(colours[source, channel])
        apart, brightness = apart + abs(own - other), brightness + min(own, other)
    unlike = min(max(apart - _ALIKE_LEVELS - _ALIKE_SHARE * brightness, 0.0) / _UNLIKE_LEVELS, 1.0)
    down, right = pixel // columns - source // columns, pixel % columns - source % columns
    return float(
        np.sqrt(down**2 + right**2) * (_SLOPE_ALIKE + unlike * (_SLOPE_UNLIKE - _SLOPE_ALIKE))
    )
