"""Finds where one stretch of driving ends and the next begins."""

import re
from pathlib import Path

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text
from lapwise.datasets.recording import child_named

BREAKS_FILE = "breaks.txt"
SHORTEST_PAUSE_S = 0.5
LONGEST_STEP = 5  # In usual steps, or in rows: a few lost frames do not end an episode.
CUT_CONTRAST = 2.5  # How much more the picture changes at a cut than just before and after it.
LEAST_CUT_LEVELS = 2.0


def pauses(times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each frame but the first: whether time, or the row number, jumps on the way to it."""
    steps = np.diff(times)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    return np.asarray(
        (steps < 0) | (steps > max(SHORTEST_PAUSE_S, LONGEST_STEP * usual)) | (np.diff(rows) > LONGEST_STEP)
    )


def cuts(thumbnails: np.ndarray) -> np.ndarray:
    """For each frame but the first: whether the picture jumps there and stays changed, unlike a passing road mark."""
    if len(thumbnails) < 2:
        return np.zeros(0, bool)
    pictures = np.pad(thumbnails.reshape(len(thumbnails), -1), ((1, 1), (0, 0)), "edge")
    earlier, before, after, later = pictures[:-3], pictures[1:-2], pictures[2:-1], pictures[3:]

    def change(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray((np.maximum(a, b) - np.minimum(a, b)).mean(axis=1, dtype=np.float32))

    step = change(before, after)
    lasting = np.minimum.reduce([step, change(earlier, after), change(before, later)])
    padded = np.pad(step, 1)
    return np.asarray(lasting > np.maximum(CUT_CONTRAST * np.maximum(padded[:-2], padded[2:]), LEAST_CUT_LEVELS))


def listed_breaks(folder: Path, rows: int) -> list[int] | None:
    """The rows, counted from 0, at which the user says that runs start."""
    path = child_named(folder, BREAKS_FILE)
    if not path.is_file():
        return None
    words = re.findall(r"[^\s,;]+", re.sub(r"#.*", "", read_text(path)))
    for word in words:
        if not word.isdecimal() or int(word) >= rows:
            raise LapwiseError(f"{path}: '{word}' is not a frame number from 0 to {rows - 1}.")
    return sorted(map(int, words))
