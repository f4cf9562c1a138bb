"""Episodes from the simulator: the car is driven imperfectly, and the expert labels every frame."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from lapwise.core.episode import CAMERAS, ISSUED, Episode
from lapwise.core.settings import Settings
from lapwise.core.trace import Command, Pose
from lapwise.datasets.drawn import DrawnFrames, Drive, episodes_across, training_seed
from lapwise.simulator.camera import Camera
from lapwise.simulator.car import BuiltInCar, DrawnPhoto
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.expert import Expert, Style
from lapwise.simulator.looks import WHITE, Look, with_look
from lapwise.simulator.palettes import random_palette
from lapwise.simulator.simulation import Driver, Simulation, Timing
from lapwise.simulator.steward import Goal
from lapwise.simulator.vehicles import VEHICLES, Vehicle

NOISE_MEMORY = 0.85  # From one cycle to the next: a gust lasts about a third of a second.
WIDEST_START_M = 0.75


class Perturbation(Settings):
    """What takes the car off the line, so that a brain sees the way back. Each episode draws a share of these."""

    start_offset_m: float = Field(0.45, ge=0, le=2)
    start_turn_rad: float = Field(0.3, ge=0, le=1.5)
    steering_noise: float = Field(0.9, ge=0, le=10)  # rad/s
    speed_noise: float = Field(0.2, ge=0, le=1)  # As a fraction.


NO_PERTURBATION = Perturbation(start_offset_m=0, start_turn_rad=0, steering_noise=0, speed_noise=0)


class CameraError(Settings):
    """Standard deviations of the camera's mounting, drawn for each episode."""

    left_m: float = Field(0, ge=0, le=0.5)
    height_m: float = Field(0, ge=0, le=0.02)
    pitch_rad: float = Field(0, ge=0, le=0.1)

    def applied(self, camera: Camera, rng: np.random.Generator) -> Camera:
        return replace(camera, **{name: getattr(camera, name) + rng.normal(0, size) for name, size in self if size})


class SimulatedData(Settings):
    frames: int = Field(60_000, ge=100, le=10_000_000)
    circuits: int = Field(150, ge=1, le=5000)  # Random ones, unless `circuit` names one.
    circuit: str | None = None
    vehicle: Literal["f1", "udacity"] = "f1"
    episode_frames: int = Field(100, ge=2, le=100_000)
    latency_ms: tuple[NonNegativeInt, NonNegativeInt] = (10, 50)
    expert: Style | None = None  # The vehicle's own, if not given.
    expert_without_line: Style | None = None  # With less to see, its student does better behind a calmer one.
    looks: dict[Look, PositiveFloat] = {}  # How often each is drawn, in proportion. Only the standard one if empty.
    camera_error: CameraError = CameraError()
    recovery: bool = True
    perturbation: Perturbation = Perturbation()

    def episodes(self, rng: np.random.Generator, student: Callable[[], Driver] | None = None) -> Iterator[Episode]:
        """On random circuits, each has new colours."""
        circuits = 1 if self.circuit else self.circuits
        return episodes_across(circuits, self.frames, self.episode_frames, lambda: self._visit(rng, student))

    def _visit(self, rng: np.random.Generator, student: Callable[[], Driver] | None) -> Drive:
        circuit, vehicle = load_circuit(self.circuit or f"random:{training_seed(rng)}"), VEHICLES[self.vehicle]
        expert = Expert(circuit.line, self.expert or vehicle.expert)
        calmer = Expert(circuit.line, self.expert_without_line) if self.expert_without_line else expert
        perturbation = self.perturbation if self.recovery else NO_PERTURBATION
        looks, shares = list(self.looks), np.array(list(self.looks.values()))
        weights = 0.02 + np.roll(np.abs(circuit.line.curvatures), -30)  # Starts favour the approach to a bend.

        def drive(_: int) -> Episode:
            timing = Timing(latency_ms=int(rng.integers(min(self.latency_ms), max(self.latency_ms) + 1)))
            painted = circuit if self.circuit else replace(circuit, palette=random_palette(rng))
            along = rng.choice(len(weights), p=weights / weights.sum()) * circuit.line.spacing
            look = looks[rng.choice(len(looks), p=shares / shares.sum())] if looks else "standard"
            mounted = replace(vehicle, camera=self.camera_error.applied(vehicle.camera, rng))
            painted = with_look(painted, look, rng.uniform(160, 260) if looks else WHITE)
            course = Course(painted, mounted, calmer if "no_line" in look else expert, perturbation, timing)
            return course.drive(along, self.episode_frames, rng, student=student() if student else None)

        return drive


@dataclass(frozen=True, eq=False)
class CircuitFrames(DrawnFrames):
    """Each camera's frames are numbered after the last one's."""

    circuit: Circuit
    cameras: list[Camera]
    poses: list[Pose]

    def photo(self, index: int) -> DrawnPhoto:
        camera, pose = divmod(index, len(self.poses))
        return DrawnPhoto(self.circuit, self.cameras[camera], self.poses[pose])


@dataclass(frozen=True, eq=False)
class Course:
    """Where and how episodes are driven."""

    circuit: Circuit
    vehicle: Vehicle
    expert: Expert
    perturbation: Perturbation
    timing: Timing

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
        car = BuiltInCar(self.circuit, self.vehicle.camera)
        simulation = Simulation(car, line, start, Goal(laps=None, seconds=math.inf), self.timing, rng)
        gust_size = rng.uniform(0, 1.2) ** 2 * noise.steering_noise * math.sqrt(1 - NOISE_MEMORY**2)
        pace, gust = 1 + noise.speed_noise * rng.uniform(-1, 1), 0.0
        poses: list[Pose] = []
        rows: list[tuple[float, ...]] = []
        issued: list[Command] = []
        while len(rows) < frames and simulation.steward.progress < metres and not simulation.outcome:
            sighting = simulation.sighting
            if not rows or sighting.stamp > rows[-1][0]:
                label = self.expert.label(sighting.pose, simulation.steward.fix.along, issued)
                gust = NOISE_MEMORY * gust + gust_size * rng.standard_normal()
                v, w = student.command(sighting) if student else label
                issued.append(Command(pace * v, pace * w + gust))
                poses.append(sighting.pose)
                controls = *self.vehicle.labels(label), *self.vehicle.labels(issued[-1])
                rows.append((sighting.stamp, simulation.steward.progress, *controls))
            simulation.step(issued[-1])
        return self._episode(poses, rows)

    def _episode(self, poses: list[Pose], rows: list[tuple[float, ...]]) -> Episode:
        vehicle, controls = self.vehicle, self.vehicle.controls.columns
        names = ("time", "progress", *controls, *(ISSUED + name for name in controls))
        table = dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))
        cameras: list[Camera] = []
        for column, rightward in CAMERAS if vehicle.side_cameras_m else CAMERAS[:1]:
            table[column] = np.arange(len(rows)) + len(cameras) * len(rows)
            cameras.append(replace(vehicle.camera, left_m=vehicle.camera.left_m + rightward * vehicle.side_cameras_m))
        return Episode(CircuitFrames(self.circuit, cameras, poses), table, vehicle.controls)
