"""Turns a path brain's samples, as if the vehicle had faced a little to one side.

Ordinary driving never shows that, and a heading from GPS is too smooth to record it. A brain that has not seen it
cannot tell a wrong heading from a bend, and weaves off the road.
"""

import cv2
import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.paths import FOCAL_LENGTH, FRAME_SIZE, LANE_METRES, LAYOUTS
from lapwise.datasets.gps import Mounting
from lapwise.datasets.road_video import camera_matrix


def turn_frames(frames: np.ndarray, view: View, left_rad: float) -> None:
    """In place. They are the level camera's, in that view."""
    (top, bottom), (width, height) = view.rows_of(FRAME_SIZE[1]), view.size
    across, down = width / FRAME_SIZE[0], height / (bottom - top)
    to_view = np.array([[across, 0, (across - 1) / 2], [0, down, (0.5 - top) * down - 0.5], [0, 0, 1]])
    lens = to_view @ camera_matrix(FOCAL_LENGTH, *FRAME_SIZE)
    warp = lens @ Mounting(0, left_rad).rotation.T @ np.linalg.inv(lens)
    for frame in frames:
        frame[:] = cv2.warpPerspective(frame, warp, view.size, borderMode=cv2.BORDER_REPLICATE)


def turn_labels(labels: np.ndarray, names: list[str], left_rad: float) -> None:
    """In place. Each row holds those paths, one after another."""
    start = 0
    for name in names:
        usual = LAYOUTS[name].usual
        values = labels[:, start : start + usual.size].reshape(-1, *usual.shape).copy()
        if name == "lanes":
            values -= left_rad * LANE_METRES
        else:
            values[..., :2] = values[..., :2] @ Mounting(0, left_rad).rotation[:2, :2]
        labels[:, start : start + usual.size], start = values.reshape(len(labels), -1), start + usual.size
