"""Where a vehicle was and which way it faced, and from that the path ahead of each moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lapwise.core.paths import HOLISTIC_METRES, PLAN_SECONDS
from lapwise.core.polylines import distances_along, interpolated
from lapwise.core.trace import wrap_angle

LONGEST_GAP_S = 2.5


@dataclass(frozen=True, eq=False)
class Track:
    """Positions are metres in any fixed frame, and NaN where they are not known."""

    times: np.ndarray
    positions: np.ndarray
    rotations: np.ndarray  # Each takes the vehicle's axes (forward, left, up) to that frame.

    @classmethod
    def on_level_ground(cls, times: np.ndarray, xy: np.ndarray, yaw: np.ndarray) -> Self:
        cos, sin, zero = np.cos(yaw), np.sin(yaw), np.zeros(len(yaw))
        rotations = np.moveaxis(np.array([[cos, -sin, zero], [sin, cos, zero], [zero, zero, zero + 1]]), 2, 0)
        return cls(times, np.column_stack([xy, zero]), rotations)

    def since(self, time: float) -> "Track":
        """From that time on, which is given a pose between its neighbours'."""
        if not (self.times[0] <= time < self.times[-1] and (np.diff(self.times) > 0).all()):
            raise ValueError("the time is not within the track")
        after = int(np.searchsorted(self.times, time, "right"))
        share = (time - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        # Over so short a step, a straight blend of two rotations is a rotation.
        columns = (self.times, self.positions, self.rotations)
        return Track(
            *(np.concatenate([[(1 - share) * one[after - 1] + share * one[after]], one[after:]]) for one in columns)
        )

    def paths_by_time(self, seconds: np.ndarray = PLAN_SECONDS) -> np.ndarray:
        """For each moment, where the vehicle was that many seconds later. It is NaN past a gap, and past the end."""
        later = self.times[:, None] + seconds
        points = interpolated(later, self.times, self.positions)
        points[later > self._known_until()[:, None] + 1e-6] = np.nan
        return self.seen_from(slice(None), points)

    def path_by_distance(self, row: int, metres: np.ndarray = HOLISTIC_METRES) -> np.ndarray:
        """Where the vehicle was that many metres after one moment, or NaN as above."""
        ahead = self.positions[row : np.searchsorted(self.times, self._known_until()[row], "right")]
        points = interpolated(metres, distances_along(ahead), ahead, np.nan)
        return np.asarray(self.seen_from(slice(row, row + 1), points[None])[0])

    def seen_from(self, rows: slice, points: np.ndarray) -> np.ndarray:
        """Points shaped (moment, point, xyz), in the vehicle's frame at those moments."""
        return np.asarray((points - self.positions[rows, None]) @ self.rotations[rows])

    def speeds(self) -> np.ndarray:
        return np.asarray(np.linalg.norm(np.gradient(self.positions, self.times, axis=0), axis=1))

    def turn_rates(self) -> np.ndarray:
        step = np.swapaxes(self.rotations[:-1], 1, 2) @ self.rotations[1:]
        rates = wrap_angle(np.arctan2(step[:, 1, 0], step[:, 0, 0])) / np.diff(self.times)
        return np.append(rates, rates[-1:])

    def _known_until(self) -> np.ndarray:
        """For each moment, the time of the last one before a gap."""
        is_known = np.isfinite(self.positions).all(axis=1)
        is_last = np.append((np.diff(self.times) > LONGEST_GAP_S) | ~is_known[1:] | ~is_known[:-1], True)
        return np.minimum.accumulate(np.where(is_last, self.times, np.inf)[::-1])[::-1]
