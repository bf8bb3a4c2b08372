"""Fits `holder @ board_mount = camera_mount @ board` to pairs of poses, some of which are wrong.

With a fixed camera the holders are flange poses, the camera's mount is its pose in the base and the
board's is its pose on the flange. With the camera on the flange, the holders are their inverses.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import f as fisher

from grasp_core.arrays import Bools, Floats

HALF_TURN = np.diag([-1.0, -1, 1, 1])
_GUESSES, _GUESS_PAIRS, _JUDGED_PAIRS = 80, 3, 100
# A board's pose is measured less well along the line of sight, and in tilt, so a residual's six
# values fall into four groups with a spread each: across, along, tilt and roll.
_GROUPS = np.array([0, 0, 1, 2, 2, 3])
_LEAST_SPREAD = np.repeat([1e-5, 2e-5], 3)  # m and rad
_FALSE_ALARMS = 1e-4  # the share of good pairs that are dropped
# The unknowns: a move and a turn of each mount, where a half turn takes the board's origin, and
# the scale of the board's distances.
CAMERA, _BOARD, _ORIGIN, SCALE, _UNKNOWNS = slice(0, 6), slice(6, 12), slice(12, 14), 14, 15


@dataclass
class Fit:
    """The solution for a set of pose pairs, and how well it explains each.

    Arrays of pairs are (n, …). Residuals and the camera's errors are a move and a turn.
    """

    holders: Floats
    boards: Floats
    camera_mount: Floats
    board_mount: Floats
    turned: Bools  # the board was detected half a turn round
    kept: Bools
    spread: Floats  # (6,), of a residual's values
    origin_m: Floats  # (2,)
    scale: float = 1.0
    fits_scale: bool = False

    def residuals(self) -> tuple[Floats, Floats]:
        """Measured less expected boards in the camera's frame, (n, 6), and their slopes."""
        half_turn = HALF_TURN.copy()
        half_turn[:2, 3] = self.origin_m
        carried = np.linalg.inv(self.camera_mount) @ self.holders
        upright = carried @ self.board_mount
        expected = np.where(self.turned[:, None, None], upright @ half_turn, upright)
        place, measured = expected[:, :3, 3], self.boards[:, :3, 3]
        turns = Rotation.from_matrix(
            self.boards[:, :3, :3] @ expected[:, :3, :3].transpose(0, 2, 1)
        )
        residuals = np.hstack([measured / self.scale - place, turns.as_rotvec()])

        # Each mount moves and turns in its own frame; slopes are those of the expected pose.
        slopes, axes = np.zeros((len(place), 6, _UNKNOWNS)), upright[:, :3, :3]
        slopes[:, :, CAMERA] = -np.eye(6)
        slopes[:, :3, 3:6] = _skew(place)
        slopes[:, :3, 6:9] = slopes[:, 3:, 9:12] = axes
        slopes[:, :3, 9:12] = -_skew(place - upright[:, :3, 3]) @ axes
        slopes[:, :3, _ORIGIN] = axes[:, :, :2] * self.turned[:, None, None]
        slopes[:, :3, SCALE] = place * self.fits_scale
        return residuals, slopes

    def refine(self, rounds: int = 8, robust: bool = False) -> None:
        """Gauss-Newton on the kept pairs, learning the spreads as it goes."""
        for _ in range(rounds):
            residuals, slopes = self.residuals()
            weights = self.kept[:, None] / self.spread**2
            if robust:
                sizes = [np.median(np.abs(residuals[:, each])) for each in (np.s_[:3], np.s_[3:])]
                self.spread = np.maximum(2 * np.repeat(sizes, 3), _LEAST_SPREAD)
                squared = (residuals / self.spread) ** 2
                weights = 1 / (1 + squared.sum(axis=1, keepdims=True) / 6) / self.spread**2
            covariance = _covariance(slopes, weights)
            step = covariance @ np.einsum("nik,ni->k", slopes, weights * residuals)
            self.camera_mount = self.camera_mount @ _pose(step[CAMERA])
            self.board_mount = self.board_mount @ _pose(step[_BOARD])
            self.origin_m, self.scale = (
                self.origin_m + step[_ORIGIN],
                self.scale * np.exp(step[SCALE]),
            )
            if not robust:
                free = 1 - weights * np.einsum("nik,nik->ni", slopes @ covariance, slopes)
                self.spread = _spread((residuals - slopes @ step)[self.kept], free[self.kept])

    def covariance(self) -> Floats:
        """Of the unknowns."""
        return _covariance(self.residuals()[1], self.kept[:, None] / self.spread**2)

    def held_out(self) -> tuple[Floats, Floats, Floats]:
        """For each pair: its residual from a fit without it, (n, 6); that residual's squared size
        in standard deviations; and how the unknowns change with it, (n, unknowns)."""
        residuals, slopes = self.residuals()
        residuals, slopes = residuals / self.spread, slopes / self.spread[:, None]
        gains = self.covariance() @ slopes.transpose(0, 2, 1)
        variances = np.eye(6) + np.where(self.kept, -1.0, 1.0)[:, None, None] * (slopes @ gains)
        # What one pair alone decides, such as the origin of the only turned board, has no residual.
        weighed = (np.linalg.pinv(variances, 1e-5, hermitian=True) @ residuals[..., None])[..., 0]
        apart = np.where(self.kept[:, None], weighed, residuals)
        return (
            apart * self.spread,
            (weighed * residuals).sum(axis=1),
            (gains @ weighed[..., None])[..., 0],
        )

    @property
    def freedom(self) -> int:
        """How many more values there are than unknowns."""
        return max(6 * int(self.kept.sum()) - 12, 1)


