"""The vehicles of a town. They keep to their lanes, follow, stop at lights and yield at junctions.

Vehicle 0 is the brain's car, which is moved from outside. The expert asks the same rules how fast that one may go.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from lapwise.brains.runtime import GREEN, NO_LIGHT, RED
from lapwise.simulator.towns.lights import Lights
from lapwise.simulator.towns.network import (
    APPROACH,
    COUNT,
    FIRST,
    GAP_M,
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    JUNCTION,
    LIGHT,
    PLACE_M,
    WAITING_PLACE_M,
    WAYS,
    network_of,
)
from lapwise.simulator.towns.town import Town

CLEARANCE_M = HALF_WIDTH_M + 0.25  # Anything this near a vehicle's path is in its way.
TOP_SPEED = 30 / 3.6
ACCELERATION, BRAKING, HARD_BRAKING = 2.5, 3.0, 5.0  # m/s2
REACTION_S = 0.6
SIGHT_M = 30.0
BEND_SIGHT_M = 10.0  # No further than a turn is announced, so that a student knows as much.
OVERRUN_M = 2.5  # Further past its waiting place than this, a vehicle carries on whatever the light.
GONE = 1e8  # Where a vehicle goes when its road ends.

X, Y, YAW, SPEED, ALONG, LEG = range(6)  # A vehicle's columns. Its leg is a position in its plan, a list of lanes.


class Traffic:
    def __init__(
        self,
        town: Town,
        own_lanes: tuple[int, ...],
        places: np.ndarray,
        lights: Lights,
        seconds: float,
        rng: np.random.Generator,
    ) -> None:
        """A vehicle starts at each of `places`, with random turns planned for that many `seconds`."""
        self._network, self.lights = network_of(town), lights
        self.vehicles = np.zeros((1 + len(places), 6))
        self.vehicles[1:, [ALONG, X, Y, YAW]] = places[:, 1:]
        legs = len(own_lanes) + 8 + int(min(seconds, 7200) / 2)
        self._plans = np.full((len(self.vehicles), legs), -1)
        self._plans[1:, 0] = places[:, 0]
        self._draws = rng.integers(WAYS, size=self._plans.shape)
        for own in range(1, len(self.vehicles)):
            _plan_onward(self._network.successors, self._plans[own], self._draws[own], 0)
        self._plans[0, : len(own_lanes)] = own_lanes
        self._states = lights.states(0)

    def advance(self, now_s: float, step_s: float) -> None:
        self._states = self.lights.states(now_s)
        _advance(*self._network[:4], self.vehicles, self._plans, self._draws, self._states, step_s)

    def allowed_speed(self, gap_m: float, obeys_lights: bool) -> float:
        """For the brain's car. It is negative past the place where it should have stopped."""
        return _allowed_speed(*self._network[:3], self.vehicles, self._plans, self._states, 0, gap_m, obeys_lights)

    def gap_ahead(self) -> float:
        return _gap_ahead(*self._network[:3], self.vehicles, self._plans, 0)

    def light_of(self, lane: int) -> int:
        light = self._network.lanes[lane, LIGHT]
        return NO_LIGHT if light < 0 else int(self._states[light])


@njit(inline="always")
def _point(points: np.ndarray, lanes: np.ndarray, lengths: np.ndarray, lane: int, along: float, column: int) -> float:
    place = min(max(along / lengths[lane], 0.0), 1 - 1e-9) * (lanes[lane, COUNT] - 1)
    row, share = lanes[lane, FIRST] + int(place), place % 1
    return float(points[row, column] * (1 - share) + points[row + 1, column] * share)


@njit(inline="always")
def _onward(lengths: np.ndarray, plans: np.ndarray, own: int, leg: int, along: float) -> tuple[int, float]:
    """Carry a distance past the ends of lanes. The leg's lane is -1 past the end of the plan."""
    while plans[own, leg] >= 0 and along > lengths[plans[own, leg]]:
        leg, along = leg + 1, along - lengths[plans[own, leg]]
    return leg, along


@njit(inline="always")
def _stopping_speed(metres: float) -> float:
    if metres < 0:
        return metres / REACTION_S
    return math.sqrt(2 * BRAKING * metres + (BRAKING * REACTION_S) ** 2) - BRAKING * REACTION_S


