"""A town: lanes that lead to one another, some of them through junctions."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lapwise.brains.runtime import LEFT, RIGHT, STRAIGHT
from lapwise.core.polylines import distances_along, headings_along
from lapwise.core.trace import Pose, wrap_angle

SPACING_M = 0.5


@dataclass(frozen=True, eq=False)
class Lane:
    points: np.ndarray  # Its middle, evenly spaced, in driving order.
    width: float
    road: str  # Where it ends. Lanes that reach a junction on one road share a phase of its lights.
    junction: str | None
    successors: tuple[int, ...]

    @cached_property
    def length(self) -> float:
        return float(distances_along(self.points)[-1])

    @cached_property
    def headings(self) -> np.ndarray:
        return np.unwrap(headings_along(self.points))

    @property
    def turn(self) -> int:
        change = self.headings[-1] - self.headings[0]
        return STRAIGHT if abs(change) < math.pi / 4 else LEFT if change > 0 else RIGHT

    def pose_at(self, along: float) -> Pose:
        stations = np.linspace(0, self.length, len(self.points))
        return Pose(*(float(np.interp(along, stations, values)) for values in (*self.points.T, self.headings)))


@dataclass(frozen=True, eq=False)
class Town:
    name: str
    lanes: tuple[Lane, ...]

    @cached_property
    def fingerprint(self) -> str:
        links = repr([(lane.successors, lane.junction, round(lane.width, 2)) for lane in self.lanes])
        return hashlib.sha256(self._samples.round(2).tobytes() + links.encode()).hexdigest()[:16]

    @cached_property
    def _samples(self) -> np.ndarray:
        """Every lane's points, as rows of x, y, heading, lane and metres along it."""
        return np.concatenate(
            [
                np.column_stack(
                    np.broadcast_arrays(
                        *lane.points.T, lane.headings, number, np.linspace(0, lane.length, len(lane.points))
                    )
                )
                for number, lane in enumerate(self.lanes)
            ]
        )

    def nearest(self, x: float, y: float, yaw: float | None = None) -> tuple[int, float, float]:
        """The nearest lane, or the nearest that runs roughly that way; the metres along it; and the metres from it."""
        samples = self._samples
        distances = np.hypot(samples[:, 0] - x, samples[:, 1] - y)
        if yaw is not None:
            distances[np.abs(wrap_angle(samples[:, 2] - yaw)) > math.pi / 3] = np.inf
        best = int(distances.argmin())
        return int(samples[best, 3]), float(samples[best, 4]), float(distances[best])

    def junction_after(self, lane: int) -> str | None:
        """The junction that an ordinary lane leads into."""
        own = self.lanes[lane]
        return self.lanes[own.successors[0]].junction if own.successors and own.junction is None else None
