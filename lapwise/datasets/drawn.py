"""Frames from the simulator, which are stored as poses and drawn when asked for."""

from abc import ABC, abstractmethod

import numpy as np

from lapwise.brains.runtime import View
from lapwise.simulator.car import DrawnPhoto
from lapwise.simulator.towns.scenery import TownPhoto


class DrawnFrames(ABC):
    @abstractmethod
    def photo(self, index: int) -> DrawnPhoto | TownPhoto: ...

    def frame(self, index: int) -> np.ndarray:
        return self.photo(index).frame()

    def view(self, index: int, view: View) -> np.ndarray:
        return self.photo(index).view(view)

    def name(self, index: int) -> str:
        return "the simulator at {:.2f},{:.2f},{:.3f}".format(*self.photo(index).pose)
