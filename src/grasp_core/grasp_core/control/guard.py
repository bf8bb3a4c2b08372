"""The check that every joint target must pass, whoever made it."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.control.limits import Limits

#: A target is one period ahead of the joints that it was planned from, and those may be one old.
MAX_LEAD_PERIODS = 2.0
# In m or rad: how much deeper into a limit than the arm a target may be, and the most in all.
_SLACK, _MOST_SLACK = 0.001, 0.003


class Guard:
    """An arm that starts outside a limit may move toward it, but never gives back its progress."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._shallowest: Floats | float = np.inf

    def refusal(self, target: Floats, measured: Floats) -> str:
        """Why a target must not be sent to an arm at `measured`, or ""."""
        if not np.isfinite(target).all():
            return "not a finite number"
        lead = np.abs(target - measured)
        joint = int((lead / self._limits.step_rad).argmax())
        if lead[joint] > MAX_LEAD_PERIODS * self._limits.step_rad[joint]:
            return f"too far ahead of the arm ({np.degrees(lead[joint]):.3g}° on joint {joint + 1})"
        depths = self._limits.depths(measured)
        self._shallowest = np.minimum(self._shallowest, depths)
        allowed = np.minimum(depths + _SLACK, self._shallowest + _MOST_SLACK)
        return self._limits.broken_by(target, allowed)
