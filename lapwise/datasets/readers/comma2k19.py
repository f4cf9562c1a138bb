"""A segment of comma.ai's comma2k19: a minute of video, with the camera's poses."""

from pathlib import Path

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.paths import FIELD_OF_VIEW_RAD
from lapwise.core.tracks import Track
from lapwise.datasets.gps import calibrated, camera_track
from lapwise.datasets.recording import Recording
from lapwise.datasets.road_video import VideoImages, labelled_recording

NAMES = ("frame_times",)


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


def _array(path: Path, row_shape: tuple[int, ...]) -> np.ndarray:
    try:
        values = np.array(np.load(path, mmap_mode="r", allow_pickle=False), float)
    except (ValueError, EOFError, TypeError):
        values = np.array(np.nan)
    if values.ndim == 0 or values.shape[1:] != row_shape or not np.isfinite(values).all():
        raise LapwiseError(f"{path} is not the NumPy array that comma2k19 keeps there.")
    return values
