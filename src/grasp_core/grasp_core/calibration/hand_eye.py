"""Hand-eye calibration that answers only when the pairs support the answer."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import f as fisher

from grasp_core.arrays import Bools, Floats
from grasp_core.calibration.fitting import CAMERA, SCALE, Fit, fit_pairs
from grasp_core.errors import GraspError

LEAST_PAIRS = 6
_LEAST_TURN_DEG = 2.0  # RMS
_DISTANCES_M = (0.02, 12.0)  # of a flange from the base, and of a board from the camera
_MOST_RESIDUAL = (0.015, np.radians(2.5))  # RMS
_MOST_UNCERTAINTY = (0.02, np.radians(1.5))
_MOST_DROPPED = 0.35
_MOST_RESCALING = 0.02
_MOST_OFF_AXIS_DEG = 60.0  # the edge of a wide lens's view
_X, _Z = 0, 2


@dataclass(frozen=True)
class Calibration:
    """Pairs of figures are a distance (m) and an angle (rad)."""

    camera_pose: Floats  # in the base frame; for a camera on the flange, in the flange's
    board_pose: Floats  # in the other of those two frames
    residuals: Floats  # (n, 2)
    kept: Bools
    turned: Bools
    held_out: Floats  # (2,), the RMS residual of each kept pair from a fit without it
    uncertainty: Floats  # (2,), the radius that holds the camera's true pose at 95%
    scale: float  # by which the board's distances were too long; 1 unless that is certain
    scale_checked: bool

    @property
    def rms(self) -> Floats:
        return _rms(self.residuals[self.kept])


def calibrate(flanges: Floats, boards: Floats, eye_in_hand: bool = False) -> Calibration:
    """From flanges in the base frame and boards in the camera's, each (n, 4, 4)."""
    _require_usable(flanges, boards)
    holders = np.linalg.inv(flanges) if eye_in_hand else flanges
    fit = fit_pairs(holders, boards)
    _require_right_way_round(fit, fit_pairs(np.linalg.inv(holders), boards), eye_in_hand)
    _require_agreement(fit)
    _require_turns(flanges[fit.kept], "without the outliers, the robot poses")
    scale_checked = _settle_scale(fit)

    unseen, _, changes = fit.held_out()
    # The jackknife shows an answer that hangs on one pair, which the covariance does not.
    errors = changes[fit.kept, CAMERA]
    uncertainty = np.maximum(
        _radii(fit.covariance()[CAMERA, CAMERA], fit.freedom),
        0.75 * _radii(errors.T @ errors, fit.freedom),
    )
    if (uncertainty > _MOST_UNCERTAINTY).any():
        raise GraspError(
            f"these poses fix the camera only to within {describe(uncertainty)}; take more, "
            "turned further about two axes and spread over the camera's view"
        )
    return Calibration(
        camera_pose=fit.camera_mount,
        board_pose=fit.board_mount,
        residuals=_sizes(fit.residuals()[0]),
        kept=fit.kept,
        turned=fit.turned & fit.kept,
        held_out=_rms(_sizes(unseen[fit.kept])),
        uncertainty=uncertainty,
        scale=float(fit.scale),
        scale_checked=scale_checked,
    )


def apart(one: Floats, other: Floats) -> Floats:
    """The distance (m) and the angle (rad) between two poses."""
    turn = Rotation.from_matrix(one[:3, :3].T @ other[:3, :3])
    return np.array([np.linalg.norm(one[:3, 3] - other[:3, 3]), turn.magnitude()])


def describe(size: Floats) -> str:
    """A distance (m) and an angle (rad), in words."""
    return f"{1000 * size[0]:.2f} mm and {np.degrees(size[1]):.3f}°"


def _require_usable(flanges: Floats, boards: Floats) -> None:
    if len(flanges) != len(boards):
        raise GraspError(
            f"unequal counts: {len(flanges)} robot poses and {len(boards)} board poses; "
            "each row of one must belong to the same row of the other"
        )
    if len(flanges) < LEAST_PAIRS:
        raise GraspError(
            f"too few poses: {len(flanges)} pairs cannot be checked against each other; "
            f"take at least {LEAST_PAIRS}, and 20 for a good result"
        )
    for name, poses in (("robot", flanges), ("board", boards)):
        distance_m = np.median(np.linalg.norm(poses[:, :3, 3], axis=1))
        if not _DISTANCES_M[0] < distance_m < _DISTANCES_M[1]:
            units = ("metres", "millimetres")[:: 1 if distance_m < 1 else -1]
            raise GraspError(
                f"the {name} poses lie {distance_m:.3g} m from their origin: their unit looks like "
                f"{units[0]}, and they were read as {units[1]}"
            )
    _require_turns(flanges, "the robot poses")
    _require_in_view(flanges, boards)


