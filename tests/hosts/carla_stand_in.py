"""A CARLA client whose world is one of our towns. The map and the geometry types are the real package's."""

import math
from types import SimpleNamespace


def state_of(journey):
    """What CARLA would know of the car, as plain data."""
    return {"pose": list(journey.pose), "speed": journey.speed, "light": journey.light, "seconds": journey.seconds}


def client_for(opendrive, state):
    """A class to put in place of `carla.Client`. `state` gives the latest `state_of`."""
    import carla  # It is not built for every machine.

    def transform():
        x, y, yaw = state()["pose"]
        return carla.Transform(
            carla.Location(x, -y, 0), carla.Rotation(yaw=-math.degrees(math.remainder(yaw, math.tau)))
        )

    colours = [None, carla.TrafficLightState.Red, carla.TrafficLightState.Green, carla.TrafficLightState.Yellow]
    light = SimpleNamespace(get_state=lambda: colours[state()["light"]], get_transform=lambda: state().get("pole", far))
    far = carla.Transform(carla.Location(1e6, 0, 0))
    vehicle = SimpleNamespace(
        attributes={"role_name": "ego_vehicle"},
        get_transform=transform,
        get_velocity=lambda: carla.Vector3D(state()["speed"], 0, 0),
        is_at_traffic_light=lambda: state()["light"] > 0,
        get_traffic_light=lambda: light,
    )
    actors = SimpleNamespace(filter=lambda _: [SimpleNamespace(attributes={"role_name": "autopilot"}), vehicle])
    world = SimpleNamespace(get_map=lambda: carla.Map("town", opendrive), get_actors=lambda: actors)
    return lambda *_: SimpleNamespace(set_timeout=lambda _: None, get_world=lambda: world)
