"""Tracks from what a vehicle recorded: noisy fixes, or poses of a camera whose mounting angle is unknown."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pymap3d

from lapwise.core.tracks import LONGEST_GAP_S, Track

CUT_OFF_HZ = 0.3  # A vehicle's course changes more slowly than this, and the noise of its fixes faster.
LEAST_FIXES = 5
STRAY_M = 5.0
STANDSTILL = 0.7  # m/s. Any slower, and the direction between fixes is noise.
CALIBRATION_SPEED = 4.0
CAMERA_AXES = np.diag([1.0, -1.0, -1.0])  # Between forward, right, down and forward, left, up.


class Fixes(NamedTuple):
    times: np.ndarray  # Seconds, rising.
    latitudes: np.ndarray
    longitudes: np.ndarray


class Mounting(NamedTuple):
    """How far a camera points below, and to the left of, the direction of travel, in radians."""

    pitch: float
    yaw: float

    @classmethod
    def of_travel(cls, direction: np.ndarray) -> "Mounting":
        """From that direction in the camera's axes: forward, left, up."""
        forward, left, up = direction
        return cls(math.atan2(up, forward), -math.atan2(left, math.hypot(forward, up)))

    @property
    def rotation(self) -> np.ndarray:
        """It takes the camera's axes to the vehicle's."""
        (cos_p, cos_y), (sin_p, sin_y) = np.cos(self), np.sin(self)
        turn = np.array([[cos_y, -sin_y, 0], [sin_y, cos_y, 0], [0, 0, 1]])
        return np.asarray(turn @ [[cos_p, 0, sin_p], [0, 1, 0], [-sin_p, 0, cos_p]])


def track_from_fixes(fixes: Fixes, times: np.ndarray) -> Track:
    """The track at a camera's times, which are usually many more. The vehicle is taken to face where it goes."""
    xy, yaw = np.full((len(times), 2), np.nan), np.full(len(times), np.nan)
    edges = [0, *np.flatnonzero(np.diff(fixes.times) > LONGEST_GAP_S) + 1, len(fixes.times)]
    for start, stop in itertools.pairwise(edges):
        known, latitudes, longitudes = (column[start:stop] for column in fixes)
        rows = slice(np.searchsorted(times, known[0] - 1e-6), np.searchsorted(times, known[-1] + 1e-6))
        if len(known) >= LEAST_FIXES and rows.stop - rows.start > 1:
            middle = np.argsort(latitudes)[len(known) // 2]
            east, north, _ = pymap3d.geodetic2enu(latitudes, longitudes, 0, latitudes[middle], longitudes[middle], 0)
            xy[rows], yaw[rows] = _smoothed(known - known[0], np.column_stack([east, north]), times[rows] - known[0])
    xy[np.flatnonzero(np.diff(np.searchsorted(fixes.times[edges[1:-1]], times + 1e-6)))] = np.nan  # Origins differ.
    return Track.on_level_ground(times, xy, yaw)


def _smoothed(known: np.ndarray, points: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.interpolate import make_smoothing_spline  # Only these datasets should wait for it.

    stiffness, weights = len(known) / known[-1] / (math.tau * CUT_OFF_HZ) ** 4, np.ones(len(known))
    for _ in range(8):  # Fixes that leap away, as beside tall buildings, lose their say.
        splines = [make_smoothing_spline(known, axis, weights, stiffness) for axis in points.T]
        misses = np.hypot(*(spline(known) - axis for spline, axis in zip(splines, points.T, strict=True)))
        misses[weights < 1] = 0
        if misses.max() < STRAY_M:
            break
        weights[(misses > STRAY_M) & (misses >= np.maximum(np.roll(misses, 1), np.roll(misses, -1)))] = 1e-9
    xy, velocity = (np.column_stack([spline(times, order) for spline in splines]) for order in (0, 1))
    moving = np.hypot(*velocity.T) > STANDSTILL
    held = xy[0] + np.cumsum(np.diff(xy, axis=0, prepend=xy[:1]) * moving[:, None], axis=0)
    courses = np.unwrap(np.arctan2(velocity[moving, 1], velocity[moving, 0]))
    return held, np.interp(times, times[moving], courses) if moving.any() else np.zeros(len(times))


def camera_track(times: np.ndarray, positions: np.ndarray, quaternions: np.ndarray) -> Track:
    """From ECEF poses of a camera. Quaternions are w, x, y, z, and take its axes (forward, right, down) to ECEF."""
    from scipy.spatial.transform import Rotation

    return Track(times, positions, Rotation.from_quat(quaternions[:, [1, 2, 3, 0]]).as_matrix() @ CAMERA_AXES)


def calibrated(track: Track) -> tuple[Track, Mounting]:
    """The vehicle's track from its camera's. On the whole, a vehicle travels straight ahead."""
    velocities = np.gradient(track.positions, track.times, axis=0)
    travel = (velocities[:, None] @ track.rotations)[track.speeds() > CALIBRATION_SPEED, 0]
    directions = travel / np.linalg.norm(travel, axis=1, keepdims=True)
    mounting = Mounting.of_travel(np.median(directions, axis=0)) if len(travel) else Mounting(0, 0)
    return Track(track.times, track.positions, track.rotations @ mounting.rotation.T), mounting
