"""One run along a route in a town, and its scores."""

import itertools
import math
import time
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapwise.brains.brain_file import BrainFile
from lapwise.core.results import FINISHED, Result
from lapwise.core.trace import Trace
from lapwise.reports.metrics import measure
from lapwise.simulator.towns.drivers import TownDriver, TownExpert, brain_driver
from lapwise.simulator.towns.journey import Journey
from lapwise.simulator.towns.network import free_places, vehicles_in
from lapwise.simulator.towns.routes import Route
from lapwise.simulator.towns.settings import TrafficSettings

# The host's.
VEHICLE_PENALTY, STATIC_PENALTY, OTHER_PENALTY = 0.6, 0.65, 0.7
QUEUE_M = 10.0  # A standing car with a vehicle nearer than this is waiting behind it.


@dataclass(frozen=True)
class RouteRun:
    brain: str
    entrant: BrainFile | TownExpert
    route: Route
    route_number: int
    traffic: TrafficSettings
    shuffle_commands: bool = False
    timeout_s: float = 600
    repetition: int = 0
    seed: int = 0
    number: int = 0

    def journey(self) -> Journey:
        """Every brain meets the same colours, vehicles and phases of the lights."""
        rng = np.random.default_rng(self._draw)
        places = rng.permutation(free_places(self.route.town, *self.route.start[:2]))[: self._vehicles]
        return Journey(self.route, places, self.traffic.lights == "green", self.timeout_s, rng)

    @property
    def _vehicles(self) -> int:
        return vehicles_in(self.route.town, self.traffic.vehicles)

    @property
    def _draw(self) -> list[int]:
        return [self.seed, zlib.crc32(self.route.town.name.encode()), self.route_number, self.repetition]

    def perform(self) -> Result:
        started, journey = time.perf_counter(), self.journey()
        driver = self.entrant if isinstance(self.entrant, TownExpert) else brain_driver(self.entrant.runtime())
        told = _wrong_turns(self.route, np.random.default_rng([*self._draw, 1])) if self.shuffle_commands else None
        trace, gaps, cycle_seconds = _drive(journey, driver, told)
        scores, route = _scores(journey), self.route
        row = {
            "brain": self.brain,
            "circuit": route.town.name,
            "condition": "shuffled commands" if self.shuffle_commands else "standard",
            "route": self.route_number,
            "turns": " ".join(route.turns),
            "repetition": self.repetition,
            "outcome": scores.pop("outcome"),
            **measure(trace, route.line, route.length, route.start_m),
            **scores,
            "standing_gap_m": float(np.median(gaps)) if gaps else math.nan,
            "inference_ms": 1000 * float(np.median(cycle_seconds)),
            "wall_seconds": time.perf_counter() - started,
            "detail": "",
            "seed": self.seed,
            "simulator": "builtin",
            "brain_hash": self.entrant.fingerprint[:16],
            "circuit_hash": route.town.fingerprint,
            "route_hash": _hash(np.round([*route.start, route.length], 1).tolist(), route.lanes),
            "settings_hash": _hash(self._vehicles, self.traffic.lights, self.shuffle_commands),
        }
        course = {
            "route": route.line.points[route.line.index(route.start_m) : route.line.index(route.end_m) : 20]
            .round(1)
            .tolist(),
            "end": list(journey.pose[:2]),
            "infractions": journey.infractions.places,
        }
        return Result(row, course, trace)


def _hash(*settings: Any) -> str:
    return f"{zlib.crc32(repr(settings).encode()):08x}"


def _wrong_turns(route: Route, rng: np.random.Generator) -> list[int]:
    """For each junction, one of the other ways through it."""
    lanes, turns = route.town.lanes, []
    for before, own in ((lanes[a], lanes[b]) for a, b in itertools.pairwise(route.lanes) if lanes[b].junction):
        turns.append(int(rng.choice(sorted({lanes[way].turn for way in before.successors} - {own.turn}) or [own.turn])))
    return turns


def _drive(journey: Journey, driver: TownDriver, shuffled: list[int] | None) -> tuple[Trace, list[float], list[float]]:
    """Gives the trace, the gap at each stop behind a vehicle, and the time that each command took."""
    rows, gaps, cycle_seconds = [(0.0, *journey.pose, 0.0, 0.0)], [], []
    while not journey.ending:
        command, was_moving = journey.command, journey.speed > 0
        if command and shuffled:
            command = shuffled[sum(ends <= journey.along for _, ends, _ in journey.route.junctions)]
        started = time.perf_counter()
        pedals = driver(journey, command)
        cycle_seconds.append(time.perf_counter() - started)
        journey.step(pedals)
        rows.append((journey.seconds, *journey.pose, journey.speed, journey.turn_rate))
        if was_moving and not journey.speed and (gap := journey.traffic.gap_ahead()) < QUEUE_M:
            gaps.append(gap)
    return Trace(np.array(rows)), gaps, cycle_seconds


def _scores(journey: Journey) -> dict[str, Any]:
    route, faults, arrived = journey.route, journey.infractions, journey.ending == FINISHED
    completion = 1 if arrived else min(max((journey.along - route.start_m) / route.length, 0), 1)
    penalty = (
        VEHICLE_PENALTY**faults.vehicle_collisions
        * STATIC_PENALTY**faults.static_collisions
        * OTHER_PENALTY ** (faults.red_lights_run + (not arrived))
    )
    return {
        "outcome": "collision" if faults.vehicle_collisions else journey.ending,
        "percentage_completed": 100 * completion,
        "lap_seconds": journey.seconds if arrived else math.nan,
        "host_success": arrived,
        "route_length_m": route.length,
        "driven_m": journey.driven_m,
        "first_collision_m": faults.first_collision_m,
        "collisions": faults.vehicle_collisions + faults.static_collisions,
        "red_lights_run": faults.red_lights_run,
        "lights_passed": faults.lights_passed,
        "driving_score": completion * penalty,
    }
