"""The cars that the simulator can play: their cameras, and how their controls relate to (v, w)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from lapwise.brains.brain_file import BrainFile
from lapwise.brains.runtime import twist_of
from lapwise.core import episode
from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Command
from lapwise.simulator.camera import Camera
from lapwise.simulator.expert import Style

MPH = 0.44704
FULL_LOCK_RAD = math.radians(25)
WHEELBASE_M = 0.7  # Scaled to these circuits: full lock turns on a 1.5 m radius.
CRUISE_MPH = 15.0


@dataclass(frozen=True)
class Vehicle:
    name: str
    camera: Camera
    controls: episode.Controls
    needs: tuple[str, ...]  # The outputs that a brain must have to drive it.
    command: Callable[[dict[str, float]], tuple[float, float]]
    labels: Callable[[Command], tuple[float, ...]]
    expert: Style
    side_cameras_m: float = 0.0


def steered(steering: float, speed: float) -> Command:
    """Udacity's steering, positive to the right, at a speed in m/s."""
    return Command(speed, -speed * math.tan(FULL_LOCK_RAD * min(max(steering, -1.0), 1.0)) / WHEELBASE_M)


def _cruising(outputs: dict[str, float]) -> Command:
    return steered(outputs["steering"], CRUISE_MPH * MPH)


def _udacity_labels(command: Command) -> tuple[float, ...]:
    steering = -math.atan2(command.w * WHEELBASE_M, command.v) / FULL_LOCK_RAD
    return min(max(steering, -1.0), 1.0), command.v / MPH / 30, 0.0, command.v / MPH


F1 = Vehicle("f1", Camera(), episode.TWIST, ("v", "w"), twist_of, tuple, Style())
UDACITY = Vehicle(
    "udacity",
    Camera(forward_m=0.2, left_m=0, height_m=0.45, pitch_rad=0.16, frame_size=(320, 160), field_of_view_rad=1.72),
    episode.UDACITY,
    ("steering",),
    _cruising,
    _udacity_labels,
    Style(top_speed=CRUISE_MPH * MPH, top_turn_rate=4.4, cornering_rate=100, caution=0),
    side_cameras_m=0.5,
)
VEHICLES = {vehicle.name: vehicle for vehicle in (F1, UDACITY)}


def vehicle_for(brain: BrainFile, only: Vehicle | None = None) -> Vehicle:
    """The vehicle that a brain can drive, or a refusal that says why there is none."""
    description, candidates = brain.description, [only] if only else list(VEHICLES.values())
    outputs = [output.name for output in description.outputs]
    for vehicle in candidates:
        if vehicle.controls.name == description.controls and set(vehicle.needs) <= set(outputs):
            if not description.view.build().takes(*vehicle.camera.frame_size):
                sizes = (*description.view.frame_size, *vehicle.camera.frame_size)
                raise LapwiseError(
                    "{} was made for {}x{} frames, and this camera gives {}x{}.".format(brain.name, *sizes)
                )
            return vehicle
    wanted = ", or ".join(vehicle.controls.meaning for vehicle in candidates)
    raise LapwiseError(
        f"{brain.name} gives {', '.join(outputs)} as {description.controls} controls. This needs {wanted}."
    )
