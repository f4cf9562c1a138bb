"""Any video of the road, with a GPX or CSV track beside it."""

import math
import os
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from pydantic import Field

from lapwise.core.errors import LapwiseError
from lapwise.core.paths import FIELD_OF_VIEW_RAD
from lapwise.core.settings import Settings, read_mapping, validated
from lapwise.core.tables import is_table, opening_of
from lapwise.datasets.calibration import mounting_from_flow
from lapwise.datasets.gps import Fixes, Mounting, track_from_fixes
from lapwise.datasets.recording import Recording
from lapwise.datasets.road_video import VideoImages, labelled_recording, opened_video
from lapwise.datasets.track_files import read_fixes

NAMES = ("*.mp4", "*.mov", "*.mkv", "*.avi")
FRAME_S = 0.05  # Faster videos are thinned to the rate at which brains drive.


class VideoSettings(Settings):
    """Read from a YAML file with the video's name."""

    starts_at_s: float | None = None  # After the track's first fix.
    field_of_view_deg: float = Field(math.degrees(FIELD_OF_VIEW_RAD), ge=20, le=140)  # From left to right.
    pitch_deg: float | None = Field(None, ge=-30, le=30)  # Down. Found from the video if not given.
    yaw_deg: float = Field(0, ge=-30, le=30)  # To the left, if the pitch is given.


def is_log(video: Path) -> bool:
    """Other datasets keep videos of their runs too, which have no track."""
    return _track_beside(video) is not None


def read(video: Path) -> Recording:
    track_file, notes = _track_beside(video), video.with_suffix(".yaml")
    if track_file is None:
        raise LapwiseError(
            f"{video} has no track beside it. Add {video.stem}.gpx, or {video.stem}.csv in UTF-8 with time, "
            "latitude and longitude."
        )
    settings = validated(VideoSettings, read_mapping(notes) if notes.is_file() else {}, str(notes))
    fixes, (stamps, seconds, created) = read_fixes(track_file), _frame_times(video)
    numbers = np.unique(
        np.searchsorted(seconds, np.arange(0, seconds[-1], FRAME_S) - FRAME_S / 4).clip(max=len(seconds) - 1)
    )
    starts_at_s = (
        _start_of(video, fixes, seconds[-1], created) if settings.starts_at_s is None else settings.starts_at_s
    )
    track = track_from_fixes(fixes._replace(times=fixes.times - fixes.times[0] - starts_at_s), seconds[numbers])
    images = VideoImages(video, numbers, stamps, math.radians(settings.field_of_view_deg), Mounting(0, 0))
    if settings.pitch_deg is not None:
        mounting = Mounting(math.radians(settings.pitch_deg), math.radians(settings.yaw_deg))
    elif (found := mounting_from_flow(images, track)) is None:
        raise LapwiseError(
            f"{video} shows too little driving or detail, in the time of its track, to find the camera's angle. "
            f"Write it in {notes.name}, as in 'pitch_deg: 0'."
        )
    else:
        mounting = found
    return labelled_recording(video, "gps-video", replace(images, mounting=mounting), track)


def _track_beside(video: Path) -> Path | None:
    """One with its name, or else the only one in a folder with no other video."""
    names = [name for name in os.listdir(video.parent) if name[0] != "."]  # noqa: PTH208 (Faster on large folders.)
    is_alone = sum(f"*.{name.lower().rpartition('.')[2]}" in NAMES for name in names) == 1
    for wanted in (video.stem.lower(), *([""] if is_alone else [])):
        tracks = [video.parent / name for name in names if wanted in ("", name.lower().rpartition(".")[0])]
        tracks = sorted(filter(_is_track, tracks), key=lambda path: path.suffix.lower() != ".gpx")
        if len(tracks) == 1 or (tracks and wanted):
            return tracks[0]
    return None


def _is_track(path: Path) -> bool:
    if not (is_table(path) and path.is_file()):
        return path.suffix.lower() == ".gpx"
    start = opening_of(path)
    return all(re.search(rb"\b(%b)\b" % names, start) for names in (b"lat|latitude", b"lon|long|lng|longitude"))


def _frame_times(video: Path) -> tuple[np.ndarray, np.ndarray, float]:
    """Each frame's stamp and seconds, with nothing decoded, and the Unix time at which the file says it began."""
    with opened_video(video) as container:
        stream, created = container.streams.video[0], math.nan
        packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        stamps = np.sort([packet.dts if packet.pts is None else packet.pts for packet in packets])
        with suppress(KeyError, ValueError):
            created = datetime.fromisoformat(container.metadata["creation_time"]).timestamp()
        if len(stamps) < 3:
            raise LapwiseError(f"{video} has too few frames.")
        return stamps, (stamps - stamps[0]) * float(stream.time_base), created


def _start_of(video: Path, fixes: Fixes, seconds: float, created: float) -> float:
    """Labels that are a second out are 20 m out, so there is no guessing."""
    offset, span = created - fixes.times[0], fixes.times[-1] - fixes.times[0]
    slack = np.median(np.diff(fixes.times)) + 2 * FRAME_S
    if -slack < offset < span - seconds + slack:
        return float(offset)
    if abs(span - seconds) < slack:
        return 0.0
    raise LapwiseError(
        f"{video} lasts {seconds:.1f} s and its track {span:.1f} s, and their clocks do not say how they line up. "
        f"Write in {video.stem}.yaml how long after the first fix the video begins, as in 'starts_at_s: 12.5'."
    )
