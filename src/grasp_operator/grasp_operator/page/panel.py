"""What the panel shows, as the plain values that panel.js puts on the screen."""

import base64
from typing import Any

import cv2
import numpy as np

from grasp_core.arrays import Pixels
from grasp_interfaces.msg import Status

OLD_IMAGE_S = 1.0


def robot_state(status: Status, step_words: str) -> dict[str, Any]:
    """`kind` names the state's colour in panel.css."""
    if status.phase == "fault":
        kind, headline = "fault", "FAULT"
    elif status.phase in ("homing", "running"):
        kind, headline = "moving", status.phase.upper()
    elif not status.ready:
        kind, headline = "attention", "NOT READY"
    elif status.waiting_for_step:
        kind, headline = "attention", "WAITING FOR STEP"
    elif status.phase == "holding" and status.bin_outcome == "emptied":
        kind, headline = "success", "✓ EMPTY"
    elif status.phase == "holding" and status.outcome == "lifted" and status.holding:
        kind, headline = "success", "✓ LIFTED"
    elif status.phase == "holding":
        kind, headline = "still", "HOLDING STILL"
    else:
        kind, headline = "still", status.phase.upper()
    accepted = set(status.accepted)
    if not step_words:
        accepted.discard("step")  # nobody should approve a move that the page cannot show
    counts = f"episode {status.episode} · decision {status.decisions} · {status.rate_hz:.1f} Hz"
    if status.is_picker:
        counts = f"{status.picked} picked from this bin · grasp {status.episode}"
    return {
        "kind": kind,
        "headline": headline,
        "reason": status.reason,
        "counts": counts,
        "offered": ["empty_bin"] * status.is_picker,
        "accepted": sorted(accepted),
        "next_step": step_words,
    }


def silent_state(ever_heard: bool) -> dict[str, Any]:
    """The state while no status comes from sim_twin."""
    if ever_heard:
        return {"kind": "lost", "reason": "sim_twin has fallen silent."}
    return {"kind": "connecting", "headline": "CONNECTING", "reason": "Waiting for sim_twin."}


def image_state(pictures: list[Pixels], age_s: float) -> dict[str, Any]:
    """RGB pictures of one height, side by side, and how old they are."""
    _, jpeg = cv2.imencode(".jpg", np.hstack(pictures)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])
    old = age_s > OLD_IMAGE_S
    age = f"{age_s:.0f} s" if age_s < 120 else f"{age_s / 60:.0f} min"
    return {
        "url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}",
        "old": old,
        "caption": f"Old image: {age} ago" if old else "What the policy sees",
    }
