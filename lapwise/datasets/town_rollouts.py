"""Episodes from towns: the car is driven imperfectly among traffic, and the expert labels every frame."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from lapwise.core.episode import CARLA, Episode
from lapwise.core.settings import Settings
from lapwise.datasets.drawn import DrawnFrames, Drive, episodes_across, training_seed
from lapwise.simulator.towns.catalogue import load_town
from lapwise.simulator.towns.drivers import TownDriver, TownExpert
from lapwise.simulator.towns.journey import STEP_S, Journey, Pedals
from lapwise.simulator.towns.lights import Lights
from lapwise.simulator.towns.network import WAITING_PLACE_M, free_places
from lapwise.simulator.towns.routes import wandering_route
from lapwise.simulator.towns.scenery import Scenery, TownPhoto
from lapwise.simulator.towns.town import Town

NEIGHBOURHOOD_M = 75.0  # Only these vehicles could come into sight in one episode.
LONGEST_WAIT_S = 1.5  # More of the same frame teaches nothing.
NOISE_MEMORY = 0.93
STEER_NOISE, PEDAL_NOISE = 0.07, 0.3
START_OFFSET_M, START_TURN_RAD = 0.45, 0.1


class TownData(Settings):
    frames: int = Field(100_000, ge=100, le=10_000_000)
    towns: int = Field(40, ge=1, le=1000)  # Generated ones, unless `town` names one.
    town: str | None = None
    episode_frames: int = Field(240, ge=2, le=100_000)
    crowding: float = Field(0.35, ge=0, le=0.6)  # The largest share of the places on the streets that vehicles take.
    lights: Literal["cycle", "green"] = "cycle"
    expert: TownExpert = TownExpert()
    recovery: bool = True

    def episodes(self, rng: np.random.Generator, student: Callable[[], TownDriver] | None = None) -> Iterator[Episode]:
        """Each has its own colours, traffic and phases of the lights."""

        def visit() -> Drive:
            town = load_town(self.town or f"town:{training_seed(rng)}")
            return lambda _: self._drive(self._journey(town, rng), rng, student() if student else None)

        return episodes_across(1 if self.town else self.towns, self.frames, self.episode_frames, visit)

    def _journey(self, town: Town, rng: np.random.Generator) -> Journey:
        """Many start at a junction, since few would otherwise see a light turn green."""
        lane = int(rng.choice([number for number, lane in enumerate(town.lanes) if lane.junction is None]))
        room = max(0, town.lanes[lane].length - WAITING_PLACE_M)
        before_junction = rng.choice([abs(rng.normal(0, 1.5)) - 1, rng.uniform(0, 35), rng.uniform(0, room)])
        junctions = 1 + self.episode_frames // 200
        route = wandering_route(town, lane, max(0, room - before_junction), junctions, rng)
        places = free_places(town, *route.start[:2], NEIGHBOURHOOD_M + self.episode_frames * STEP_S)
        places = places[rng.random(len(places)) < rng.uniform(0, self.crowding)]
        severity = rng.uniform(0, 1.3) * self.recovery
        left, turn = np.clip(severity * rng.normal(0, 1, 2), -2.2, 2.2) * (START_OFFSET_M, START_TURN_RAD)
        start = route.line.pose_at(route.start_m, left, turn)
        journey = Journey(route, places, self.lights == "green", self.episode_frames * STEP_S, rng, start)
        safe = min(self.expert.top_speed_km_h / 3.6, journey.traffic.allowed_speed(self.expert.gap_m, True))
        journey.speed = max(0, rng.choice([0, rng.uniform(0, 1.2) * safe, safe]))
        return journey

    def _drive(self, journey: Journey, rng: np.random.Generator, student: TownDriver | None) -> Episode:
        severity = rng.uniform(0, 1.2, 2) ** 2 * self.recovery * math.sqrt(1 - NOISE_MEMORY**2)
        kicks = rng.normal(0, severity * (STEER_NOISE, PEDAL_NOISE), (self.episode_frames + 1, 2)).tolist()
        rows, poses, swerve, surge, waited_s = [], [], 0.0, 0.0, 0.0
        while not (journey.ending or journey.infractions.vehicle_collisions or waited_s > LONGEST_WAIT_S):
            command = journey.command
            label = self.expert(journey, command)
            rows.append((journey.seconds, *label, journey.speed, command, journey.light))
            poses.append(journey.vehicle_poses())
            throttle, steer, brake = student(journey, command) if student else label
            swerve, surge = (NOISE_MEMORY * was + kick for was, kick in zip((swerve, surge), kicks.pop(), strict=True))
            journey.step(Pedals(throttle + max(surge, 0), steer + swerve, brake + max(-surge, 0) / 2))
            waited_s = waited_s + STEP_S if journey.speed < 0.3 else 0
        table = dict(zip(("time", *CARLA.columns), np.transpose(rows), strict=True))
        frames = TownFrames(journey.scenery, journey.traffic.lights, np.array(poses))
        return Episode(frames, {**table, "frame": np.arange(len(rows))}, CARLA)


@dataclass(frozen=True, eq=False)
class TownFrames(DrawnFrames):
    scenery: Scenery
    lights: Lights
    poses: np.ndarray  # Of all vehicles, for each frame.

    def photo(self, index: int) -> TownPhoto:
        return TownPhoto(self.scenery, self.lights, index * STEP_S, self.poses[index])
