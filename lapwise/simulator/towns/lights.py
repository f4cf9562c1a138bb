"""Traffic lights. As in CARLA's small towns, every junction has them, and gives its roads green one at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lapwise.brains.runtime import GREEN, RED, YELLOW
from lapwise.simulator.towns.town import Town

GREEN_S, YELLOW_S, CLEARING_S = 10.0, 3.0, 2.0
PHASE_S = GREEN_S + YELLOW_S + CLEARING_S
STOP_LINE_M = 3.0  # Before the junction, where the light stands.


@dataclass(frozen=True, eq=False)
class Lights:
    """One light for each lane that enters a junction, in the order of `lit_lanes`."""

    offsets_s: np.ndarray
    periods_s: np.ndarray
    all_green: bool = False

    @classmethod
    def at_random_phases(cls, town: Town, rng: np.random.Generator, all_green: bool = False) -> Self:
        approaches = [(town.junction_after(lane), town.lanes[lane].road) for lane in lit_lanes(town)]
        roads: dict[str | None, list[str]] = {}
        for junction, road in dict.fromkeys(approaches):
            roads.setdefault(junction, []).append(road)
        starts = {junction: rng.uniform(0, PHASE_S * len(around)) for junction, around in roads.items()}
        offsets = [starts[junction] + PHASE_S * roads[junction].index(road) for junction, road in approaches]
        return cls(
            np.array(offsets), np.array([PHASE_S * len(roads[junction]) for junction, _ in approaches]), all_green
        )

    def states(self, seconds: float) -> np.ndarray:
        if self.all_green:
            return np.full(len(self.offsets_s), GREEN)
        return _STATES[_CHANGES_S.searchsorted((seconds + self.offsets_s) % self.periods_s)]


_CHANGES_S, _STATES = np.array([GREEN_S, GREEN_S + YELLOW_S]), np.array([GREEN, YELLOW, RED])


def lit_lanes(town: Town) -> list[int]:
    return [lane for lane in range(len(town.lanes)) if town.junction_after(lane) is not None]
