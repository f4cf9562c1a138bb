"""A Lapwise route follower as Behavior Metrics' CARLA side expects one. `lapwise install` copies this file."""

from __future__ import annotations

import math
import random
import time
from typing import Any

import numpy as np

from lapwise.brains.runtime import (
    COMMANDS,
    FULL_BRAKE,
    GREEN,
    LANE_FOLLOW,
    LEFT,
    NO_LIGHT,
    RED,
    RIGHT,
    STRAIGHT,
    YELLOW,
    Pilot,
    Runtime,
    View,
    pedals_of,
)
from lapwise.hosts.behavior_metrics.host_brain import InstalledBrain

SERVER = ("localhost", 2000)
PATIENCE_S = 100.0
RUNNING, ARRIVED, WRONG_TURN = range(3)
LIGHTS = {"Red": RED, "Green": GREEN, "Yellow": YELLOW}
ANNOUNCED_M, ARRIVAL_M = 10, 1.5
RED_LIGHT_M, RED_LIGHT_SPEED = 6.0, 5.0


def _turn_of(degrees: float) -> int:
    """CARLA's yaw rises to the right."""
    return STRAIGHT if not 45 < abs(degrees) < 180 else LEFT if degrees < 0 else RIGHT


class TurnList:
    """Gives LaneFollow until a junction is near, then the next turn until it is left behind."""

    def __init__(self, road_map: Any, turns: list[str] | None) -> None:
        self._map, self._waiting = road_map, [COMMANDS.index(turn) for turn in turns or []]
        self.command, self.went_wrong = LANE_FOLLOW, False
        self._yaw = self._turned = 0.0

    def update(self, transform: Any) -> None:
        here = self._map.get_waypoint(transform.location)
        ahead = (point for metres in range(1, ANNOUNCED_M + 1) for point in here.next(float(metres)))
        is_near = here.is_junction or any(point.is_junction for point in ahead)
        self._turned += math.remainder(transform.rotation.yaw - self._yaw, 360)
        self._yaw = transform.rotation.yaw
        if is_near and self.command == LANE_FOLLOW:
            self.command, self._turned = self._waiting.pop(0) if self._waiting else _any_turn(here), 0.0
        elif not is_near and self.command != LANE_FOLLOW:
            self.went_wrong |= _turn_of(self._turned) != self.command
            self.command = LANE_FOLLOW


def _any_turn(here: Any) -> int:
    """One of the ways through the junction ahead."""
    there = here
    for _ in range(200):
        onward = there.next(1.0)
        if not onward or (there.is_junction and not onward[0].is_junction):
            break
        there = random.choice(onward)
    return _turn_of(math.remainder(there.transform.rotation.yaw - here.transform.rotation.yaw, 360))


class CarlaBrain(InstalledBrain):
    def __init__(
        self, sensors: Any, actuators: Any, model: Any = None, handler: Any = None, config: Any = None
    ) -> None:
        import carla  # The host's sensors tell nothing of junctions or lights.

        self._cameras = [sensors.get_camera(name) for name in ("camera_0", "camera_2")]
        self._motors, self._handler = actuators.get_motor("motors_0"), handler
        self._pilot = Pilot(self._warmed_up(Runtime(self._find_model(model))), pedals_of, FULL_BRAKE)
        client = carla.Client(*SERVER)
        client.set_timeout(PATIENCE_S)
        world = client.get_world()
        self._vehicle, self._turns = _own_vehicle(world), TurnList(world.get_map(), (config or {}).get("Route"))
        self._is_running_a_light = False
        # The host sets the first, and reads the others.
        self.target_point: tuple[float, float] | None = None
        self.termination_code, self.red_light_counter = RUNNING, 0

    def execute(self) -> None:
        pedals: tuple[float, ...] = FULL_BRAKE
        try:
            pedals = self._decide()
        finally:
            self._motors.sendThrottle(pedals[0])
            self._motors.sendSteer(pedals[1])
            self._motors.sendBrake(pedals[2])

    def _decide(self) -> tuple[float, ...]:
        transform, velocity = self._vehicle.get_transform(), self._vehicle.get_velocity()
        speed, place = math.hypot(velocity.x, velocity.y), transform.location
        self._turns.update(transform)
        light = self._watch_light(place, speed)
        if self.termination_code == RUNNING and self._turns.went_wrong:
            self.termination_code = WRONG_TURN
        elif self.target_point and math.dist(self.target_point, (place.x, -place.y)) < ARRIVAL_M:
            self.termination_code = self.termination_code or ARRIVED
        images, started = [camera.getImage() for camera in self._cameras], time.perf_counter()
        inputs = {"speed": speed, "command": self._turns.command, "light": light}
        pedals = self._pilot.command(images[0].timeStamp, lambda view: self._look(images, view), **inputs)
        self._inference_times.append(time.perf_counter() - started)
        return pedals

    def _look(self, images: list[Any], view: View) -> np.ndarray | None:
        frames = [image.data for image in images]
        if frames[0].shape != frames[1].shape:  # One camera's first frame is yet to come.
            return None
        frame = np.dstack(frames) if view.segmentation else frames[0]
        if not view.fits(frame):
            return None
        if self._handler is not None:
            for number, shown in enumerate(frames):
                self._handler.update_frame(f"frame_{number}", np.ascontiguousarray(shown))
        return view.apply(frame)

    def _watch_light(self, place: Any, speed: float) -> int:
        """Gives the light's code, and counts red lights by the host's rule."""
        light = self._vehicle.get_traffic_light() if self._vehicle.is_at_traffic_light() else None
        code, is_running = LIGHTS.get(str(light.get_state()), NO_LIGHT) if light else NO_LIGHT, False
        if light and code == RED and speed > RED_LIGHT_SPEED:
            pole = light.get_transform().location
            is_running = math.hypot(pole.x - place.x, pole.y - place.y) < RED_LIGHT_M
        self.red_light_counter += is_running and not self._is_running_a_light
        self._is_running_a_light = is_running
        return code


def _own_vehicle(world: Any) -> Any:
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        for actor in world.get_actors().filter("vehicle.*"):
            if actor.attributes.get("role_name") == "ego_vehicle":
                return actor
        time.sleep(0.5)
    raise RuntimeError("CARLA has no vehicle whose role_name is ego_vehicle.")
