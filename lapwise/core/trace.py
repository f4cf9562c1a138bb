"""A run's time, pose and commands, whichever simulator or bag it came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lapwise.core.files import atomic_path

TRACE_COLUMNS = ("t", "x", "y", "yaw", "v", "w")


class Pose(NamedTuple):
    """Metres and radians, in the world's frame."""

    x: float
    y: float
    yaw: float


class Command(NamedTuple):
    """Speed in m/s, and turn rate in rad/s, positive to the left."""

    v: float
    w: float


STOP = Command(0.0, 0.0)


@dataclass(frozen=True)
class Trace:
    """One row a sample, with the columns of `TRACE_COLUMNS`. Unknown commands are NaN."""

    rows: np.ndarray

    @property
    def t(self) -> np.ndarray:
        return self.rows[:, 0]

    @property
    def xy(self) -> np.ndarray:
        return self.rows[:, 1:3]

    @property
    def yaw(self) -> np.ndarray:
        return self.rows[:, 3]

    @property
    def commands(self) -> np.ndarray:
        return self.rows[:, 4:6]

    def save(self, path: Path) -> None:
        with atomic_path(path) as scratch:
            np.savetxt(scratch, self.rows, fmt="%.4f", delimiter=",", header=",".join(TRACE_COLUMNS), comments="")


def wrap_angle(radians: np.ndarray | float) -> np.ndarray:
    return np.asarray((radians + np.pi) % (2 * np.pi) - np.pi)
