"""A segment of comma.ai's comma2k19: a minute of video, with the camera's poses and the raw fixes."""

from pathlib import Path

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.paths import FIELD_OF_VIEW_RAD, GPS_EPOCH_S
from lapwise.core.tracks import Track
from lapwise.datasets.gps import Fixes, calibrated, camera_track, track_from_fixes
from lapwise.datasets.recording import Recording
from lapwise.datasets.road_video import VideoImages, labelled_recording

NAMES = ("frame_times",)
WEEK_S, LEAP_SECONDS = 604_800, 18


def read(log: Path) -> Recording:
    segment = log.absolute().parent.parent
    track, mounting = calibrated(track_of_poses(segment))
    images = VideoImages(segment / "video.hevc", np.arange(len(track.times)), None, FIELD_OF_VIEW_RAD, mounting)
    return labelled_recording(log, "comma2k19", images, track)


def track_of_poses(segment: Path) -> Track:
    """The camera's, before its mounting angle is taken out."""
    times = _array(segment / "global_pose" / "frame_times", ())
    positions = _array(segment / "global_pose" / "frame_positions", (3,))
    quaternions = _array(segment / "global_pose" / "frame_orientations", (4,))
    if not (
        2 < len(times) == len(positions) == len(quaternions)
        and (np.diff(times) > 0).all()
        and quaternions.any(axis=1).all()
    ):
        raise LapwiseError(f"The poses in {segment} do not match their times, or those do not rise.")
    return camera_track(times, positions, quaternions)


def track_of_fixes(segment: Path) -> Track:
    """From the u-blox receiver alone, which is all that most vehicles have."""
    latitudes, longitudes, _, unix_ms, *_ = _array(segment / "processed_log/GNSS/live_gnss_ublox/value", (6,)).T
    weeks, seconds = _array(segment / "global_pose" / "frame_gps_times", (2,)).T
    fixes = Fixes(unix_ms / 1000, latitudes, longitudes)
    return track_from_fixes(fixes, GPS_EPOCH_S + WEEK_S * weeks + seconds - LEAP_SECONDS)


def _array(path: Path, row_shape: tuple[int, ...]) -> np.ndarray:
    try:
        values = np.array(np.load(path, mmap_mode="r", allow_pickle=False), float)
    except (ValueError, EOFError, TypeError):
        values = np.array(np.nan)
    if values.ndim == 0 or values.shape[1:] != row_shape or not np.isfinite(values).all():
        raise LapwiseError(f"{path} is not the NumPy array that comma2k19 keeps there.")
    return values
