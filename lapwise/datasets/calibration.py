"""A camera's mounting angle from its video alone: driving straight, everything flows away from where one is going."""

import itertools

import cv2
import numpy as np

from lapwise.core.paths import FOCAL_LENGTH
from lapwise.core.tracks import Track
from lapwise.datasets.gps import CALIBRATION_SPEED, Mounting
from lapwise.datasets.road_video import VideoImages, camera_matrix

PAIRS = 80
LEAST_FLOW_PX, RETURN_PX, TOLERANCE_PX = 2.0, 0.3, 0.4
LEAST_ROUNDNESS = 0.15
GUESSES, LEAST_AGREEING = 400, 30
AGREEMENT_RAD = 0.02


def mounting_from_flow(images: VideoImages, track: Track) -> Mounting | None:
    """None if the video shows too little driving, or too little that can be followed."""
    turn_rates = track.turn_rates()
    fast = np.flatnonzero((track.speeds() > CALIBRATION_SPEED) & np.isfinite(turn_rates))
    straight = np.sort(fast[np.argsort(np.abs(turn_rates[fast]))[: len(fast) // 2]])
    flows = [np.empty((2, 0, 3))]
    for row in straight[:: max(1, len(straight) // PAIRS)]:
        pair = [frame for _, frame in itertools.islice(images.frames_from(images.numbers[row]), 2)]
        if len(pair) == 2:
            flows.append(_flow(*map(images.scaled, pair), turn=turn_rates[row] * (pair[1].time - pair[0].time)))
    # The drive's two halves must agree, since a wrong angle would silently spoil every frame.
    first, second = (_source_of(*half) for half in np.array_split(np.concatenate(flows, axis=1), 2, axis=1))
    if first is None or second is None or np.linalg.norm(first - second) > AGREEMENT_RAD:
        return None
    return Mounting.of_travel(first + second)


def _flow(first: np.ndarray, second: np.ndarray, turn: float) -> np.ndarray:
    """The rays to some points in both frames, less the vehicle's turn between them."""
    before, after = (cv2.GaussianBlur(cv2.cvtColor(one, cv2.COLOR_RGB2GRAY), (0, 0), 1) for one in (first, second))
    # A point on an edge, such as a lane line, slides along it unseen, so only those with contrast both ways will do.
    contrasts = cv2.cornerEigenValsAndVecs(before, 11, 3)[..., :2]
    is_corner = contrasts.min(axis=-1) > LEAST_ROUNDNESS * contrasts.max(axis=-1)
    corners = cv2.goodFeaturesToTrack(before, 200, 0.01, 6, mask=is_corner.astype(np.uint8), blockSize=11)
    if corners is None:
        return np.empty((2, 0, 3))
    moved, *_ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    back, *_ = cv2.calcOpticalFlowPyrLK(after, before, moved, corners.copy(), winSize=(15, 15))
    returned = np.linalg.norm(back - corners, axis=-1).ravel() < RETURN_PX
    to_rays = np.linalg.inv(camera_matrix(FOCAL_LENGTH, *before.shape[::-1])).T
    start, end = (np.insert(points.reshape(-1, 2)[returned], 2, 1, axis=1) @ to_rays for points in (corners, moved))
    end = end @ Mounting(0, turn).rotation.T
    rays = np.array([start, end / end[:, :1]])
    return rays[:, FOCAL_LENGTH * np.linalg.norm(rays[1] - rays[0], axis=1) > LEAST_FLOW_PX]


def _source_of(start: np.ndarray, end: np.ndarray) -> np.ndarray | None:
    """The direction that most points move straight away from. Those on other vehicles disagree, and are left out."""
    if len(start) < LEAST_AGREEING:
        return None
    normals = np.cross(start, end)  # The direction lies in the plane of each point's two rays.

    def misses(direction: np.ndarray) -> np.ndarray:
        away = start - direction
        across = FOCAL_LENGTH * np.abs(normals @ direction) / (np.linalg.norm(away, axis=1) + 1e-9)
        return np.where(((end - start) * away).sum(axis=1) > 0, across, np.inf)

    guesses = np.cross(*normals[np.random.default_rng(0).integers(len(normals), size=(2, GUESSES))])
    guesses = guesses[np.abs(guesses[:, 0]) > 3 * np.linalg.norm(guesses[:, 1:], axis=1)]
    best = max(guesses / guesses[:, :1], key=lambda guess: (misses(guess) < TOLERANCE_PX).sum(), default=None)
    for _ in range(10 if best is not None else 0):
        agreeing = misses(best) < TOLERANCE_PX
        if agreeing.sum() < LEAST_AGREEING:
            return None
        rows = normals[agreeing] / np.linalg.norm(start[agreeing] - best, axis=1, keepdims=True)
        best = np.array([1, *np.linalg.lstsq(rows[:, 1:], -rows[:, 0])[0]])
    return best
