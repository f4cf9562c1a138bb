"""A town as the arrays that its traffic drives on, with the places where vehicles can start."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.simulator.towns.lights import STOP_LINE_M, lit_lanes
from lapwise.simulator.towns.town import Town

HALF_LENGTH_M, HALF_WIDTH_M = 2.35, 0.925  # A Tesla Model 3.
GAP_M = 3.0  # Between standing vehicles.
CORNERING = 2.6  # m/s2
WAITING_PLACE_M = STOP_LINE_M + 1.5 + HALF_LENGTH_M  # From a waiting vehicle's middle to the junction.
PLACE_M = 2 * HALF_LENGTH_M + GAP_M + 0.5
USUAL_VEHICLES = 50
WAYS = 60  # A multiple of any likely number of ways on from a lane.

FIRST, COUNT, JUNCTION, LIGHT, APPROACH = range(5)  # A lane's columns.


class Network(NamedTuple):
    """An approach numbers a road into a junction, for its own lanes and those that continue them."""

    points: np.ndarray  # Rows of x, y, heading and the speed that the bend allows.
    lanes: np.ndarray
    lengths: np.ndarray
    successors: np.ndarray  # Each row repeats its lane's, or holds -1.
    places: np.ndarray  # Rows of lane, metres along it, x, y and yaw, where vehicles can start.


@lru_cache(maxsize=4)
def network_of(town: Town) -> Network:
    lanes = np.full((len(town.lanes), 5), -1)
    lanes[:, COUNT] = [len(lane.points) for lane in town.lanes]
    lanes[:, FIRST] = np.cumsum(lanes[:, COUNT]) - lanes[:, COUNT]
    junctions: dict[str | None, int] = {None: -1}
    lanes[:, JUNCTION] = [junctions.setdefault(lane.junction, len(junctions)) for lane in town.lanes]
    approaches: dict[tuple[str | None, str], int] = {}
    for light, number in enumerate(lit_lanes(town)):
        lane = town.lanes[number]
        lanes[number, LIGHT] = light
        approach = approaches.setdefault((town.junction_after(number), lane.road), len(approaches))
        lanes[[number, *lane.successors], APPROACH] = approach
    points, places = [], []
    for number, lane in enumerate(town.lanes):
        # Over two metres, so that the corners between a map's pieces do not count as bends.
        headings, spacing = np.pad(lane.headings, 2, "edge"), max(lane.length, 0.1) / (len(lane.points) - 1)
        curvatures = np.abs(headings[4:] - headings[:-4]) / (4 * spacing)
        points.append(np.column_stack([lane.points, lane.headings, np.sqrt(CORNERING / (curvatures + 1e-4))]))
        if lane.junction is None:
            stations = np.arange(lane.length - WAITING_PLACE_M, HALF_LENGTH_M, -PLACE_M)
            places += [(number, along, *lane.pose_at(along)) for along in stations]
    return Network(
        np.concatenate(points),
        lanes,
        np.array([max(lane.length, 1e-3) for lane in town.lanes]),
        np.array([np.resize(lane.successors or -1, WAYS) for lane in town.lanes]),
        np.reshape(places, (-1, 5)),
    )


def free_places(town: Town, x: float, y: float, within_m: float = math.inf) -> np.ndarray:
    """Where other vehicles can start when the brain's car is at x, y."""
    places = network_of(town).places
    distances = np.hypot(places[:, 2] - x, places[:, 3] - y)
    return places[(distances > PLACE_M) & (distances < within_m)]


def vehicles_in(town: Town, wanted: int | None) -> int:
    most = len(network_of(town).places) // 3  # Any more would lock the junctions.
    if wanted is not None and wanted > most:
        raise LapwiseError(f"{town.name} has room for {most} other vehicles, not {wanted}. Lower traffic.vehicles.")
    return min(USUAL_VEHICLES, most) if wanted is None else wanted
