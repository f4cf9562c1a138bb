"""The `episode_<n>.hdf5` files of Behavior Metrics' route follower: one episode each, at 20 Hz."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np

from lapwise import MOST_PIXELS
from lapwise.core.episode import CARLA, Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.hdf5 import stored_within
from lapwise.datasets.recording import Record, Recording, file_stamp

NAMES = ("episode_*.hdf5", "episode_*.h5")
CAMERAS = ("rgb", "segmentation")
STEP_S, KM_H = 0.05, 3.6


def could_be(path: Path) -> bool:
    return path.suffix.lower() == ".hdf5"


def read(path: Path) -> Recording:
    try:
        with h5py.File(path, "r") as file:
            count, height, width, _ = _shape_of_frames(file)
            controls, speed, command, light, steps = (
                _columns(file, name, count, columns)
                for name, columns in (("controls", 3), ("measurements", 1), ("hlc", 1), ("light", 1), ("frame", 1))
            )
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise LapwiseError(f"{path} is not a whole route-following episode ({error}).") from None
    if height * width > MOST_PIXELS:
        raise LapwiseError(f"{path} has images of {width}x{height}, which is over {MOST_PIXELS:,} pixels.")
    labels = np.hstack([controls, speed / KM_H, command, light]).tolist()
    records = [Record(f"row {row}", labels[row], row, float(steps[row, 0]) * STEP_S) for row in range(count)]
    return Recording(path, "carla-hdf5", CARLA, EpisodeImages(path, count), records)


def encoded(episode: Episode) -> bytes:
    """Made in memory, because HDF5 crashes the process when it meets a full disk."""
    content = io.BytesIO()
    table, first = episode.table, episode.frames.frame(episode.table["frame"][0])
    with h5py.File(content, "w") as file:
        file["controls"] = np.column_stack([table[name] for name in CARLA.columns[:3]])
        file["measurements"] = table["speed"][:, None] * KM_H
        for name, values in (("hlc", table["command"]), ("light", table["light"]), ("frame", table["time"] / STEP_S)):
            file[name] = values.round().astype(int)[:, None]
        shape = (*first.shape[:2], 3)
        rgb, segmentation = (
            file.create_dataset(name, (len(episode), *shape), np.uint8, chunks=(1, *shape), compression="lzf")
            for name in CAMERAS
        )
        for row, number in enumerate(table["frame"].tolist()):
            rgb[row], segmentation[row] = np.dsplit(episode.frames.frame(number), 2)
    return content.getvalue()


def _shape_of_frames(file: h5py.File) -> tuple[int, ...]:
    rgb, segmentation = (stored_within(file, name).shape for name in CAMERAS)
    if rgb != segmentation or len(rgb) != 4 or rgb[3] != 3:
        raise ValueError(f"rgb is shaped {rgb} and segmentation {segmentation}")
    return tuple(rgb)


def _columns(file: h5py.File, name: str, count: int, columns: int) -> np.ndarray:
    if name == "light" and name not in file:  # The earlier datasets have none.
        return np.zeros((count, 1))
    stored = stored_within(file, name)
    if stored.size != count * columns or count > 10**7:
        raise ValueError(f"{name} is shaped {stored.shape}, for {count} frames")
    return np.asarray(stored, float).reshape(count, columns)


class EpisodeImages:
    def __init__(self, path: Path, count: int) -> None:
        self._path, self._count = path, count

    def __len__(self) -> int:
        return self._count

    def name(self, index: int) -> str:
        return f"{self._path}#{index}"

    def read(self, index: int) -> np.ndarray | None:
        with h5py.File(self._path, "r") as file:
            return _frame(file, index)

    def readers(self) -> Iterator[Callable[[], np.ndarray | None]]:
        with h5py.File(self._path, "r") as file:  # HDF5 reads in one thread at a time anyway.
            for index in range(self._count):
                yield lambda frame=_frame(file, index): frame  # type: ignore[misc]  # noqa: B008

    def fault(self, index: int) -> str:
        return "broken image"

    def stamp(self) -> str:
        return file_stamp(str(self._path))


def _frame(file: h5py.File, index: int) -> np.ndarray | None:
    try:
        return np.dstack([file[name][index] for name in CAMERAS]).astype(np.uint8)
    except OSError:
        return None