def _require_in_view(flanges: Floats, boards: Floats) -> None:
    """A turn of the camera's frame fits as well as the truth, so only this check can show one."""
    robot_off, board_off = (_off_axis_deg(poses, _Z) for poses in (flanges, boards))
    along_x = _off_axis_deg(boards, _X) < min(board_off, _MOST_OFF_AXIS_DEG)
    link = (
        "in camera_link (x forward, z up), not in the optical frame (z forward, y down), which "
        "would turn the result by 120°. Look them up in the camera's _optical_frame"
    )
    if robot_off < 35 and board_off > 45:
        raise GraspError(
            "the board poses lie outside any camera's view and the robot poses inside it; "
            "are the two files swapped, or the poses inverted?"
            + (f" If not, the board poses are {link}" if along_x else "")
        )
    if along_x:
        raise GraspError(
            f"the board poses lie along the camera's x axis, so they look to be {link}; "
            "if they are in it already, they are inverted"
        )
    if board_off > _MOST_OFF_AXIS_DEG:
        raise GraspError(
            "the board poses lie behind or beside the camera, so they look inverted; "
            "give the board in the camera's optical frame, with z forward"
        )


def _require_turns(poses: Floats, name: str) -> None:
    """A direction that all poses leave alone is the only axis that they turn about."""
    steadiness = np.linalg.svd(poses[:, :3, :3].mean(axis=0), compute_uv=False)
    least, _, most = np.degrees(np.arccos(steadiness.clip(-1, 1)))
    if most < _LEAST_TURN_DEG:
        flaw = "only translate, with hardly any rotation"
    elif least < _LEAST_TURN_DEG:
        flaw = "only rotate about one axis"
    else:
        return
    raise GraspError(f"{name} {flaw}; turn the flange by 15° or more about two different axes")


def _require_right_way_round(fit: Fit, inverted: Fit, eye_in_hand: bool) -> None:
    setups = ("a fixed camera", "a camera on the flange")
    if _misfit(inverted) < _misfit(fit) / 4 and _agrees(inverted):
        option = "leave out" if eye_in_hand else "add"
        raise GraspError(
            f"the pairs fit only with one file's poses inverted. Give the flange in the base frame "
            f"and the board in the camera's; or, for {setups[not eye_in_hand]}, {option} "
            "--eye-in-hand"
        )
    # Inverting both files fits as well as inverting neither, with the two mounts exchanged.
    carried, standing = (fit.board_mount, fit.camera_mount)[:: -1 if eye_in_hand else 1]
    carried_m, standing_m = (np.linalg.norm(pose[:3, 3]) for pose in (carried, standing))
    if _agrees(fit) and carried_m > max(standing_m, 0.3):
        raise GraspError(
            f"the pairs put the {'camera' if eye_in_hand else 'board'} {carried_m:.2f} m from the "
            "flange, so both files look inverted; give the flange in the base frame and the board "
            "in the camera's"
        )


def _require_agreement(fit: Fit) -> None:
    if not _agrees(fit):
        kept = _rms(_sizes(fit.residuals()[0][fit.kept]))
        raise GraspError(
            f"the pairs do not agree: the best {fit.kept.sum()} of {len(fit.kept)} differ by "
            f"{describe(kept)}. Check that the rows are in the same order, the order of the angles "
            "or of qx qy qz qw, that no pose is inverted, and that the board is fixed rigidly"
        )


def _settle_scale(fit: Fit) -> bool:
    """Keep a small, certain scale and refuse a large one. Says whether one would have shown."""
    error, deviation = abs(fit.scale - 1), np.sqrt(fit.covariance()[SCALE, SCALE])
    if error**2 < fisher.isf(5e-4, 1, fit.freedom / 2) * deviation**2:
        fit.scale, fit.fits_scale = 1.0, False
        fit.refine()
    elif error > _MOST_RESCALING:
        raise GraspError(
            f"the board's distances are {fit.scale:.3f} times the robot's, so its square size is "
            f"wrong: the true squares are {1 / fit.scale:.3f} of the size used. Measure them"
        )
    return bool(deviation < _MOST_RESCALING / 4)


def _agrees(fit: Fit) -> bool:
    small = (_rms(_sizes(fit.residuals()[0][fit.kept])) < _MOST_RESIDUAL).all()
    return bool(small and (~fit.kept).mean() <= _MOST_DROPPED and fit.kept.sum() >= LEAST_PAIRS - 1)


def _misfit(fit: Fit) -> float:
    return float(np.median(_sizes(fit.residuals()[0]), axis=0).clip(1e-6).prod())


def _off_axis_deg(poses: Floats, axis: int) -> float:
    """The median angle between the poses' positions and one axis of their frame."""
    places = poses[:, :3, 3]
    across = np.linalg.norm(np.delete(places, axis, axis=1), axis=1)
    return float(np.degrees(np.median(np.arctan2(across, places[:, axis]))))


def _sizes(changes: Floats) -> Floats:
    return np.asarray(np.linalg.norm(changes.reshape(-1, 2, 3), axis=2))


def _rms(sizes: Floats) -> Floats:
    return np.asarray(np.sqrt((sizes**2).mean(axis=0)))


def _radii(covariance: Floats, freedom: int) -> Floats:
    """At 95% for the move and for the turn; a little more than that unless one axis dominates."""
    variances = np.diag(covariance).reshape(2, 3).sum(axis=1)
    return np.asarray(np.sqrt(variances * fisher.isf(0.05, 1, freedom / 2)))
