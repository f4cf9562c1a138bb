"""The line that a car should follow: round a circuit, or along a route."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from lapwise.core.polylines import at_distances, distances_along, headings_along
from lapwise.core.trace import Pose, wrap_angle

SPACING_M = 0.1


class Fix(NamedTuple):
    """Where a point lies: metres along the line, counted on past each lap, and metres to its left."""

    along: float
    left: float


@dataclass(frozen=True, eq=False)
class Line:
    """Evenly spaced points in driving order. The first is the start, and if it is closed the last joins it."""

    points: np.ndarray
    closed: bool = True

    @classmethod
    def through(cls, points: np.ndarray, closed: bool = True) -> Self:
        """The polyline through `points`, resampled."""
        path = np.vstack([points, points[:1]]) if closed else points
        along = distances_along(path)
        return cls(at_distances(path, np.linspace(0, along[-1], round(along[-1] / SPACING_M), not closed)), closed)

    @cached_property
    def length(self) -> float:
        steps = np.hypot(*(np.roll(self.points, -1, axis=0) - self.points).T)
        return float(steps.sum() if self.closed else steps[:-1].sum())

    @cached_property
    def spacing(self) -> float:
        return self.length / (len(self.points) - (not self.closed))

    @cached_property
    def headings(self) -> np.ndarray:
        if not self.closed:
            return headings_along(self.points)
        chord = np.roll(self.points, -1, axis=0) - np.roll(self.points, 1, axis=0)
        return np.arctan2(chord[:, 1], chord[:, 0])

    @cached_property
    def curvatures(self) -> np.ndarray:
        """Radians a metre, positive to the left, over one metre so that a mesh's corners do not show."""
        return wrap_angle(np.roll(self.headings, -5) - np.roll(self.headings, 5)) / (10 * self.spacing)

    def index(self, along: float) -> int:
        return round(along / self.spacing) % len(self.points)

    def pose_at(self, along: float, left: float = 0.0, turn: float = 0.0) -> Pose:
        index = self.index(along)
        (x, y), heading = self.points[index].tolist(), float(self.headings[index])
        return Pose(x - left * math.sin(heading), y + left * math.cos(heading), heading + turn)

    def smoothed(self, deviation_m: float) -> "Line":
        offsets = np.arange(-(reach := round(3.4 * deviation_m / SPACING_M)), reach + 1)
        weights = np.exp(-0.5 * (offsets * self.spacing / deviation_m) ** 2)
        neighbours = self.points[(np.arange(len(self.points))[:, None] + offsets) % len(self.points)]
        return Line.through(np.einsum("pna,n->pa", neighbours, weights / weights.sum()))

    def reversed(self) -> "Line":
        return Line(np.roll(self.points[::-1], 1, axis=0))

    def locate(self, x: float, y: float, near: float | None = None) -> Fix:
        """The nearest point; given `near`, the nearest on that stretch, which counts laps and ignores other bends."""
        if near is None:
            near = float(np.argmin(np.hypot(*(self.points - (x, y)).T))) * self.spacing
        return Fix(*_descend(self.points, self.spacing, x, y, near))

    def follow(self, path: np.ndarray, near: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`locate` for each point of a driven path: the metres along, and the metres to the left."""
        fixes = _follow(
            self.points, self.spacing, np.ascontiguousarray(path), self.locate(path[0, 0], path[0, 1], near).along
        )
        return fixes[:, 0], fixes[:, 1]


@njit(cache=True)
def _descend(points: np.ndarray, spacing: float, x: float, y: float, near: float) -> tuple[float, float]:
    count, index = len(points), round(near / spacing)
    while True:
        best, least = index, (points[index % count, 0] - x) ** 2 + (points[index % count, 1] - y) ** 2
        for other in range(index - 10, index + 11):
            squared = (points[other % count, 0] - x) ** 2 + (points[other % count, 1] - y) ** 2
            if squared < least:
                best, least = other, squared
        if best == index:
            break
        index = best
    before, here, after = points[(index - 1) % count], points[index % count], points[(index + 1) % count]
    tx, ty, dx, dy = after[0] - before[0], after[1] - before[1], x - here[0], y - here[1]
    norm = math.hypot(tx, ty)
    return index * spacing + (dx * tx + dy * ty) / norm, (tx * dy - ty * dx) / norm


@njit(cache=True)
def _follow(points: np.ndarray, spacing: float, path: np.ndarray, along: float) -> np.ndarray:
    fixes = np.empty((len(path), 2))
    for row in range(len(path)):
        along, left = _descend(points, spacing, path[row, 0], path[row, 1], along)
        fixes[row, 0], fixes[row, 1] = along, left
    return fixes
