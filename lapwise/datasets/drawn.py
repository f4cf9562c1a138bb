"""What the simulator's datasets share: places that are never tested on, and frames that are drawn when asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.episode import Episode
from lapwise.simulator.car import DrawnPhoto
from lapwise.simulator.towns.scenery import TownPhoto

FIRST_TRAINING_SEED = 2**40  # Far above any seed that is typed, so that `random:SEED` is always unseen.

Drive = Callable[[int], Episode]  # An episode at one place, given how many frames are still wanted in all.


def training_seed(rng: np.random.Generator) -> int:
    return FIRST_TRAINING_SEED + int(rng.integers(2**40))


def episodes_across(places: int, frames: int, episode_frames: int, visit: Callable[[], Drive]) -> Iterator[Episode]:
    """Episodes until there are `frames`, shared evenly among up to that many `places`. `visit` makes a new place."""
    places, done = min(places, math.ceil(frames / episode_frames)), 0
    for number in range(1, places + 1):
        drive = visit()
        while done < frames * number / places:
            episode = drive(frames - done)
            done += len(episode)
            if len(episode):
                yield episode


class DrawnFrames(ABC):
    @abstractmethod
    def photo(self, index: int) -> DrawnPhoto | TownPhoto: ...

    def frame(self, index: int) -> np.ndarray:
        return self.photo(index).frame()

    def view(self, index: int, view: View) -> np.ndarray:
        return self.photo(index).view(view)

    def name(self, index: int) -> str:
        return "the simulator at {:.2f},{:.2f},{:.3f}".format(*self.photo(index).pose)