@njit(cache=True)
def _gap_ahead(points: Any, lanes: Any, lengths: Any, vehicles: Any, plans: Any, own: int) -> float:
    """From the front bumper, along the planned lanes, to the first vehicle in the way."""
    gap, step = SIGHT_M, 0.5
    own_cos, own_sin = math.cos(vehicles[own, YAW]), math.sin(vehicles[own, YAW])
    for other in range(len(vehicles)):
        dx, dy = vehicles[other, X] - vehicles[own, X], vehicles[other, Y] - vehicles[own, Y]
        if other == own or dx * dx + dy * dy > (gap + 3 * HALF_LENGTH_M) ** 2 or dx * own_cos + dy * own_sin < 0:
            continue
        cos, sin = math.cos(vehicles[other, YAW]), math.sin(vehicles[other, YAW])
        leg, along, ahead = int(vehicles[own, LEG]), vehicles[own, ALONG] + 1, 1.0
        while ahead < gap + HALF_LENGTH_M:
            leg, along = _onward(lengths, plans, own, leg, along)
            if plans[own, leg] < 0:
                break
            dx = _point(points, lanes, lengths, plans[own, leg], along, X) - vehicles[other, X]
            dy = _point(points, lanes, lengths, plans[own, leg], along, Y) - vehicles[other, Y]
            beyond_end, beyond_side = abs(dx * cos + dy * sin) - HALF_LENGTH_M, abs(dy * cos - dx * sin) - HALF_WIDTH_M
            apart = math.sqrt(max(beyond_end, 0) ** 2 + max(beyond_side, 0) ** 2)
            if apart < CLEARANCE_M:
                gap = min(gap, ahead + apart - HALF_LENGTH_M)
                break
            stride = max(step, apart - CLEARANCE_M)
            along, ahead = along + stride, ahead + stride
    return gap


@njit(inline="always")
def _can_wait(lanes: Any, lengths: Any, vehicles: Any, states: Any, own: int, lane: int) -> bool:
    """Whether a vehicle on a lane with a light is still free to stop for its junction."""
    to_go = lengths[lane] - WAITING_PLACE_M - vehicles[own, ALONG]
    if states[lanes[lane, LIGHT]] == RED:
        return bool(to_go > -OVERRUN_M)
    return bool(to_go + 1 > vehicles[own, SPEED] ** 2 / (2 * HARD_BRAKING))


@njit(cache=True)
def _junction_is_taken(lanes: Any, lengths: Any, vehicles: Any, plans: Any, states: Any, own: int) -> bool:
    """By a vehicle from another road, which is in it or can no longer stop for it."""
    lane, inner = plans[own, int(vehicles[own, LEG])], plans[own, int(vehicles[own, LEG]) + 1]
    for other in range(len(vehicles) if inner >= 0 else 0):
        leg = int(vehicles[other, LEG])
        theirs = plans[other, leg]
        if theirs >= 0 and lanes[theirs, LIGHT] >= 0 and not _can_wait(lanes, lengths, vehicles, states, other, theirs):
            theirs = plans[other, leg + 1]
        is_here = theirs >= 0 and lanes[theirs, JUNCTION] == lanes[inner, JUNCTION]
        if is_here and lanes[theirs, APPROACH] != lanes[lane, APPROACH]:
            return True
    return False


@njit(cache=True)
def _exit_is_full(lengths: Any, vehicles: Any, plans: Any, own: int) -> bool:
    """Whether a vehicle would have to wait inside the junction. The brain's car cannot see that, so never asks."""
    leg, queue = int(vehicles[own, LEG]), 0
    if own == 0 or plans[own, leg + 1] < 0 or plans[own, leg + 2] < 0:
        return False
    for other in range(len(vehicles)):
        theirs = plans[other, int(vehicles[other, LEG])]
        queue += theirs == plans[own, leg + 1] or theirs == plans[own, leg + 2]
    return bool(queue > max(0, (lengths[plans[own, leg + 2]] - WAITING_PLACE_M - HALF_LENGTH_M) / PLACE_M))


