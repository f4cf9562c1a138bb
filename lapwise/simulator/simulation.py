"""The host's three clocks, round any car that moves in lockstep."""

import math
from collections import deque
from typing import NamedTuple, Protocol

import numpy as np
from pydantic import Field

from lapwise.core.settings import Settings
from lapwise.core.trace import STOP, Command, Pose
from lapwise.simulator.car import Car, Photo
from lapwise.simulator.line import Line
from lapwise.simulator.steward import Goal, Outcome, Steward

CAMERA_MS = 50
TICK_MS = 10  # Things happen on this grid, which is how Gazebo's laps were found to match the published ones.
OVERSLEEP_MS = 0.5  # The host's loops sleep a little long, so their phases sweep past the camera's.
LARGEST_COMMAND = 1000.0


class Timing(Settings):
    latency_ms: int = Field(20, ge=0, le=2000)  # From a frame's exposure until a brain can have it.
    pilot_ms: float = Field(50, ge=1, le=2000)
    publisher_ms: float = Field(80, ge=1, le=2000)
    real_time_factor: float = Field(1, ge=0.02, le=10)  # The pilot and the publisher run on wall time.


class Sighting(NamedTuple):
    """The newest frame that has reached the brain: its time in seconds, and where it was taken."""

    stamp: float
    pose: Pose
    photo: Photo


class BrainFailure(Exception):
    """A driver cannot go on. This fails its run, and nothing else."""


class Driver(Protocol):
    def command(self, sighting: Sighting) -> Command: ...


def _on_grid(milliseconds: float) -> int:
    return math.ceil(milliseconds / TICK_MS) * TICK_MS


def is_sane(command: Command) -> bool:
    """False for NaN too."""
    return abs(command.v) <= LARGEST_COMMAND and abs(command.w) <= LARGEST_COMMAND


class Simulation:
    """Rests at each cycle of the pilot until `step` brings its command. The publisher samples those commands."""

    def __init__(self, car: Car, line: Line, start: Pose, goal: Goal, timing: Timing, rng: np.random.Generator) -> None:
        self._car, self._latency_ms = car, timing.latency_ms
        self._pilot_ms = (timing.pilot_ms + OVERSLEEP_MS) * timing.real_time_factor
        self._publisher_ms = (timing.publisher_ms + OVERSLEEP_MS) * timing.real_time_factor
        self._next_pilot = timing.latency_ms + rng.uniform(0, self._pilot_ms)
        self._next_publish = rng.uniform(0, self._publisher_ms)
        self._now_ms = 0
        self._asked = self._published = STOP
        self.pose = car.place(start)
        self.steward = Steward(line, goal, self.pose)
        self.sighting = Sighting(0.0, self.pose, car.photograph())
        self._in_transit: deque[tuple[int, Sighting]] = deque()
        self._run_to_next_cycle()

    @property
    def outcome(self) -> Outcome | None:
        return self.steward.outcome

    @property
    def seconds(self) -> float:
        return self._now_ms / 1000

    @property
    def command_matters(self) -> bool:
        """False if the pilot's next cycle, on a new frame, will replace this command before the publisher looks."""
        next_cycle = _on_grid(self._next_pilot + self._pilot_ms)
        return self._pilot_ms < CAMERA_MS or _on_grid(self._next_publish) < next_cycle

    def step(self, command: Command) -> None:
        if not is_sane(command):
            self.steward.outcome = Outcome.BRAIN_ERROR
            return
        self._asked = command
        self._next_pilot += self._pilot_ms
        self._run_to_next_cycle()

    def _run_to_next_cycle(self) -> None:
        cycle = _on_grid(self._next_pilot)
        while self._now_ms < cycle and not self.steward.outcome:
            while self._now_ms >= self._next_publish:
                self._published = self._asked
                self._next_publish += self._publisher_ms
            next_frame = (self._now_ms // CAMERA_MS + 1) * CAMERA_MS
            until = min(next_frame, cycle, _on_grid(self._next_publish))
            self.pose, touched_wall = self._car.drive(self._published, until - self._now_ms)
            self._now_ms = until
            self.steward.observe(until / 1000, self.pose, self._published, touched_wall, keep=until == next_frame)
            if until == next_frame:
                sighting = Sighting(until / 1000, self.pose, self._car.photograph())
                self._in_transit.append((until + self._latency_ms, sighting))
        while self._in_transit and self._in_transit[0][0] <= self._now_ms:
            self.sighting = self._in_transit.popleft()[1]
