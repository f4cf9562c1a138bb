"""One run: a brain on a circuit in a condition. It carries all that it needs, so any machine can perform it."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapwise.benchmarks.conditions import Condition, FaultyCamera
from lapwise.benchmarks.drivers import Entrant
from lapwise.benchmarks.metrics import result_of
from lapwise.core.results import Result
from lapwise.simulator.camera import Camera
from lapwise.simulator.car import BuiltInCar, Car
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.simulation import BrainFailure, Driver, Simulation
from lapwise.simulator.steward import Goal, Outcome


@dataclass(frozen=True)
class Venue:
    name: str
    source: str  # What the user called it.
    imported: Circuit | None  # Generated circuits are made where they are driven, which keeps the parent small.
    goal: Goal
    perfect_lap: np.ndarray | None = None

    def circuit(self) -> Circuit:
        return self.imported or load_circuit(self.source)


@dataclass(frozen=True)
class Run:
    brain: str
    entrant: Entrant
    venue: Venue
    condition_name: str = "standard"
    condition: Condition = Condition()  # noqa: RUF009 (It is frozen.)
    repetition: int = 0
    seed: int = 0
    simulator: str = "builtin"
    number: int = 0

    def streams(self) -> list[np.random.Generator]:
        """For the start, the clocks, the camera's faults and the brain. Every brain and condition meets the same ones."""
        return np.random.default_rng([self.seed, zlib.crc32(self.venue.name.encode()), self.repetition]).spawn(4)

    def camera(self) -> Camera:
        return self.condition.camera(self.entrant.camera)

    def faults(self) -> FaultyCamera:
        return FaultyCamera(self.condition, int(self.streams()[2].integers(2**32)), self.camera().frame_size)


def perform(run: Run) -> Result:
    started, plain = time.perf_counter(), run.venue.circuit()
    circuit, (for_start, for_clocks, _, for_brain) = run.condition.circuit(plain), run.streams()
    with run.entrant.driver(circuit, for_brain) as driver, _car(run, circuit) as car:
        start = run.condition.start(circuit, for_start)
        simulation = Simulation(car, circuit.line, start, run.venue.goal, run.condition, for_clocks)
        detail, cycle_seconds = _drive(simulation, driver, run.faults())
    labels: dict[str, Any] = {
        "brain": run.brain,
        "circuit": run.venue.name,
        "condition": run.condition_name,
        "repetition": run.repetition,
        "outcome": str(simulation.outcome),
    }
    provenance = {
        "inference_ms": 1000 * float(np.median(cycle_seconds)) if cycle_seconds else np.nan,
        "wall_seconds": time.perf_counter() - started,
        "detail": detail,
        "seed": run.seed,
        "simulator": run.simulator,
        "brain_hash": run.entrant.fingerprint[:16],
        "circuit_hash": plain.fingerprint,
        "settings_hash": f"{zlib.crc32(repr((run.condition, run.venue.goal, run.simulator)).encode()):08x}",
    }
    return result_of(
        simulation.steward.trace(), plain.line, run.condition.reverse, run.venue.perfect_lap, labels, provenance
    )


def _drive(simulation: Simulation, driver: Driver, camera: FaultyCamera) -> tuple[str, list[float]]:
    """Gives what there is to say about a failure, and the time that each new frame took to become a command."""
    cycle_seconds, stamp = [], None
    while not simulation.outcome:
        sighting = camera.deliver(simulation.sighting)
        started = time.perf_counter()
        try:
            command = driver.command(sighting)
        except BrainFailure as failure:
            simulation.steward.outcome = Outcome.BRAIN_ERROR
            return str(failure), cycle_seconds
        if sighting.stamp != stamp:
            cycle_seconds.append(time.perf_counter() - started)
        stamp = sighting.stamp
        simulation.step(command)
    if simulation.outcome == Outcome.BRAIN_ERROR:
        return f"it gave the command v={command.v}, w={command.w}", cycle_seconds
    return getattr(driver, "remark", ""), cycle_seconds


@contextmanager
def _car(run: Run, circuit: Circuit) -> Iterator[Car]:
    yield BuiltInCar(circuit, run.camera())
