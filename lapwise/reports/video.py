"""A run as a video: the camera, where the brain looks, its commands and the map."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from lapwise.core.errors import LapwiseError
from lapwise.core.files import atomic_path
from lapwise.core.trace import Trace

WIDTH, HEIGHT, CAMERA_WIDTH = 800, 360, 480
MAP_TOP, MAP_HEIGHT, MARGIN = 180, 110, 12
PAPER, INK, FAINT, ACCENT = (24, 24, 28), (235, 235, 235), (110, 110, 118), (255, 176, 0)
LONGEST_GIF_FRAMES = 600  # Pillow holds them all in memory.


class Dashboard:
    def __init__(self, title: str, outline: np.ndarray, trace: Trace) -> None:
        self._trace, self._blank = trace, np.full((HEIGHT, WIDTH, 3), PAPER, np.uint8)
        room = np.array([WIDTH - CAMERA_WIDTH - 2 * MARGIN, MAP_HEIGHT])
        scale, middle = (room / np.ptp(outline, axis=0)).min(), (outline.min(axis=0) + outline.max(axis=0)) / 2
        centre = (CAMERA_WIDTH + WIDTH) / 2, MAP_TOP + MAP_HEIGHT / 2
        line, self._path = (
            ((points - middle) * (scale, -scale) + centre).astype(np.int32) for points in (outline, trace.xy)
        )
        cv2.polylines(self._blank, [line], True, FAINT, 2, cv2.LINE_AA)
        _write(self._blank, title[:40], 20)
        self._largest = np.fmax(np.fmax.reduce(np.abs(trace.commands)), 1)

    def draw(
        self, sample: int, frame: np.ndarray, seen: np.ndarray | None, saliency: np.ndarray | None, status: str
    ) -> np.ndarray:
        picture, (t, *_, v, w) = self._blank.copy(), self._trace.rows[sample]
        height = min(HEIGHT, CAMERA_WIDTH * frame.shape[0] // frame.shape[1])
        picture[(HEIGHT - height) // 2 :][:height, :CAMERA_WIDTH] = cv2.resize(frame, (CAMERA_WIDTH, height))
        _write(picture, f"{t - self._trace.t[0]:.1f} s  {status}", 40)
        if seen is not None and saliency is not None:
            glow = saliency[..., None]
            overlay = (0.55 * seen * (1 - glow) + glow * np.array(ACCENT)).astype(np.uint8)
            _write(picture, "Where it looks", 64, FAINT)
            picture[70:168, CAMERA_WIDTH + MARGIN : -MARGIN] = cv2.resize(
                overlay, (WIDTH - CAMERA_WIDTH - 2 * MARGIN, 98)
            )
        cv2.polylines(picture, [self._path[: sample + 1]], False, INK, 1, cv2.LINE_AA)
        cv2.circle(picture, self._path[sample].tolist(), 4, ACCENT, -1, cv2.LINE_AA)
        if np.isfinite(v + w):
            _gauge(picture, 316, f"v {v:.1f} m/s", 0, abs(v) / self._largest[0])
            _gauge(picture, 342, f"w {w:+.2f} rad/s", 0.5, 0.5 - w / self._largest[1] / 2)
        return picture


def _write(picture: np.ndarray, text: str, row: int, colour: tuple[int, int, int] = INK) -> None:
    cv2.putText(picture, text, (CAMERA_WIDTH + MARGIN, row), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)


def _gauge(picture: np.ndarray, row: int, label: str, start: float, end: float) -> None:
    left, width = CAMERA_WIDTH + 140, WIDTH - MARGIN - CAMERA_WIDTH - 140
    _write(picture, label, row)
    cv2.rectangle(picture, (left, row - 11), (left + width, row + 1), FAINT, 1)
    cv2.rectangle(picture, (left + int(start * width), row - 11), (left + int(end * width), row + 1), ACCENT, -1)


def write_video(path: Path, pictures: Iterable[np.ndarray], frames_per_second: float) -> None:
    with atomic_path(path) as scratch:
        if path.suffix.lower() == ".gif":
            first, *rest = (Image.fromarray(picture).quantize() for picture in pictures)
            first.save(scratch, save_all=True, append_images=rest, duration=1000 / frames_per_second, loop=0)
            return
        writer = cv2.VideoWriter(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), frames_per_second, (WIDTH, HEIGHT))
        if not writer.isOpened():
            raise LapwiseError(f"{path} cannot be written.")
        try:
            for picture in pictures:
                writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
