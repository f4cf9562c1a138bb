"""A camera's mounting angle from its video alone: the direction in which it moves, as its frames show it."""

import cv2
import numpy as np

from lapwise.core.paths import FOCAL_LENGTH
from lapwise.core.tracks import Track
from lapwise.datasets.gps import CALIBRATION_SPEED, Mounting
from lapwise.datasets.road_video import TO_OPTICAL_AXES, VideoImages, camera_matrix

PAIRS, PAIR_S = 60, 0.12  # Far enough apart that things move by many pixels.
LEAST_PAIRS, LEAST_POINTS = 10, 15
LEAST_ROUNDNESS = 0.15
RETURN_PX, TOLERANCE_PX = 0.3, 0.5
GREATEST_DOUBT_RAD = 0.007


def mounting_from_flow(images: VideoImages, track: Track) -> Mounting | None:
    """None unless the frames agree on it, since a wrong angle would silently spoil them all."""
    turn_rates = track.turn_rates()
    fast = np.flatnonzero((track.speeds() > CALIBRATION_SPEED) & np.isfinite(turn_rates))
    straight = np.sort(fast[np.argsort(np.abs(turn_rates[fast]))[: len(fast) // 2]])
    found = []
    for row in straight[:: max(1, len(straight) // PAIRS)]:
        frames = (frame for _, frame in images.frames_from(images.numbers[row]))
        first = next(frames, None)
        second = next((frame for frame in frames if first and frame.time > first.time + PAIR_S), None)
        if not (first and second):
            continue
        direction = _direction_of_travel(images.scaled(first), images.scaled(second))
        if direction is not None:
            pitch, yaw = Mounting.of_travel(direction)
            chord = turn_rates[row] * (second.time - first.time) / 2  # In a bend it moved along one.
            found.append((pitch, yaw + chord))
    if len(found) < LEAST_PAIRS:
        return None
    middle = np.median(found, axis=0)
    doubt = 1.86 * np.median(np.abs(found - middle), axis=0) / np.sqrt(len(found))  # The median's standard error.
    return Mounting(*middle.tolist()) if doubt.max() < GREATEST_DOUBT_RAD else None


def _direction_of_travel(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """In the camera's axes. The essential matrix parts it from the cab's own turning and pitching."""
    before, after = (cv2.GaussianBlur(cv2.cvtColor(one, cv2.COLOR_RGB2GRAY), (0, 0), 1) for one in (first, second))
    # A point on an edge, such as a lane line, slides along it unseen, so only those with contrast both ways will do.
    contrasts = cv2.cornerEigenValsAndVecs(before, 11, 3)[..., :2]
    is_corner = cv2.min(*cv2.split(contrasts)) > LEAST_ROUNDNESS * cv2.max(*cv2.split(contrasts))
    corners = cv2.goodFeaturesToTrack(before, 300, 0.01, 5, mask=is_corner.astype(np.uint8), blockSize=11)
    if corners is None:
        return None
    moved, *_ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    back, *_ = cv2.calcOpticalFlowPyrLK(after, before, moved, corners.copy(), winSize=(15, 15))
    returned = np.linalg.norm(back - corners, axis=-1).ravel() < RETURN_PX
    if returned.sum() < LEAST_POINTS:
        return None
    lens = camera_matrix(FOCAL_LENGTH, *before.shape[::-1]) @ TO_OPTICAL_AXES.T
    essential, _ = cv2.findEssentialMat(
        corners[returned], moved[returned], lens, cv2.USAC_ACCURATE, 0.999, TOLERANCE_PX
    )
    if essential is None:
        return None
    direction = TO_OPTICAL_AXES.T @ np.linalg.svd(essential[:3])[2][2]
    return np.asarray(direction * np.sign(direction[0]))
