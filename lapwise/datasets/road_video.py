"""A video of the road, redrawn as the one level camera that path brains know, and labelled from a track."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lapwise import MOST_PIXELS
from lapwise.core.episode import PATH, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.core.paths import FOCAL_LENGTH, FRAME_SIZE
from lapwise.core.tracks import Track
from lapwise.datasets.gps import Mounting
from lapwise.datasets.recording import Record, Recording, file_stamp

# A playlist under a video's name could otherwise make FFmpeg open other files or addresses.
ONLY_VIDEOS = {"format_whitelist": "mov,matroska,avi,mpegts,hevc,h264", "protocol_whitelist": "file"}
TO_OPTICAL_AXES = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


@contextmanager
def opened_video(path: Path) -> Iterator[Any]:
    import av  # Only these datasets should wait for it.

    try:
        with av.open(f"file:{path}", container_options=ONLY_VIDEOS) as container:
            stream = container.streams.video[0]
            if stream.width * stream.height > MOST_PIXELS:
                raise LapwiseError(f"{path} has frames of over {MOST_PIXELS:,} pixels.")
            yield container
    except (av.FFmpegError, IndexError) as error:
        raise LapwiseError(f"{path} is not a readable video ({getattr(error, 'strerror', 'no picture')}).") from None


def camera_matrix(focal_length: float, width: int, height: int) -> np.ndarray:
    """From directions (forward, left, up) to pixels."""
    return np.asarray(
        [[focal_length, 0, (width - 1) / 2], [0, focal_length, (height - 1) / 2], [0, 0, 1]] @ TO_OPTICAL_AXES
    )


@dataclass(frozen=True, eq=False)
class VideoImages:
    path: Path
    numbers: np.ndarray  # The video's frames that are used.
    stamps: np.ndarray | None  # Of all its frames, in the stream's units. A bare stream has none, and cannot seek.
    field_of_view_rad: float
    mounting: Mounting

    def __len__(self) -> int:
        return len(self.numbers)

    def name(self, index: int) -> str:
        return f"{self.path}#{self.numbers[index]}"

    def read(self, index: int) -> np.ndarray | None:
        return next((self.levelled(frame) for _, frame in self.frames_from(int(self.numbers[index]))), None)

    def readers(self) -> Iterator[Callable[[], np.ndarray | None]]:
        frames = self.frames_from(0)
        number, frame = next(frames, (math.inf, None))
        for wanted in self.numbers.tolist():
            while number < wanted:
                number, frame = next(frames, (math.inf, None))
            yield partial(self.levelled, frame) if number == wanted else lambda: None

    def fault(self, index: int) -> str:
        return "broken image" if self.path.is_file() else "missing image"

    def stamp(self) -> str:
        return f"{file_stamp(str(self.path))} {self.field_of_view_rad} {self.mounting} {self.numbers.tobytes().hex()}"

    def frames_from(self, first: int) -> Iterator[tuple[int, Any]]:
        """Numbered frames, as far as the video is whole."""
        with suppress(LapwiseError), opened_video(self.path) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            if self.stamps is not None and first:
                container.seek(int(self.stamps[first]), stream=stream)
            for counted, frame in enumerate(container.decode(stream)):
                number = counted if self.stamps is None else int(np.searchsorted(self.stamps, frame.pts))
                if number >= first:
                    yield number, frame

    def scaled(self, frame: Any) -> np.ndarray:
        """Upright, and at the focal length of the level camera."""
        turns = round(frame.rotation / 90)
        scale = 2 * FOCAL_LENGTH * math.tan(self.field_of_view_rad / 2) / (frame.height if turns % 2 else frame.width)
        size = {"width": round(frame.width * scale), "height": round(frame.height * scale)}
        return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24", interpolation="AREA", **size), turns))

    def levelled(self, frame: Any) -> np.ndarray:
        image = self.scaled(frame)
        own = camera_matrix(FOCAL_LENGTH, image.shape[1], image.shape[0])
        warp = camera_matrix(FOCAL_LENGTH, *FRAME_SIZE) @ self.mounting.rotation @ np.linalg.inv(own)
        return cv2.warpPerspective(image, warp, FRAME_SIZE, borderMode=cv2.BORDER_REPLICATE)


def labelled_recording(log: Path, kind: str, images: VideoImages, track: Track) -> Recording:
    """`track` has a moment for each of the images."""
    labels = np.column_stack([track.speeds(), track.turn_rates()])
    is_known = np.isfinite(labels).all(axis=1)
    rows = np.flatnonzero(is_known).tolist()
    records = [Record(f"{track.times[row]:.2f} s", labels[row].tolist(), row, track.times[row]) for row in rows]
    skipped = [Skipped(images.name(row), "no position at that time") for row in np.flatnonzero(~is_known).tolist()]
    paths = {"path": track.paths_by_time()[rows, :, :2].astype(np.float32)}
    return Recording(log, kind, PATH, images, records, skipped, columns=paths)
