"""One drive along a route, in CARLA's steps of 0.05 s: the car, the traffic, and what it did wrong."""

import bisect
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lapwise.brains.runtime import LANE_FOLLOW, NO_LIGHT, RED
from lapwise.core.results import FINISHED
from lapwise.core.trace import Pose
from lapwise.simulator.towns.lights import STOP_LINE_M, Lights
from lapwise.simulator.towns.routes import Route
from lapwise.simulator.towns.scenery import SHOULDER_M, Scenery, TownPhoto
from lapwise.simulator.towns.traffic import YAW, Traffic, touched_vehicle

STEP_S = 0.05
WHEELBASE_M, FULL_LOCK_RAD = 2.9, math.radians(70)
FULL_THROTTLE, FULL_BRAKE, ROLLING = 4.0, 8.0, 0.15  # m/s2
DRAG_PER_S = 0.08
LIGHT_ZONE_M = 20.0  # Within this of its stop line, the car is told a light's state.
ARRIVAL_M = 1.5  # The host's.
OFF_ROUTE_M = 6.0
STALL_S = 180.0  # Several cycles of the lights.
SAME_COLLISION_M = 1.0  # The host's.


class Pedals(NamedTuple):
    throttle: float
    steer: float  # Positive to the right.
    brake: float


@dataclass
class Infractions:
    vehicle_collisions: int = 0
    static_collisions: int = 0
    red_lights_run: int = 0
    lights_passed: int = 0
    first_collision_m: float = math.nan  # The distance driven by then.
    places: list[tuple[float, float, str]] = field(default_factory=list)


class Journey:
    """A collision with a vehicle blocks the car but, as in the host, does not end its drive."""

    def __init__(
        self,
        route: Route,
        places: np.ndarray,
        all_green: bool,
        timeout_s: float,
        rng: np.random.Generator,
        start: Pose | None = None,
    ) -> None:
        """Other vehicles start at `places`."""
        self.route, self._timeout_s, self._end = route, timeout_s, route.end
        self.scenery = Scenery.of(route.town, rng)
        lights = Lights.at_random_phases(route.town, rng, all_green)
        self.traffic = Traffic(route.town, route.lanes, places, lights, timeout_s, rng)
        self.pose, self.speed, self.turn_rate = start or route.start, 0.0, 0.0
        self.steps, self.driven_m, self.along = 0, 0.0, route.start_m
        self.infractions = Infractions()
        self.ending: str | None = None
        self._moved_at = (0.0, 0.0)  # The last clear progress, and its time.
        self._collided_at = -math.inf
        self._locate()

    @property
    def seconds(self) -> float:
        return self.steps * STEP_S

    @property
    def command(self) -> int:
        return self.route.command_at(self.along)

    @property
    def light(self) -> int:
        return self.traffic.light_of(self.route.lanes[self._leg]) if 0 < self._to_line < LIGHT_ZONE_M else NO_LIGHT

    def vehicle_poses(self) -> np.ndarray:
        return self.traffic.vehicles[:, : YAW + 1].astype(np.float32)

    def photograph(self) -> TownPhoto:
        return TownPhoto(self.scenery, self.traffic.lights, self.seconds, self.vehicle_poses())

    def step(self, pedals: Pedals) -> None:
        light = self.light
        self._drive(pedals)
        self._locate()
        if light != NO_LIGHT and self._to_line <= 0:
            self.infractions.lights_passed += 1
            if light == RED:
                self.infractions.red_lights_run += 1
                self.infractions.places.append((*self.pose[:2], "red light"))
        self.steps += 1
        self.traffic.advance(self.seconds, STEP_S)
        self.ending = self._judge()

    def _drive(self, pedals: Pedals) -> None:
        """A kinematic bicycle, with its pose midway between the axles."""
        throttle, steer, brake = (min(max(value, low), 1) for value, low in zip(pedals, (0, -1, 0), strict=True))
        acceleration = FULL_THROTTLE * throttle - FULL_BRAKE * brake - ROLLING - DRAG_PER_S * self.speed
        speed = max(0.0, self.speed + acceleration * STEP_S)
        slip = math.atan(math.tan(-steer * FULL_LOCK_RAD) / 2)
        turn_rate = speed * math.sin(slip) / (WHEELBASE_M / 2)
        (x, y, yaw), metres = self.pose, speed * STEP_S
        course = yaw + slip + turn_rate * STEP_S / 2
        pose = Pose(x + metres * math.cos(course), y + metres * math.sin(course), yaw + turn_rate * STEP_S)
        if other := touched_vehicle(self.traffic.vehicles, *pose):
            if self.driven_m > self._collided_at + SAME_COLLISION_M:
                self.infractions.vehicle_collisions += 1
                self._note_collision()
            self._collided_at = self.driven_m
            theirs = self.traffic.vehicles[other, :2]
            if math.dist(pose[:2], theirs) < math.dist(self.pose[:2], theirs):
                pose, speed, turn_rate, metres = self.pose, 0.0, 0.0, 0.0
        self.pose, self.speed, self.turn_rate, self.driven_m = pose, speed, turn_rate, self.driven_m + metres

    def _note_collision(self) -> None:
        self.infractions.places.append((*self.pose[:2], "collision"))
        if math.isnan(self.infractions.first_collision_m):
            self.infractions.first_collision_m = self.driven_m

    def _locate(self) -> None:
        starts = self.route.lane_starts
        self.along, self.left = self.route.line.locate(self.pose.x, self.pose.y, self.along)
        self._leg = bisect.bisect(starts, self.along, 1, len(starts) - 1) - 1
        on_lane = min(self.along, starts[-1] - 1e-3) - starts[self._leg]
        self._to_line = starts[self._leg + 1] - STOP_LINE_M - self.along
        self.traffic.vehicles[0] = *self.pose, self.speed, on_lane, self._leg

    def _judge(self) -> str | None:
        if self.along > self._moved_at[0] + 1:
            self._moved_at = self.along, self.seconds
        if abs(self.along - self.route.end_m) < OFF_ROUTE_M and math.dist(self.pose[:2], self._end[:2]) < ARRIVAL_M:
            return FINISHED
        if abs(self.left) > 2 and self._is_off_the_road():
            self.infractions.static_collisions += 1
            self._note_collision()
            return "off_road"
        if abs(self.left) > OFF_ROUTE_M or self.along < self._moved_at[0] - OFF_ROUTE_M:
            return "wrong_turn" if self.command != LANE_FOLLOW else "off_route"
        if self.along > self.route.end_m + OFF_ROUTE_M:
            return "missed_target"
        if self.seconds > self._moved_at[1] + STALL_S:
            return "stalled"
        return "timeout" if self.seconds >= self._timeout_s else None

    def _is_off_the_road(self) -> bool:
        """Its middle is past the kerb, where the poles stand."""
        lane, _, away = self.route.town.nearest(self.pose.x, self.pose.y)
        return away > self.route.town.lanes[lane].width / 2 + SHOULDER_M
