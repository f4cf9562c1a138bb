"""One run: a brain on a circuit in a condition. It carries all that it needs, so any machine can perform it."""

import time
import zlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapwise.benchmarks.conditions import Condition, FaultyCamera
from lapwise.benchmarks.drivers import BrainDriver, Entrant
from lapwise.benchmarks.lap_result import result_of
from lapwise.core.results import Result
from lapwise.core.trace import STOP
from lapwise.hosts.gazebo.lockstep_car import gazebo_car
from lapwise.hosts.ros.live_car import live_car
from lapwise.simulator.camera import Camera
from lapwise.simulator.car import BuiltInCar, Car
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.simulation import BrainFailure, Driver, Simulation
from lapwise.simulator.steward import Goal, Outcome
from lapwise.simulator.vehicles import TRUCK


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
        """For the start, the clocks, the camera's faults and the brain. All brains and conditions share them."""
        return np.random.default_rng([self.seed, zlib.crc32(self.venue.name.encode()), self.repetition]).spawn(4)

    def settings_hash(self) -> str:
        """The same for runs that can be compared. A timeout is left out: if it mattered, it shows as an outcome."""
        goal = self.venue.goal.laps or f"{self.venue.goal.seconds:g} s"
        # The truck is the one vehicle that an experiment chooses. Every other follows from the brain.
        world = TRUCK.name if self.entrant.vehicle == TRUCK else self.simulator
        return f"{zlib.crc32(f'({self.condition.signature}, {goal!r}, {world!r})'.encode()):08x}"

    def camera(self) -> Camera:
        return self.condition.camera(self.entrant.vehicle.camera)

    def perform(self) -> Result:
        started, plain = time.perf_counter(), self.venue.circuit()
        circuit, (for_start, for_clocks, for_faults, for_brain) = self.condition.circuit(plain), self.streams()
        fault_seed = int(for_faults.integers(2**32))
        with self.entrant.driver(circuit, for_brain) as driver, _car(self, circuit) as car:
            start = self.condition.start(circuit, for_start)
            simulation = Simulation(car, circuit.line, start, self.venue.goal, self.condition, for_clocks)
            camera = FaultyCamera(self.condition, fault_seed, self.camera().frame_size)
            detail, cycle_seconds = _drive(simulation, driver, camera, _can_skip(self, driver))
        labels: dict[str, Any] = {
            "brain": self.brain,
            "circuit": self.venue.name,
            "condition": self.condition_name,
            "repetition": self.repetition,
            "outcome": str(simulation.outcome),
        }
        provenance = {
            "inference_ms": 1000 * float(np.median(cycle_seconds)) if cycle_seconds else np.nan,
            "wall_seconds": time.perf_counter() - started,
            "detail": detail,
            "seed": self.seed,
            "simulator": self.simulator,
            "brain_hash": self.entrant.fingerprint[:16],
            "circuit_hash": plain.fingerprint,
            "settings_hash": self.settings_hash(),
        }
        result = result_of(
            simulation.steward.trace(), plain.line, self.condition.reverse, self.venue.perfect_lap, labels, provenance
        )
        result.course["replay"] = {
            "circuit": self.venue.source,
            "vehicle": self.entrant.vehicle.name,
            "condition": self.condition.model_dump(exclude_defaults=True),
            "fault_seed": fault_seed,
        }
        return result


def _can_skip(run: Run, driver: Driver) -> bool:
    """Three commands in eight are never published, and a brain with no state drives the same without them."""
    return isinstance(driver, BrainDriver) and not driver.has_state and not run.condition.dropped_frames


def _drive(simulation: Simulation, driver: Driver, camera: FaultyCamera, can_skip: bool) -> tuple[str, list[float]]:
    """Gives what there is to say about a failure, and the time that each new frame took to become a command."""
    cycle_seconds: list[float] = []
    stamp = None
    while not simulation.outcome:
        if can_skip and not simulation.command_matters:
            simulation.step(STOP)
            continue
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


def _car(run: Run, circuit: Circuit) -> AbstractContextManager[Car]:
    if run.simulator == "gazebo":
        return gazebo_car(run.venue.source)
    return live_car(circuit) if run.simulator == "ros" else nullcontext(BuiltInCar(circuit, run.camera()))
