"""Episodes from country roads: a driver wanders in the lane and slows for bends, and the track labels the frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pymap3d
from numba import njit
from pydantic import Field

from lapwise.core.episode import PATH, Episode
from lapwise.core.paths import LANE_METRES, PLAN_SECONDS
from lapwise.core.polylines import shifted_left
from lapwise.core.settings import Settings
from lapwise.core.trace import Pose
from lapwise.core.tracks import Track
from lapwise.datasets.drawn import DrawnFrames, Drive, episodes_across, training_seed
from lapwise.datasets.gps import Fixes, track_from_fixes
from lapwise.datasets.rollouts import CameraError
from lapwise.simulator.camera import Camera
from lapwise.simulator.car import DrawnPhoto
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.line import Line
from lapwise.simulator.roads import Road, random_road, road_palette
from lapwise.simulator.vehicles import VEHICLES

STEP_S = 0.05
CRUISE = 20.0  # m/s
CORNERING, BRAKING, ACCELERATION = 2.0, 1.0, 1.2  # m/s2
RETURN_M = 16.0  # The distance in which a driver takes back most of an error.
WANDER_M = 0.2
DRIFT_S = 60.0
SOMEWHERE = (48.0, 9.0, 0.0)


class VehicleSettings(Settings):
    """A preset, with any of its figures changed."""

    preset: Literal["car", "truck"] = "car"
    height_m: float | None = Field(None, ge=0.2, le=5)
    pitch_deg: float | None = Field(None, ge=-10, le=10)  # Down.
    sway_deg: float | None = Field(None, ge=0, le=5)
    sway_hz: float | None = Field(None, gt=0, le=10)

    def camera(self) -> Camera:
        changes: dict[str, Any] = {
            name.replace("_deg", "_rad"): math.radians(value) if name.endswith("_deg") else value
            for name, value in self.model_dump(exclude={"preset"}, exclude_none=True).items()
        }
        return replace(VEHICLES[self.preset].camera, **changes)


class GpsSettings(Settings):
    rate_hz: Literal[1, 2, 4, 5, 10, 20] = 5
    noise_m: float = Field(0.3, ge=0, le=10)  # From one fix to the next.
    drift_m: float = Field(1.5, ge=0, le=50)  # Over a minute or so.

    def track(self, true: Track, rng: np.random.Generator) -> Track:
        """What the labelling makes of this receiver's fixes."""
        rows = slice(None, None, round(1 / (self.rate_hz * STEP_S)))
        times, memory = true.times[rows], math.exp(-1 / (self.rate_hz * DRIFT_S))
        drift = rng.normal(0, self.drift_m * math.sqrt(1 - memory**2), (len(times), 2))
        for row in range(1, len(times)):
            drift[row] += memory * drift[row - 1]
        east, north = (true.positions[rows, :2] + drift + rng.normal(0, self.noise_m, drift.shape)).T
        latitudes, longitudes, _ = pymap3d.enu2geodetic(east, north, 0 * east, *SOMEWHERE)
        return track_from_fixes(Fixes(times, latitudes, longitudes), true.times)


class RoadData(Settings):
    frames: int = Field(60_000, ge=100, le=10_000_000)
    roads: int = Field(100, ge=1, le=2000)
    episode_frames: int = Field(100, ge=2, le=100_000)
    vehicle: VehicleSettings = VehicleSettings()
    camera_error: CameraError = CameraError()
    gps: GpsSettings | None = None  # Without it, the labels are exact and include the lane lines.
    recovery: bool = True  # Start off the middle of the lane, and sometimes slowly.

    def episodes(self, rng: np.random.Generator) -> Iterator[Episode]:
        def visit() -> Drive:
            road = random_road(training_seed(rng))
            limits = speed_limits(road.circuit.line)
            return lambda wanted: self._episode(road, limits, min(self.episode_frames, wanted), rng)

        return episodes_across(self.roads, self.frames, self.episode_frames, visit)

    def _episode(self, road: Road, limits: np.ndarray, count: int, rng: np.random.Generator) -> Episode:
        line, lead_in = road.circuit.line, 40 if self.gps else 0  # Smoothing is poorest at a track's ends.
        true, along = drive(line, limits, 2 * lead_in + count + round(PLAN_SECONDS[-1] / STEP_S), self.recovery, rng)
        measured, rows = self.gps.track(true, rng) if self.gps else true, slice(lead_in, lead_in + count)
        table = {
            "frame": np.arange(count),
            "time": true.times[rows],
            "speed": measured.speeds()[rows],
            "w": measured.turn_rates()[rows],
            "path": measured.paths_by_time()[rows, :, :2].astype(np.float32),
        }
        if not self.gps:
            table["lanes"] = _lane_lines(road, true, along, rows)
        painted = replace(road.circuit, palette=road_palette(rng))
        camera = self.camera_error.applied(self.vehicle.camera(), rng)
        return Episode(RoadFrames(painted, camera, poses_of(true)[rows], rng.uniform(0, 100)), table, PATH)


