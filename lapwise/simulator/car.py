"""Behavior Metrics' car: a unicycle with no inertia, and a body that must not touch a wall."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numba import njit

from lapwise.brains.runtime import View
from lapwise.core.trace import Command, Pose
from lapwise.simulator.camera import Camera
from lapwise.simulator.circuit import Circuit

HALF_LENGTH_M, HALF_WIDTH_M = 0.5, 0.18
CONTACT_STEP_M = 0.1  # Contact is sought this often along the path, so that no speed jumps a wall.


class Photo(Protocol):
    """One camera frame, drawn or converted only when somebody asks."""

    def frame(self) -> np.ndarray: ...

    def view(self, view: View) -> np.ndarray | None:
        """The frame in a brain's view, or None if it is not a frame that the brain can use."""


class Car(Protocol):
    """A car in some simulator that moves only when told to."""

    def place(self, pose: Pose) -> Pose: ...

    def drive(self, command: Command, milliseconds: int) -> tuple[Pose, bool]:
        """Hold a command. Gives the new pose, and whether the car touched a wall."""

    def photograph(self) -> Photo: ...


@dataclass(frozen=True)
class TakenPhoto:
    pixels: Any  # Whatever came from outside, which may be no frame at all.

    def frame(self) -> np.ndarray:
        return self.pixels

    def view(self, view: View) -> np.ndarray | None:
        return view.apply(self.pixels) if view.fits(self.pixels) else None


@dataclass(frozen=True)
class DrawnPhoto:
    circuit: Circuit
    camera: Camera
    pose: Pose

    def frame(self) -> np.ndarray:
        return self.camera.frame(self.circuit.mesh, self.circuit.palette, self.pose)

    def view(self, view: View) -> np.ndarray:
        return self.camera.view(self.circuit.mesh, self.circuit.palette, self.pose, view)


class BuiltInCar:
    def __init__(self, circuit: Circuit, camera: Camera | None = None) -> None:
        self._circuit, self._camera, self._pose = circuit, camera or Camera(), circuit.start
        self._seconds = 0.0

    def place(self, pose: Pose) -> Pose:
        self._pose = pose
        return pose

    def drive(self, command: Command, milliseconds: int) -> tuple[Pose, bool]:
        x, y, yaw, touched = _drive(self._circuit.walls, *self._pose, *command, milliseconds / 1000)
        self._pose, self._seconds = Pose(x, y, yaw), self._seconds + milliseconds / 1000
        return self._pose, touched

    def photograph(self) -> DrawnPhoto:
        return DrawnPhoto(self._circuit, self._camera.at(self._seconds), self._pose)


def first_contact(walls: np.ndarray, poses: np.ndarray) -> int | None:
    """The first of these poses in which the body touches a wall."""
    return next(
        (row for row, (x, y, yaw) in enumerate(poses.tolist()) if _drive(walls, x, y, yaw, 0.0, 0.0, 0.0)[3]), None
    )


@njit(cache=True)
def _drive(
    walls: np.ndarray, x: float, y: float, yaw: float, v: float, w: float, seconds: float
) -> tuple[float, float, float, bool]:
    """Follow the arc until its end or the first contact."""
    sweep = (abs(v) + abs(w) * HALF_LENGTH_M) * seconds
    reach = sweep + HALF_LENGTH_M + HALF_WIDTH_M
    nearby = [
        index
        for index in range(len(walls))
        if min(walls[index, 0], walls[index, 2]) - reach < x < max(walls[index, 0], walls[index, 2]) + reach
        and min(walls[index, 1], walls[index, 3]) - reach < y < max(walls[index, 1], walls[index, 3]) + reach
    ]
    steps = 1 + int(sweep / CONTACT_STEP_M) if nearby else 1
    turn = w * seconds / steps
    chord = v * seconds / steps * (math.sin(turn / 2) / (turn / 2) if turn else 1.0)
    for _ in range(steps):
        x, y = x + chord * math.cos(yaw + turn / 2), y + chord * math.sin(yaw + turn / 2)
        yaw = (yaw + turn + math.pi) % (2 * math.pi) - math.pi
        cos, sin = math.cos(yaw), math.sin(yaw)
        for index in nearby:
            if _touches(walls[index], x, y, cos, sin):
                return x, y, yaw, True
    return x, y, yaw, False


@njit(inline="always")
def _touches(wall: np.ndarray, x: float, y: float, cos: float, sin: float) -> bool:
    """A segment meets the body unless one of the body's two axes, or the segment's normal, separates them."""
    mid_x, mid_y = (wall[0] + wall[2]) / 2 - x, (wall[1] + wall[3]) / 2 - y
    half_x, half_y = (wall[2] - wall[0]) / 2, (wall[3] - wall[1]) / 2
    ahead, aside = mid_x * cos + mid_y * sin, mid_y * cos - mid_x * sin
    half_ahead, half_aside = half_x * cos + half_y * sin, half_y * cos - half_x * sin
    return bool(
        abs(ahead) <= HALF_LENGTH_M + abs(half_ahead)
        and abs(aside) <= HALF_WIDTH_M + abs(half_aside)
        and abs(ahead * half_aside - aside * half_ahead)
        <= HALF_LENGTH_M * abs(half_aside) + HALF_WIDTH_M * abs(half_ahead)
    )
