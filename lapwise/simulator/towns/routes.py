"""A route: where to start, which way to turn at each junction, and where to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lapwise.brains.runtime import COMMANDS, LANE_FOLLOW
from lapwise.core.errors import LapwiseError
from lapwise.core.polylines import distances_along
from lapwise.core.trace import Pose
from lapwise.simulator.line import Line
from lapwise.simulator.towns.network import WAITING_PLACE_M
from lapwise.simulator.towns.town import Town

ANNOUNCED_M = 10.0  # The host gives a turn command this far before its junction.
FURTHEST_FROM_LANE_M = 3.0
RUN_OUT_M = 20.0  # Past the last junction, where a route has no end of its own.
MOST_TURNS = 100


@dataclass(frozen=True, eq=False)
class Route:
    """Distances count from the beginning of its first lane."""

    town: Town
    lanes: tuple[int, ...]
    start: Pose
    start_m: float
    end_m: float

    @cached_property
    def _points(self) -> list[np.ndarray]:
        return [self.town.lanes[lane].points for lane in self.lanes]

    @cached_property
    def line(self) -> Line:
        """It runs on straight beyond both ends, so that a car is never past them."""
        points, last = np.concatenate(self._points), self.town.lanes[self.lanes[-1]]
        beyond = points[-1] + 30 * np.array([math.cos(last.headings[-1]), math.sin(last.headings[-1])])
        return Line.through(np.vstack([points, beyond]), closed=False)

    @cached_property
    def lane_starts(self) -> list[float]:
        """And the last one's end."""
        along = distances_along(np.concatenate(self._points))
        return [0.0, *along[np.cumsum(list(map(len, self._points))) - 1].tolist()]

    @cached_property
    def junctions(self) -> list[tuple[float, float, int]]:
        """Where each turn is announced, where it ends, and its command."""
        lanes, starts = [self.town.lanes[lane] for lane in self.lanes], self.lane_starts
        return [
            (starts[leg] - ANNOUNCED_M, starts[leg + 1], lane.turn)
            for leg, lane in enumerate(lanes)
            if lane.junction is not None
        ]

    @property
    def length(self) -> float:
        return self.end_m - self.start_m

    @property
    def end(self) -> Pose:
        return self.line.pose_at(self.end_m)

    @property
    def turns(self) -> list[str]:
        return [COMMANDS[turn] for _, ends, turn in self.junctions if ends <= self.end_m]

    def command_at(self, along: float) -> int:
        return next((turn for begins, ends, turn in self.junctions if begins <= along < ends), LANE_FOLLOW)


def plan_route(town: Town, start: Pose, turns: Sequence[int], end: tuple[float, float] | None = None) -> Route:
    """Follow the lanes. A route that cannot be driven as it is written is refused."""
    first, start_m, away = town.nearest(*start)
    if away > FURTHEST_FROM_LANE_M:
        raise LapwiseError(
            f"no lane of {town.name} runs that way within {FURTHEST_FROM_LANE_M:g} m of its start. "
            "Poses are in the map's frame, where y and yaw are the opposite of CARLA's"
        )
    if town.lanes[first].junction is not None:
        raise LapwiseError("it starts inside a junction. Move its start onto a street")
    lanes = [first]
    for number, turn in enumerate(turns, 1):
        _follow_to_junction(town, lanes)
        ways = {town.lanes[lane].turn: lane for lane in town.lanes[lanes[-1]].successors if town.lanes[lane].junction}
        if turn not in ways:
            offered = " or ".join(COMMANDS[way] for way in ways)
            raise LapwiseError(
                f"its turn {number} is {COMMANDS[turn]}, "
                + (f"but there the road only goes {offered}" if ways else "but the road reaches no junction")
            )
        lanes.append(ways[turn])
    legs_before_last_street = len(lanes) if turns else 0
    _follow_to_junction(town, lanes)
    whole = Route(town, tuple(lanes), start, start_m, 0)
    earliest, latest = max(start_m, whole.lane_starts[legs_before_last_street]), whole.lane_starts[-1]
    stations = np.arange(earliest, latest + 0.05, 0.1)
    if end is None:
        return Route(town, whole.lanes, start, start_m, min(earliest + RUN_OUT_M, (earliest + latest) / 2))
    distances = np.hypot(*(whole.line.points[(stations / whole.line.spacing).astype(int)] - end).T)
    if not distances.min(initial=np.inf) <= FURTHEST_FROM_LANE_M:
        raise LapwiseError("its turns do not lead to the lane on which it ends")
    return Route(town, whole.lanes, start, start_m, float(stations[distances.argmin()]))


def _follow_to_junction(town: Town, lanes: list[int]) -> None:
    for _ in town.lanes:  # A ring has no junction.
        successors = town.lanes[lanes[-1]].successors
        if not successors or town.junction_after(lanes[-1]) is not None or successors[0] == lanes[-1]:
            return
        lanes.append(successors[0])


def wandering_route(town: Town, lane: int, along: float, junctions: int, rng: np.random.Generator) -> Route:
    """Random turns from a place on a lane, to the middle of the street after that many junctions, or a dead end."""
    lanes = [lane]
    _follow_to_junction(town, lanes)
    for _ in range(junctions):
        if town.junction_after(lanes[-1]) is not None:
            lanes.append(int(rng.choice(town.lanes[lanes[-1]].successors)))
            _follow_to_junction(town, lanes)
    lengths = [town.lanes[number].length for number in lanes]
    end_m = max(sum(lengths) - lengths[-1] / 2, (along + sum(lengths)) / 2 if len(lanes) == 1 else 0)
    return Route(town, tuple(lanes), town.lanes[lane].pose_at(along), along, end_m)


def sample_routes(town: Town, count: int, seed: int, turns: int = 2) -> list[Route]:
    rng, routes = np.random.default_rng(seed), []
    margin = WAITING_PLACE_M + ANNOUNCED_M
    streets = [number for number, lane in enumerate(town.lanes) if lane.junction is None and lane.length > margin]
    for _ in range(100 * count if streets else 0):
        lane = int(rng.choice(streets))
        route = wandering_route(town, lane, rng.uniform(3, town.lanes[lane].length - margin + 3), turns, rng)
        if len(route.turns) == turns:
            routes.append(route)
        if len(routes) == count:
            return routes
    raise LapwiseError(f"{town.name} has too few junctions for routes with {turns} turns.")
