"""A simulated fleet: single frames from places in several countries, with the metadata that ZOD's frames have."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from lapwise.brains.runtime import View
from lapwise.core.episode import PATH, Dataset, Episode, Skipped
from lapwise.core.paths import TOO_SHORT
from lapwise.core.settings import Settings
from lapwise.core.trace import Pose
from lapwise.datasets.drawn import DrawnFrames, training_seed
from lapwise.datasets.road_rollouts import STEP_S, drive, poses_of, speed_limits
from lapwise.simulator.car import DrawnPhoto
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.roads import Weather, random_road, road_palette
from lapwise.simulator.vehicles import CAR


class Place(NamedTuple):
    country_code: str
    latitude: float
    longitude: float
    share: float  # Of the frames.
    wet: float
    snow: float


# The coordinates are real cities'. The rest is made up, to be as uneven as a real fleet.
PLACES = (
    Place("SE", 57.7, 12.0, 0.24, 0.3, 0.1),
    Place("SE", 59.3, 18.1, 0.08, 0.2, 0.2),
    Place("SE", 65.6, 22.2, 0.06, 0.05, 0.8),
    Place("NO", 59.9, 10.8, 0.04, 0.3, 0.4),
    Place("DE", 48.1, 11.6, 0.12, 0.2, 0.05),
    Place("DE", 52.5, 13.4, 0.08, 0.2, 0.02),
    Place("PL", 52.2, 21.0, 0.15, 0.15, 0.08),
    Place("IT", 45.5, 9.2, 0.08, 0.05, 0),
    Place("FR", 48.9, 2.4, 0.05, 0.15, 0),
    Place("GB", 51.5, -0.1, 0.07, 0.45, 0),
    Place("GB", 53.5, -2.2, 0.03, 0.55, 0.02),
)
KEEP_LEFT = ("GB",)
# Each one's share, how much it winds, the share of the usual speed at which it is driven, and its spread in degrees.
ROAD_TYPES = {
    "highway": (0.3, 0.0006, 1.3, 0.7),
    "arterial-rural": (0.4, 0.0012, 1.0, 0.5),
    "city": (0.3, 0.0016, 0.75, 0.08),
}
PACE: dict[Weather, float] = {"normal": 1, "wet": 0.95, "snow": 0.8}
SIGHT_M = (40, 200)  # Crests, hedges and buildings end the view somewhere between these, and sooner in bad weather.
CLEARNESS: dict[Weather, float] = {"normal": 1, "wet": 0.8, "snow": 0.6}
TRACK_S = 13.0  # After each frame. Slow driving does not cover the whole path in that time, as in ZOD.
FRAMES_A_ROAD = 20
TEST_EVERY = 6


class FleetData(Settings):
    frames: int = Field(6000, ge=400, le=200_000)  # Before the invalid ones are dropped.
    clear_view: bool = False  # Show all the road that a label covers, which a real frame rarely does.

    def episodes(self, rng: np.random.Generator) -> Iterator[Episode]:
        return iter(self.dataset(rng).episodes)

    def dataset(self, rng: np.random.Generator) -> Dataset:
        """Whole roads go to the validation side, so that its frames are of roads that were never trained on."""
        frames = FleetFrames()
        rows: list[dict[str, Any]] = []
        skipped: list[Skipped] = []
        roads, edges = self.frames // FRAMES_A_ROAD, np.cumsum([place.share for place in PLACES])
        for number in range(roads):
            place = PLACES[edges.searchsorted((number + 0.5) / roads)]  # In turn, so that each has roads on both sides.
            split = "train" if number % TEST_EVERY else "validation"
            for shot, row in _along_a_road(place, rng, self.clear_view):
                row = {"id": f"{len(rows) + len(skipped):06d}", "split": split, **row}
                if np.isfinite(row["holistic_path"]).all():
                    rows.append({**row, "frame": len(frames.shots), "time": np.nan})
                    frames.shots.append(shot)
                else:
                    skipped.append(Skipped(f"frame {row['id']}", TOO_SHORT, row))
        table = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        episodes = [
            Episode(
                frames, {name: column[table["split"] == split] for name, column in table.items()}, PATH, split, False
            )
            for split in ("train", "validation")
        ]
        return Dataset("simulated fleet", PATH, episodes, skipped, np.column_stack([table["speed"], table["w"]]))


class Shot(NamedTuple):
    circuit: Circuit
    pose: Pose
    weather: Weather
    colour_seed: int
    sight_m: float


def _along_a_road(place: Place, rng: np.random.Generator, clear_view: bool) -> Iterator[tuple[Shot, dict[str, Any]]]:
    road_type = str(rng.choice(list(ROAD_TYPES), p=[share for share, *_ in ROAD_TYPES.values()]))
    _, winding, pace, spread = ROAD_TYPES[road_type]
    road = random_road(training_seed(rng), place.country_code in KEEP_LEFT, winding).circuit
    limits, middle = speed_limits(road.line), rng.normal((place.latitude, place.longitude), (spread / 2, spread))
    for _ in range(FRAMES_A_ROAD):
        weather = list(PACE)[rng.choice(3, p=[1 - place.wet - place.snow, place.wet, place.snow])]
        speeds = np.minimum(limits * pace * PACE[weather] * rng.uniform(0.8, 1.2), 1.3 * limits)
        track, _ = drive(road.line, speeds, round(TRACK_S / STEP_S), False, rng)
        sight_m = max(CLEARNESS[weather] * rng.uniform(*SIGHT_M), clear_view * CAR.camera.reach_m)
        latitude, longitude = rng.normal(middle, 0.02)
        yield (
            Shot(road, Pose(*poses_of(track)[0].tolist()), weather, int(rng.integers(2**32)), sight_m),
            {
                "country_code": place.country_code,
                "road_condition": weather,
                "road_type": road_type,
                "latitude": latitude,
                "longitude": longitude,
                "speed": track.speeds()[0],
                "w": track.turn_rates()[0],
                "holistic_path": track.path_by_distance(0).astype(np.float32),
            },
        )


@dataclass(frozen=True, eq=False)
class FleetFrames(DrawnFrames):
    """Each view is kept once drawn, since a fleet has few frames and goes through them hundreds of times."""

    shots: list[Shot] = field(default_factory=list)
    _views: dict[tuple[int, View], np.ndarray] = field(default_factory=dict)

    def view(self, index: int, view: View) -> np.ndarray:
        if (index, view) not in self._views:
            self._views[index, view] = self.photo(index).view(view)
        return self._views[index, view]

    def photo(self, index: int) -> DrawnPhoto:
        circuit, pose, weather, colour_seed, sight_m = self.shots[index]
        palette = road_palette(np.random.default_rng(colour_seed), weather)
        return DrawnPhoto(replace(circuit, palette=palette), replace(CAR.camera, reach_m=sight_m), pose)
