"""A run's time, pose and commands, whichever simulator or bag it came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.tables import check_width, read_numbers, read_rows, split_header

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
        line = ",".join(["%.4f"] * len(TRACE_COLUMNS)) + "\n"  # np.savetxt leaves kilobytes of garbage in each call.
        write_atomically(
            path, ",".join(TRACE_COLUMNS) + "\n" + line * len(self.rows) % tuple(self.rows.ravel().tolist())
        )


def read_trace(path: Path) -> Trace:
    required = TRACE_COLUMNS[:4]
    header, rows = split_header(path, read_rows(path), required)
    if not header or not rows:
        raise LapwiseError(f"{path} is not a trace: it needs a header with {', '.join(required)}, and rows below it.")
    for row in rows:
        check_width(path, row, len(header))
    known = [name for name in TRACE_COLUMNS if name in header]
    table = np.full((len(rows), len(TRACE_COLUMNS)), np.nan)
    table[:, [TRACE_COLUMNS.index(name) for name in known]] = read_numbers(
        path, rows, [header.index(name) for name in known]
    )
    for faulty, problem in (
        (~(np.abs(table[:, :4]) < 1e12).all(axis=1), f"{', '.join(required)} must be finite numbers"),
        (np.append(False, np.diff(table[:, 0]) < 0), "time runs backwards. Sort the rows by t"),
    ):
        if faulty.any():
            raise LapwiseError(f"{path}, line {rows[int(np.argmax(faulty))].line}: {problem}.")
    return Trace(table)


def wrap_angle(radians: np.ndarray | float) -> np.ndarray:
    return np.asarray((radians + np.pi) % (2 * np.pi) - np.pi)
