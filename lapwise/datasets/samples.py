"""Training samples as indices into episodes: sequences, side cameras and mirrors, with no frame copied."""

from dataclasses import dataclass

import cv2
import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.episode import CAMERAS, ISSUED, Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.paths import LAYOUTS


@dataclass(frozen=True)
class Window:
    """How samples are made of episodes."""

    length: int = 1
    mirror: bool = False
    side_camera_offset: float | None = None


class Samples:
    """Each sample is `length` frames in a row from one camera, plain or mirrored."""

    def __init__(self, episodes: list[Episode], window: Window) -> None:
        self._episodes, self._window, self.controls = episodes, window, episodes[0].controls
        self._firsts = np.cumsum([0, *map(len, episodes)])
        cameras = CAMERAS if window.side_camera_offset is not None else CAMERAS[:1]
        found = [
            np.column_stack(np.broadcast_arrays(number, starts, camera, mirrored))
            for number, episode in enumerate(episodes)
            for camera, (column, _) in enumerate(cameras)
            if column in episode.table and len(starts := _whole_windows(episode.table[column], window.length))
            for mirrored in range(1 + window.mirror)
        ]
        self.episode, self.start, self.camera, self.mirrored = np.concatenate(found).T

    def __len__(self) -> int:
        return len(self.episode)

    def column(self, name: str) -> np.ndarray:
        """Labels shaped (sample, frame), with the steering corrected for the camera and the mirror."""
        if not all(name in episode.table for episode in self._episodes):
            raise LapwiseError(f"The data has no '{name}'. Its controls are {', '.join(self.controls.columns)}.")
        values = np.concatenate([episode.table[name] for episode in self._episodes])[self._rows()]
        if name != self.controls.steering:
            return values
        rightward = np.array([side for _, side in CAMERAS])[self.camera] * (self._window.side_camera_offset or 0)
        return np.asarray((values + self.controls.rightward * rightward[:, None]) * (1 - 2 * self.mirrored[:, None]))

    def paths(self, name: str) -> np.ndarray:
        """Shaped (sample, frame, value). Lane lines are NaN for data that has none, such as any labelled by GPS."""
        if name != "lanes" and not all(name in episode.table for episode in self._episodes):
            raise LapwiseError(f"The data has no '{name}'. Paths come from a video with a GPS track, comma2k19 or ZOD.")
        unknown = np.full(LAYOUTS[name].usual.shape, np.nan, np.float32)
        parts = [one.table.get(name, np.broadcast_to(unknown, (len(one), *unknown.shape))) for one in self._episodes]
        return np.concatenate(parts, dtype=np.float32).reshape(-1, unknown.size)[self._rows()]

    def _rows(self) -> np.ndarray:
        return np.asarray((self._firsts[self.episode] + self.start)[:, None] + np.arange(self._window.length))

    def issued_before(self, name: str, frames: int) -> np.ndarray:
        """The command that many frames before each sample's first, or NaN before the episode began."""
        issued = np.concatenate([episode.table.get(ISSUED + name, episode.table[name]) for episode in self._episodes])
        values = issued.take(self._firsts[self.episode] + self.start - frames, mode="clip")
        sign = 1 - 2 * self.mirrored if name == self.controls.steering else 1
        return np.where(self.start >= frames, values * sign, np.nan)

    def images(self, chosen: np.ndarray, view: View) -> np.ndarray:
        """Shaped (sample, frame, row, column, channel)."""
        images = np.empty((len(chosen), self._window.length, *view.shape), np.uint8)
        for sequence, sample in zip(images, chosen, strict=True):
            episode, start = self._episodes[self.episode[sample]], self.start[sample]
            numbers = episode.table[CAMERAS[self.camera[sample]][0]][start : start + len(sequence)]
            for image, number in zip(sequence, numbers.tolist(), strict=True):
                seen = episode.frames.view(number, view)
                image[:] = cv2.flip(seen, 1).reshape(seen.shape) if self.mirrored[sample] else seen
        return images


def _whole_windows(frame_numbers: np.ndarray, length: int) -> np.ndarray:
    """The starts of the back-to-back windows that lack no image."""
    windows = frame_numbers[: len(frame_numbers) // length * length].reshape(-1, length)
    return np.flatnonzero((windows >= 0).all(axis=1)) * length
