"""The cars that the simulator can play: their cameras, and how their controls relate to (v, w)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lapwise.brains.brain_file import BrainFile
from lapwise.brains.runtime import twist_of
from lapwise.core import episode
from lapwise.core.errors import LapwiseError
from lapwise.core.paths import FIELD_OF_VIEW_RAD, FRAME_SIZE, PLAN_SECONDS
from lapwise.core.polylines import at_distances, distances_along
from lapwise.core.trace import Command
from lapwise.simulator.camera import Camera
from lapwise.simulator.expert import Style
from lapwise.simulator.simulation import CAMERA_MS

MPH = 0.44704
FULL_LOCK_RAD = math.radians(25)
WHEELBASE_M = 0.7  # Scaled to these circuits: full lock turns on a 1.5 m radius.
CRUISE_MPH = 15.0
LEAST_LOOK_AHEAD_M, LOOK_AHEAD_S, SPEED_HORIZON_S = 6.0, 0.9, 2.0


@dataclass(frozen=True)
class Vehicle:
    name: str
    camera: Camera
    controls: episode.Controls
    needs: tuple[str, ...]  # The outputs that a brain must have to drive it.
    command: Callable[[dict[str, Any]], tuple[float, float]]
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


def _following(values: dict[str, Any]) -> Command:
    """Pure pursuit of the path, at the acceleration that would cover its next two seconds."""
    path, speed = values["path"].astype(float), values["speed"]
    planned_m = np.interp(SPEED_HORIZON_S, PLAN_SECONDS, distances_along(path))
    speed = max(0, speed + 2 * (planned_m - speed * SPEED_HORIZON_S) / SPEED_HORIZON_S**2 * CAMERA_MS / 1000)
    x, y = at_distances(path, np.array(max(LEAST_LOOK_AHEAD_M, LOOK_AHEAD_S * speed)))
    return Command(float(speed), float(speed * 2 * y / max(x * x + y * y, 1)))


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
CAR = Vehicle(
    "car",
    Camera(0, 0, 1.22, 0, FRAME_SIZE, FIELD_OF_VIEW_RAD, reach_m=300, sway_rad=math.radians(0.15)),
    episode.PATH,
    ("path",),
    _following,
    tuple,
    Style(),
)
# No figures of real trucks were found, so these are assumed.
TRUCK = replace(CAR, name="truck", camera=replace(CAR.camera, height_m=2.4, sway_rad=math.radians(0.7)))
VEHICLES = {vehicle.name: vehicle for vehicle in (F1, UDACITY, CAR, TRUCK)}


def usual_vehicle(circuit: str) -> Vehicle:
    return CAR if circuit.startswith("road:") else F1


def vehicle_for(brain: BrainFile, only: Vehicle | None = None) -> Vehicle:
    """The vehicle that a brain can drive, or a refusal that says why there is none."""
    vehicle = only or next((one for one in VEHICLES.values() if one.controls.name == brain.description.controls), F1)
    check_drives(brain, vehicle.controls, vehicle.needs, vehicle.camera)
    return vehicle


def check_drives(brain: BrainFile, controls: episode.Controls, needs: tuple[str, ...], camera: Camera) -> None:
    description = brain.description
    outputs = [output.name for output in description.outputs]
    if controls.name != description.controls or not set(needs) <= set(outputs):
        hint = " It drives in towns, such as town:0." if description.controls == "carla" != controls.name else ""
        raise LapwiseError(
            f"{brain.name} gives {', '.join(outputs)} as {description.controls} controls. "
            f"This needs {controls.meaning}.{hint}"
        )
    if description.inputs and controls not in (episode.CARLA, episode.PATH):
        raise LapwiseError(f"{brain.name} must be told its {', '.join(description.inputs)}, which this car cannot do.")
    if not description.view.build().takes(*camera.frame_size):
        sizes = (*description.view.frame_size, *camera.frame_size)
        raise LapwiseError("{} was made for {}x{} frames, and this camera gives {}x{}.".format(brain.name, *sizes))