def speed_limits(line: Line) -> np.ndarray:
    """For each point, the speed from which all the bends ahead can be braked for."""
    squared = np.tile(np.minimum(CRUISE**2, CORNERING / (np.abs(line.curvatures) + 1e-6)), 2)
    braked = 2 * BRAKING * line.spacing * np.arange(len(squared))
    return np.asarray(np.sqrt(np.minimum.accumulate((squared + braked)[::-1])[::-1] - braked)[: len(line.points)])


def drive(
    line: Line, limits: np.ndarray, steps: int, recovery: bool, rng: np.random.Generator
) -> tuple[Track, np.ndarray]:
    """From a random place. Gives the true track, and the metres along the line at each of its moments."""
    start, severity = rng.uniform(0, line.length), rng.uniform(0, 1) if recovery else 0
    pace = rng.choice([1, 1, 1, rng.uniform(0.8, 1.15), max(0, rng.uniform(-0.15, 1))]) if recovery else 1
    left, slope = rng.normal(0, (WANDER_M + 0.6 * severity, 0.04 * severity))
    state = start, pace * limits[line.index(start)], left, slope
    along, lefts, slopes = _wander(*state, limits, line.spacing, rng.standard_normal(steps))
    points, headings = _line_at(line, along)
    xy = shifted_left(points, headings, lefts)
    return Track.on_level_ground(np.arange(steps) * STEP_S, xy, headings + np.arctan(slopes)), along


def poses_of(track: Track) -> np.ndarray:
    return np.column_stack([track.positions[:, :2], np.arctan2(track.rotations[:, 1, 0], track.rotations[:, 0, 0])])


def _line_at(line: Line, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    index, share = np.divmod(along / line.spacing, 1)
    here, after = (line.points[(index.astype(int) + step) % len(line.points)] for step in (0, 1))
    return here + share[..., None] * (after - here), line.headings[index.astype(int) % len(line.points)]


@njit(cache=True)
def _wander(along: float, speed: float, left: float, slope: float, limits: Any, spacing: float, kicks: Any) -> Any:
    rows = np.empty((3, len(kicks)))
    for step in range(len(kicks)):
        rows[:, step] = along, left, slope
        wanted = limits[int((along + speed) / spacing) % len(limits)]
        speed += min(wanted - speed, ACCELERATION) * STEP_S
        metres = speed * STEP_S
        slope -= metres * (left / RETURN_M + 2 * slope) / RETURN_M
        slope += kicks[step] * 2 * WANDER_M * math.sqrt(metres / RETURN_M**3)
        along, left = along + metres, left + slope * metres
    return rows


def _lane_lines(road: Road, track: Track, along: np.ndarray, rows: slice) -> np.ndarray:
    points, headings = _line_at(road.circuit.line, (along[rows, None] + LANE_METRES).ravel())
    lines = [shifted_left(points, headings, side * road.lane_width_m / 2) for side in (1, -1)]
    level = [np.pad(line, ((0, 0), (0, 1))).reshape(-1, len(LANE_METRES), 3) for line in lines]
    return np.stack([track.seen_from(rows, line)[..., 1] for line in level], axis=1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class RoadFrames(DrawnFrames):
    circuit: Circuit
    camera: Camera
    poses: np.ndarray
    first_s: float

    def photo(self, index: int) -> DrawnPhoto:
        return DrawnPhoto(
            self.circuit, self.camera.at(self.first_s + index * STEP_S), Pose(*self.poses[index].tolist())
        )
