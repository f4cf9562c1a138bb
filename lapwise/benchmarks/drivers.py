"""What can be entered in a benchmark, and how each kind drives."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lapwise.brains.brain_file import BrainFile
from lapwise.brains.runtime import Pilot, Runtime
from lapwise.core.trace import STOP, Command
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.expert import Expert
from lapwise.simulator.simulation import Driver, Sighting
from lapwise.simulator.vehicles import F1, Vehicle


class Entrant(Protocol):
    """A brain in a form that can be sent to a worker. Each run gets a fresh driver, so that nothing carries over."""

    @property
    def fingerprint(self) -> str: ...

    @property
    def vehicle(self) -> Vehicle: ...

    def driver(self, circuit: Circuit, rng: np.random.Generator) -> AbstractContextManager[Driver]: ...


class BrainDriver:
    def __init__(self, runtime: Runtime, vehicle: Vehicle = F1) -> None:
        self._pilot, self.has_state = Pilot(runtime, vehicle.command), runtime.is_recurrent or bool(runtime.inputs)
        self._last = STOP  # The car has no inertia, so this is its speed too.

    def command(self, sighting: Sighting) -> Command:
        self._last = Command(*self._pilot.command(sighting.stamp, sighting.photo.view, speed=self._last.v))
        return self._last


@dataclass(frozen=True)
class BrainEntrant:
    brain: BrainFile
    vehicle: Vehicle = F1

    @property
    def fingerprint(self) -> str:
        return self.brain.fingerprint

    @contextmanager
    def driver(self, circuit: Circuit, rng: np.random.Generator) -> Iterator[Driver]:
        yield BrainDriver(self.brain.runtime(), self.vehicle)


class ExpertEntrant:
    fingerprint = "expert"
    vehicle = F1

    @contextmanager
    def driver(self, circuit: Circuit, rng: np.random.Generator) -> Iterator[Driver]:
        yield Expert(circuit.line)
