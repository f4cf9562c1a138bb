"""The labels that are paths, not single numbers. All are in metres in the vehicle's frame: x forward, y left, z up."""

import math
from typing import NamedTuple

import numpy as np

# The level camera that the frames of path brains are drawn or redrawn as: comma2k19's, at half its size.
FRAME_SIZE, FOCAL_LENGTH = (582, 437), 455.0
FIELD_OF_VIEW_RAD = 2 * math.atan(FRAME_SIZE[0] / 2 / FOCAL_LENGTH)

PLAN_SECONDS = 10 * (np.arange(33) / 32) ** 2  # openpilot's.
LANE_METRES = 192 * (np.arange(2, 18) / 32) ** 2  # openpilot's, from the bumper to 54 m.
HOLISTIC_METRES = np.array([5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80, 95, 110, 125, 145, 165.0])  # Zenseact's.
TOO_SHORT = f"under {HOLISTIC_METRES[-1]:g} m of track ahead"
GPS_EPOCH_S = 315_964_800  # In Unix time.


class Layout(NamedTuple):
    """A network gives `usual + speed * per_speed + spread * x`, so that it only learns numbers x of about 1."""

    usual: np.ndarray
    per_speed: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # Of each value's error, with a mean of 1.


def _layout(usual: np.ndarray, per_speed: np.ndarray, spread: np.ndarray, evenly: bool = False) -> Layout:
    # Errors grow with distance, but the near points are the ones that a follower steers by.
    weights = np.ones_like(spread) if evenly else spread**-0.5
    return Layout(*(np.float32(part) for part in (usual, per_speed, spread, weights / weights.mean())))  # type: ignore[arg-type]


_T, _ALONG = PLAN_SECONDS[:, None], HOLISTIC_METRES[:, None]
_LANE_SPREAD = np.tile(0.5 + LANE_METRES**2 / 500, (2, 1))
LAYOUTS = {
    # x and y at each of `PLAN_SECONDS`.
    "path": _layout(_T * [0, 0], _T * [1, 0], 0.05 + 0.3 * _T + _T**2 * [0.15, 0.4]),
    # y of the lane's left and right lines at each of `LANE_METRES` along it.
    "lanes": _layout(np.full_like(_LANE_SPREAD, 1.8) * [[1], [-1]], 0 * _LANE_SPREAD, _LANE_SPREAD),
    # x, y and z at each of `HOLISTIC_METRES` along the path.
    "holistic_path": _layout(
        _ALONG * [1, 0, 0], _ALONG * [0, 0, 0], _ALONG * [0.01, 0.04, 0.02] + _ALONG**2 * [4e-4, 1e-3, 0], evenly=True
    ),
}
