"""Decodes a log's images once, into a memory-mapped file at a recipe's view.

The file holds the views back to back, then each image's size and thumbnail. It is rebuilt when an image's size or time
changes, and can be deleted at any moment, even while in use.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.errors import LapwiseError
from lapwise.core.files import atomic_path, cache_file, clear_outdated
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import progress_bar
from lapwise.datasets.recording import Images

THUMBNAIL = (16, 12)
SUMMARY = np.dtype([("size", "<u4", 2), ("thumbnail", "u1", (THUMBNAIL[1], THUMBNAIL[0], 3))])  # Size 0 if unreadable.


class CachedFrames:
    def __init__(self, log: Path, images: Images, view: View | None) -> None:
        self._images, self._view = images, view
        shape = (len(images), *(view.shape if view else (0,)))
        self._bytes_each = math.prod(shape[1:])
        view_bytes = len(images) * self._bytes_each
        path = cache_file("frames", f"{log.resolve()!a} {view} {SUMMARY}", images.stamp())
        stored: np.ndarray | None = None
        with suppress(FileNotFoundError, ValueError):  # Absent, or cut short.
            stored = np.memmap(path, np.uint8, "r", shape=view_bytes + len(images) * SUMMARY.itemsize)
        if stored is None:
            stored = self._build(path)
        self._views = np.asarray(stored[:view_bytes]).reshape(shape)
        summaries = np.asarray(stored[view_bytes:]).view(SUMMARY)
        self.sizes, self.thumbnails = summaries["size"], summaries["thumbnail"]

    def frame(self, index: int) -> np.ndarray:
        frame = self._images.read(index)
        if frame is None:
            raise LapwiseError(f"{self.name(index)} was changed or removed while it was in use.")
        return frame

    def view(self, index: int, view: View) -> np.ndarray:
        if self._view and view._replace(colour="rgb") == self._view:
            return view.recolour(self._views[index])
        return view.apply(self.frame(index)[..., : view.frame_channels])

    def name(self, index: int) -> str:
        return self._images.name(index)

    def _build(self, path: Path) -> np.ndarray:
        clear_outdated(path)
        stored = None
        # Once mapped, the frames outlive their file, so losing the folder meanwhile only costs the next start.
        with suppress(FileNotFoundError), atomic_path(path) as scratch, scratch.open("w+b") as file:
            self._write(file)
            stored = np.memmap(file, np.uint8, "r")
        if stored is None:
            raise LapwiseError(f"Images were removed while they were being read, or {path.parent} cannot be made.")
        return stored

    def _write(self, file: BinaryIO) -> None:
        summaries = np.zeros(len(self._images), SUMMARY)
        with progress_bar("Decoding images", len(summaries)) as advance:
            for index, (size, thumbnail, pixels) in enumerate(map_ahead(self._decode, self._images.readers())):
                summaries[index] = size, thumbnail
                file.write(pixels)
                advance()
        file.write(summaries.tobytes())
        file.flush()
        os.fsync(file.fileno())

    def _decode(self, read: Callable[[], np.ndarray | None]) -> tuple[tuple[int, int], np.ndarray | int, bytes]:
        frame, view = read(), self._view
        if view and frame is not None:
            frame = frame[..., : view.frame_channels]
        pixels = (
            view.apply(frame).tobytes() if view and frame is not None and view.fits(frame) else bytes(self._bytes_each)
        )
        if frame is None:
            return (0, 0), 0, pixels
        rough = cv2.resize(frame, (4 * THUMBNAIL[0], 4 * THUMBNAIL[1]))[..., :3]
        return (frame.shape[1], frame.shape[0]), cv2.resize(rough, THUMBNAIL, interpolation=cv2.INTER_AREA), pixels
