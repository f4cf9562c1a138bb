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
        """The same for runs that can be compared.

        A timeout is left out, since it shows as an outcome if it mattered.
        """
        goal, condition = self.venue.goal, Condition(**self.condition.model_dump())
        world = "truck" if self.entrant.vehicle.name == "truck" else self.simulator
        return f"{zlib.crc32(repr((condition, goal.laps or f'{goal.seconds:g} s', world)).encode()):08x}"

    def camera(self) -> Camera:
        return self.condition.camera(self.entrant.vehicle.camera)

    def perform(self) -> Result:
        return perform(self)


def perform(run: Run) -> Result:
    started, plain = time.perf_counter(), run.venue.circuit()
    circuit, (for_start, for_clocks, for_faults, for_brain) = run.condition.circuit(plain), run.streams()
    fault_seed = int(for_faults.integers(2**32))
    with run.entrant.driver(circuit, for_brain) as driver, _car(run, circuit) as car:
        start = run.condition.start(circuit, for_start)
        simulation = Simulation(car, circuit.line, start, run.venue.goal, run.condition, for_clocks)
        detail, cycle_seconds = _drive(
            simulation, driver, FaultyCamera(run.condition, fault_seed, run.camera().frame_size), _can_skip(run, driver)
        )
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
        "settings_hash": run.settings_hash(),
    }
    result = result_of(
        simulation.steward.trace(), plain.line, run.condition.reverse, run.venue.perfect_lap, labels, provenance
    )
    result.course["replay"] = {
        "circuit": run.venue.source,
        "vehicle": run.entrant.vehicle.name,
        "condition": run.condition.model_dump(exclude_defaults=True),
        "fault_seed": fault_seed,
    }
    return result


def _can_skip(run: Run, driver: Driver) -> bool:
    """Three commands in eight are never published.

    A brain with no state drives just the same without computing them.
    """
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