def fit_pairs(holders: Floats, boards: Floats) -> Fit:
    """The scale is free, so that a wrong one does not pass for outliers."""
    fit = _guess(holders, boards)
    fit.refine(20, robust=True)
    fit.fits_scale = True
    fit.refine(10, robust=True)
    sizes = ((fit.residuals()[0] / fit.spread) ** 2).sum(axis=1)
    fit.kept = sizes <= max(36.0, np.sort(sizes)[min(len(sizes) // 2 + 1, len(sizes) - 1)])
    for _ in range(10):
        fit.refine()
        kept = fit.held_out()[1] < 6 * fisher.isf(_FALSE_ALARMS, 6, fit.freedom / 2)
        if (kept == fit.kept).all() or kept.sum() <= len(kept) / 2:
            break
        fit.kept = kept
    return fit


def _guess(holders: Floats, boards: Floats) -> Fit:
    """Of OpenCV's answers to many small samples, the one whose rotations suit most pairs."""
    rng, best, guess = np.random.default_rng(0), np.inf, (np.eye(4), np.eye(4))
    judged = rng.permutation(len(boards))[:_JUDGED_PAIRS]
    for _ in range(_GUESSES):
        sample = rng.choice(len(boards), _GUESS_PAIRS, replace=False)
        if (mounts := _closed_form(holders[sample], boards[sample])) is None:
            continue
        angles = _angles(holders[judged], boards[judged], *mounts).min(axis=0)
        if (score := np.sort(angles)[min(len(angles) // 2 + 1, len(angles) - 1)]) < best:
            best, guess = score, mounts
    camera_mount, board_mount = guess
    straight, round_about = _angles(holders, boards, *guess)
    turned = round_about < straight
    if turned.mean() > 0.5:
        board_mount, turned = board_mount @ HALF_TURN, ~turned
    kept = np.ones(len(boards), bool)
    return Fit(holders, boards, camera_mount, board_mount, turned, kept, np.ones(6), np.zeros(2))


def _closed_form(holders: Floats, boards: Floats) -> tuple[Floats, Floats] | None:
    """Shah's method, which unlike Tsai's has no trouble with a camera that is half a turn round."""
    parts = [
        list(each[:, :3, part]) for each in (holders, boards) for part in (np.s_[:3], np.s_[3:])
    ]
    try:
        found = cv2.calibrateRobotWorldHandEye(*parts)  # type: ignore[call-overload]
    except cv2.error:
        return None
    board, camera = (np.vstack([np.hstack(found[i : i + 2]), (0, 0, 0, 1)]) for i in (0, 2))
    proper = all(np.isfinite(each).all() and np.linalg.det(each) > 0.5 for each in (camera, board))
    return (camera, board) if proper else None


def _angles(holders: Floats, boards: Floats, camera_mount: Floats, board_mount: Floats) -> Floats:
    """Each pair's error (rad) with the board as it is, and half a turn round, (2, n)."""
    products = ((holders @ board_mount) * (camera_mount @ boards))[:, :3, :3].sum(axis=1)
    traces = np.array([products.sum(axis=1), products @ np.diag(HALF_TURN)[:3]])
    return np.asarray(np.arccos(((traces - 1) / 2).clip(-1, 1)))


def _covariance(slopes: Floats, weights: Floats) -> Floats:
    """A weak prior, of a metre or a radian, keeps what the pairs do not decide in place."""
    rows = (slopes * np.sqrt(weights)[..., None]).reshape(-1, _UNKNOWNS)
    return np.asarray(np.linalg.inv(rows.T @ rows + np.eye(_UNKNOWNS)))


def _spread(residuals: Floats, free: Floats) -> Floats:
    """Each group's, drawn toward that of all three moves or turns where pairs are few."""
    squares, counts = (residuals**2).sum(axis=0), free.sum(axis=0).clip(1e-3)
    pooled = np.repeat(squares.reshape(2, 3).sum(axis=1) / counts.reshape(2, 3).sum(axis=1), 3)
    own_squares, own_counts = (np.bincount(_GROUPS, each)[_GROUPS] for each in (squares, counts))
    return np.asarray(
        np.maximum(np.sqrt((own_squares + 3 * pooled) / (own_counts + 3)), _LEAST_SPREAD)
    )


def _pose(change: Floats) -> Floats:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(change[3:]).as_matrix(), change[:3]
    return pose


def _skew(vectors: Floats) -> Floats:
    """The matrices, (n, 3, 3), that take a cross product with each vector."""
    return np.asarray(np.cross(np.eye(3), vectors[:, None]))