@njit(cache=True)
def _plan_onward(successors: Any, plan: Any, draws: Any, from_leg: int) -> None:
    for leg in range(from_leg + 1, len(plan) - 1):
        plan[leg] = -1 if plan[leg - 1] < 0 else successors[plan[leg - 1], draws[leg] % WAYS]


@njit(cache=True)
def _allowed_speed(
    points: Any, lanes: Any, lengths: Any, vehicles: Any, plans: Any, states: Any, own: int, gap_m: float, obeys: bool
) -> float:
    """What lies ahead is taken to stand still, since one frame does not show that it moves."""
    speed = _stopping_speed(_gap_ahead(points, lanes, lengths, vehicles, plans, own) - gap_m)
    leg, along = int(vehicles[own, LEG]), vehicles[own, ALONG]
    lane = plans[own, leg]
    to_go = lengths[lane] - WAITING_PLACE_M - along
    if (
        lanes[lane, LIGHT] >= 0
        and to_go < SIGHT_M
        and _can_wait(lanes, lengths, vehicles, states, own, lane)
        and (
            (obeys and states[lanes[lane, LIGHT]] != GREEN)
            or _junction_is_taken(lanes, lengths, vehicles, plans, states, own)
            or _exit_is_full(lengths, vehicles, plans, own)
        )
    ):
        speed = min(speed, _stopping_speed(to_go))
    for ahead in range(int(BEND_SIGHT_M) + 1):
        leg, along = _onward(lengths, plans, own, leg, along + (ahead > 0))
        if plans[own, leg] < 0:
            break
        bend = _point(points, lanes, lengths, plans[own, leg], along, 3)
        speed = min(speed, math.sqrt(bend**2 + 2 * BRAKING * max(0, ahead - 2)))
    return speed


@njit(cache=True)
def _advance(
    points: Any,
    lanes: Any,
    lengths: Any,
    successors: Any,
    vehicles: Any,
    plans: Any,
    draws: Any,
    states: Any,
    step_s: float,
) -> None:
    """One after another, so that two never claim a junction at once."""
    for own in range(1, len(vehicles)):
        if vehicles[own, X] >= GONE:
            continue
        allowed = min(TOP_SPEED, _allowed_speed(points, lanes, lengths, vehicles, plans, states, own, GAP_M, True))
        was, leg = vehicles[own, SPEED], int(vehicles[own, LEG])
        if was < 0.5 and lanes[plans[own, leg], LIGHT] >= 0 and _exit_is_full(lengths, vehicles, plans, own):
            draws[own, leg + 1] += 1  # Try another way, or the queues round a small block would wait for each other.
            _plan_onward(successors, plans[own], draws[own], leg)
        speed = max(min(allowed, was + ACCELERATION * step_s), was - 2 * HARD_BRAKING * step_s, 0)
        leg, along = _onward(lengths, plans, own, leg, vehicles[own, ALONG] + speed * step_s)
        vehicles[own, SPEED], vehicles[own, ALONG], vehicles[own, LEG] = speed, along, leg
        for column in (X, Y, YAW):
            lane = plans[own, leg]
            vehicles[own, column] = GONE if lane < 0 else _point(points, lanes, lengths, lane, along, column)


@njit(cache=True)
def touched_vehicle(vehicles: np.ndarray, x: float, y: float, yaw: float) -> int:
    """The other vehicle that the brain's car would touch in that pose, or 0. None of their four axes parts them."""
    for other in range(1, len(vehicles)):
        dx, dy, turn = vehicles[other, X] - x, vehicles[other, Y] - y, vehicles[other, YAW] - yaw
        if dx * dx + dy * dy > 4 * (HALF_LENGTH_M**2 + HALF_WIDTH_M**2):
            continue
        cos, sin, touches = abs(math.cos(turn)), abs(math.sin(turn)), True
        for axis in (yaw, yaw + turn):
            ahead, aside = dx * math.cos(axis) + dy * math.sin(axis), dy * math.cos(axis) - dx * math.sin(axis)
            touches &= abs(ahead) < HALF_LENGTH_M * (1 + cos) + HALF_WIDTH_M * sin
            touches &= abs(aside) < HALF_WIDTH_M * (1 + cos) + HALF_LENGTH_M * sin
        if touches:
            return other
    return 0
