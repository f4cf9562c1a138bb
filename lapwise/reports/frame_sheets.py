"""Every frame's picture, many to a file beside the page, so that a browser loads only those that it shows."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from lapwise.core.files import write_atomically
from lapwise.core.images import encode_image

WIDTH, HEIGHT = 128, 48  # Whole JPEG blocks, so that no picture bleeds into the next.
COLUMNS, EACH = 16, 512


def write_sheets(folder: Path, pictures: Iterable[np.ndarray]) -> dict[str, int]:
    """Writes `frames/N.jpg`, and gives the layout."""
    small = (cv2.resize(picture[..., :3], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for picture in pictures)
    for number, some in enumerate(iter(lambda: list(itertools.islice(small, EACH)), [])):
        tiles = np.zeros((EACH, HEIGHT, WIDTH, 3), np.uint8)
        tiles[: len(some)] = some
        sheet = tiles.reshape(-1, COLUMNS, HEIGHT, WIDTH, 3).swapaxes(1, 2).reshape(-1, COLUMNS * WIDTH, 3)
        write_atomically(folder / "frames" / f"{number}.jpg", encode_image(sheet, ".jpg"))
    return {"width": WIDTH, "height": HEIGHT, "columns": COLUMNS, "each": EACH}
