"""What the numbers of an action mean."""

from typing import Literal

import numpy as np
from pydantic import Field

from grasp_core.arrays import Bools, Floats
from grasp_core.files.settings import Settings

_AXES = {3: [0, 1, 2], 4: [0, 1, 2, 5], 6: [0, 1, 2, 3, 4, 5]}


class ActionLayout(Settings):
    """An action is `axes` changes of the grip point's pose, then the gripper, each in [-1, 1].

    Three axes are x, y, z; four add yaw; six add a rotation vector. All are in the base frame.
    A positive last value closes the gripper, by one of `grip_steps` equal steps. With `response`
    `osc` the arm moves only as far toward the goal as the published controller would. With
    `terminate` there is one more value before the last, and a positive one ends the episode.
    """

    axes: Literal[3, 4, 6] = 4
    move_m: float = Field(0.015, gt=0, le=0.5)
    turn_rad: float = Field(0.06, gt=0, le=1.6)
    step_mode: Literal["stream", "settle"] = "stream"
    response: Literal["direct", "osc"] = "direct"
    grip_steps: int = Field(1, ge=1, le=8)
    terminate: bool = False

    @property
    def size(self) -> int:
        return self.axes + self.terminate + 1

    def decode(self, actions: Floats) -> tuple[Floats, Bools]:
        """Pose changes (n, 6), in m and rad, and close flags (n,), from actions (n, size)."""
        if actions.ndim != 2 or actions.shape[1] != self.size:
            raise ValueError(f"actions must have shape (n, {self.size}), not {actions.shape}")
        if not np.isfinite(actions).all():
            raise ValueError("an action is not a finite number")
        changes = np.zeros((len(actions), 6))
        changes[:, _AXES[self.axes]] = actions[:, : self.axes].clip(-1, 1)
        return changes * self._scale, actions[:, -1] > 0

    def ends(self, actions: Floats) -> Bools:
        return np.asarray((actions[:, -2] > 0) & self.terminate)

    def encode(self, changes: Floats, close: Bools, end: Bools | bool = False) -> Floats:
        """The actions nearest to pose changes (n, 6); a long move keeps its direction."""
        shares = changes / self._scale
        shares[:, :3] /= np.maximum(np.abs(shares[:, :3]).max(axis=1, keepdims=True), 1.0)
        flags = np.column_stack(np.broadcast_arrays(end, close))[:, 1 - self.terminate :]
        actions = np.column_stack([shares[:, _AXES[self.axes]].clip(-1, 1), flags * 2.0 - 1])
        return actions.astype(np.float32)

    @property
    def _scale(self) -> Floats:
        return np.array([self.move_m] * 3 + [self.turn_rad] * 3)


#: One decision can cross a tray.
BIN_ACTION = ActionLayout(move_m=0.25, turn_rad=1.6, step_mode="settle")
