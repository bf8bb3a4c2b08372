"""What counts as lifted, and how sure a count of lifts is.

An object is lifted once the gripper has held it `LIFT_HEIGHT_M` above where it lay for
`LIFT_HOLD_S`, with no halt. From a tray the fingertips must also be at `CARRY_HEIGHT_M`. An episode
succeeds only if it ends with that object still in the grip.

`Worlds.lifted` applies this to a simulated world. `sim_twin` sees no object, so it
goes by the arm's height and a second grip; a trial counts a lift where it and the scorer agree.
"""

from math import sqrt

LIFT_HEIGHT_M = 0.05
LIFT_HOLD_S = 1.0
#: From a tray: the fingertips' height over its floor at which the longest object is clear.
CARRY_HEIGHT_M = 0.16
#: How far the cube's size may differ from the cell file's, and how far training varies it.
SIZE_SHARE = 0.05


def wilson_interval(successes: int, episodes: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a success rate."""
    z = 1.959964
    centre = successes + z * z / 2
    half = z * sqrt(successes * (episodes - successes) / max(episodes, 1) + z * z / 4)
    return max((centre - half) / (episodes + z * z), 0.0), min(
        (centre + half) / (episodes + z * z), 1.0
    )


def describe_lifts(lifted: int, episodes: int) -> str:
    low, high = wilson_interval(lifted, episodes)
    return f"{lifted} of {episodes} lifted (95% interval {low:.1%} to {high:.1%})"
