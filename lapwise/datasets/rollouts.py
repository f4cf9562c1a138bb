"""Episodes from the simulator: the car is driven imperfectly, and the expert labels every frame."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from lapwise.brains.runtime import View
from lapwise.core.episode import TWIST, Episode
from lapwise.core.settings import Settings
from lapwise.core.trace import Command, Pose
from lapwise.simulator.builder import random_circuit
from lapwise.simulator.camera import Camera
from lapwise.simulator.car import BuiltInCar
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.expert import Expert, Style
from lapwise.simulator.palettes import random_palette
from lapwise.simulator.simulation import Driver, Simulation, Timing
from lapwise.simulator.steward import Goal

FIRST_TRAINING_SEED = 2**40  # Far above any seed that is typed, so that `random:SEED` is always unseen.
NOISE_MEMORY = 0.85  # From one cycle to the next: a gust lasts about a third of a second.
WIDEST_START_M = 0.75


class Perturbation(Settings):
    """What takes the car off the line, so that a brain sees the way back. Each episode draws a share of these."""

    start_offset_m: float = Field(0.45, ge=0, le=2)
    start_turn_rad: float = Field(0.3, ge=0, le=1.5)
    steering_noise: float = Field(0.9, ge=0, le=10)  # rad/s
    speed_noise: float = Field(0.2, ge=0, le=1)  # As a fraction.


class SimulatedData(Settings):
    frames: int = Field(60_000, ge=100, le=10_000_000)
    circuits: int = Field(150, ge=1, le=5000)
    episode_frames: int = Field(100, ge=2, le=100_000)
    latency_ms: tuple[int, int] = (10, 50)
    expert: Style = Style()
    perturbation: Perturbation = Perturbation()


@dataclass(frozen=True, eq=False)
class DrawnFrames:
    """Frames that are stored as poses, and drawn when asked for."""

    circuit: Circuit
    camera: Camera
    poses: list[Pose]

    def frame(self, index: int) -> np.ndarray:
        return self.camera.frame(self.circuit.mesh, self.circuit.palette, self.poses[index])

    def view(self, index: int, view: View) -> np.ndarray:
        return self.camera.view(self.circuit.mesh, self.circuit.palette, self.poses[index], view)

    def name(self, index: int) -> str:
        return "{} at {:.2f},{:.2f},{:.3f}".format(self.circuit.name, *self.poses[index])


@dataclass(frozen=True, eq=False)
class Course:
    """Where and how one episode is driven."""

    circuit: Circuit
    expert: Expert
    perturbation: Perturbation
    timing: Timing
    camera: Camera

    def drive(
        self,
        along: float,
        frames: int,
        rng: np.random.Generator,
        metres: float = math.inf,
        student: Driver | None = None,
    ) -> Episode:
        """Start off the line at `along`, and drive until `frames` or `metres` are reached or the run fails."""
        noise, line, severity = self.perturbation, self.circuit.line, rng.uniform(0, 1.4)
        left = float(np.clip(severity * rng.normal(0, noise.start_offset_m), -WIDEST_START_M, WIDEST_START_M))
        start = line.pose_at(along, left, severity * rng.normal(0, noise.start_turn_rad))
        car = BuiltInCar(self.circuit, self.camera)
        simulation = Simulation(car, line, start, Goal(laps=None, seconds=math.inf), self.timing, rng)
        gust_size = rng.uniform(0, 1.2) ** 2 * noise.steering_noise * math.sqrt(1 - NOISE_MEMORY**2)
        pace, gust = 1 + noise.speed_noise * rng.uniform(-1, 1), 0.0
        poses, rows = [], []
        while len(rows) < frames and simulation.steward.progress < metres and not simulation.outcome:
            sighting = simulation.sighting
            label = self.expert.label(sighting.pose, simulation.steward.fix.along)
            if not rows or sighting.stamp > rows[-1][0]:
                poses.append(sighting.pose)
                rows.append((sighting.stamp, *label, simulation.steward.progress))
            gust = NOISE_MEMORY * gust + gust_size * rng.standard_normal()
            v, w = student.command(sighting) if student else label
            simulation.step(Command(pace * v, pace * w + gust))
        columns = dict(zip(("time", "v", "w", "progress"), np.reshape(rows, (-1, 4)).T, strict=True))
        return Episode(DrawnFrames(self.circuit, self.camera, poses), {"frame": np.arange(len(rows)), **columns}, TWIST)


def simulated_episodes(
    settings: SimulatedData, rng: np.random.Generator, student: Callable[[], Driver] | None = None
) -> Iterator[Episode]:
    """Episodes on random circuits, each in new colours, until there are `settings.frames` frames."""
    circuits = min(settings.circuits, math.ceil(settings.frames / settings.episode_frames))
    frames = 0
    for number in range(1, circuits + 1):
        circuit = random_circuit(FIRST_TRAINING_SEED + int(rng.integers(2**40)))
        expert = Expert(circuit.line, settings.expert)
        # Starts favour the approach to a bend.
        weights = 0.02 + np.roll(np.abs(circuit.line.curvatures), -30)
        while frames < settings.frames * number / circuits:
            timing = Timing(latency_ms=int(rng.integers(min(settings.latency_ms), max(settings.latency_ms) + 1)))
            course = Course(
                replace(circuit, palette=random_palette(rng)), expert, settings.perturbation, timing, Camera()
            )
            along = rng.choice(len(weights), p=weights / weights.sum()) * circuit.line.spacing
            episode = course.drive(along, settings.episode_frames, rng, student=student() if student else None)
            frames += len(episode)
            if len(episode):
                yield episode
