"""Who can drive a journey: the expert, which knows the town, and a brain, which sees it."""

import math
import zlib
from collections.abc import Callable
from typing import Literal

from pydantic import Field

from lapwise.brains.brain_file import BrainFile
from lapwise.brains.runtime import FULL_BRAKE, Pilot, Runtime, pedals_of
from lapwise.core.episode import CARLA
from lapwise.core.settings import Settings
from lapwise.simulator.towns import journey as car
from lapwise.simulator.towns.journey import Journey, Pedals
from lapwise.simulator.towns.scenery import CAMERA
from lapwise.simulator.vehicles import check_drives

TownDriver = Callable[[Journey, int], Pedals]  # From the journey, and the command that it is given.

SPEED_RESPONSE_S = 0.35
HARDEST_ACCELERATION = 2.5
LOOK_AHEAD_M, LOOK_AHEAD_S = 2.8, 0.3


class TownExpert(Settings):
    gap_m: float = Field(4.0, ge=1, le=15)  # From its bumper to a standing vehicle ahead.
    lights: Literal["obey", "ignore"] = "obey"
    top_speed_km_h: float = Field(30, gt=0, le=40)

    @property
    def fingerprint(self) -> str:
        return f"expert-{zlib.crc32(self.model_dump_json().encode()):08x}"

    def __call__(self, journey: Journey, command: int) -> Pedals:
        """It follows its route, whatever the command."""
        wanted = min(self.top_speed_km_h / 3.6, journey.traffic.allowed_speed(self.gap_m, self.lights == "obey"))
        push = min((wanted - journey.speed) / SPEED_RESPONSE_S, HARDEST_ACCELERATION) + car.DRAG_PER_S * journey.speed
        return Pedals(max(push, 0) / car.FULL_THROTTLE, _steer(journey), min(max(-push, 0) / car.FULL_BRAKE, 1))


def _steer(journey: Journey) -> float:
    """Pure pursuit from the rear axle."""
    (x, y, yaw), back = journey.pose, car.WHEELBASE_M / 2
    aim = journey.route.line.pose_at(journey.along + LOOK_AHEAD_M + LOOK_AHEAD_S * journey.speed - back / 2)
    dx, dy = aim.x - x + back * math.cos(yaw), aim.y - y + back * math.sin(yaw)
    curvature = 2 * (dy * math.cos(yaw) - dx * math.sin(yaw)) / (dx * dx + dy * dy)
    return -math.atan(car.WHEELBASE_M * curvature) / car.FULL_LOCK_RAD


def check_drives_in_towns(brain: BrainFile) -> None:
    check_drives(brain, CARLA, Pedals._fields, CAMERA)


def brain_driver(runtime: Runtime) -> TownDriver:
    pilot = Pilot(runtime, pedals_of, FULL_BRAKE)

    def drive(journey: Journey, command: int) -> Pedals:
        inputs = {"speed": journey.speed, "command": command, "light": journey.light}
        return Pedals(*pilot.command(journey.seconds, journey.photograph().view, **inputs))

    return drive
