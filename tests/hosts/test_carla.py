"""The installed route follower, driven as the host drives it, with one of our towns behind CARLA's interface."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from lapwise.benchmarks.route_run import RouteRun
from lapwise.hosts.behavior_metrics.install import install
from lapwise.simulator.towns.catalogue import load_town, map_of
from lapwise.simulator.towns.drivers import TownExpert
from lapwise.simulator.towns.journey import Pedals
from lapwise.simulator.towns.routes import sample_routes
from lapwise.simulator.towns.settings import TrafficSettings
from tests.hosts.carla_stand_in import client_for, state_of

carla = pytest.importorskip("carla")

TOWN = "town:3"
NO_FRAME_YET = np.zeros((3, 3, 6), np.uint8)


class Host:
    def __init__(self, folder, monkeypatch, route, turns):
        self.journey = RouteRun("", TownExpert(), route, 1, TrafficSettings(lights="green")).journey()
        self.frame, self.pedals, self.more_state = NO_FRAME_YET, {}, {}
        client = client_for(map_of(TOWN).decode(), lambda: {**state_of(self.journey), **self.more_state})
        monkeypatch.setattr(carla, "Client", client)
        installed = install(["navigator"], folder)
        robot = yaml.safe_load((folder / installed.carla_experiments[0]).read_text())["Behaviors"]["Robot"]
        motors = SimpleNamespace(
            **{
                f"send{name.title()}": lambda value, name=name: self.pedals.update({name: value})
                for name in Pedals._fields
            }
        )
        self.brain = runpy.run_path(folder / robot["BrainPath"][0])["Brain"](
            SimpleNamespace(get_camera=lambda name: SimpleNamespace(getImage=lambda: self._image(name))),
            SimpleNamespace(get_motor=lambda _: motors),
            handler=SimpleNamespace(update_frame=lambda *_: None),
            model=robot["Parameters"]["Model"][0],
            config={**robot["Parameters"], "Route": turns},
        )
        self.brain.target_point = route.end[:2]

    def _image(self, name):
        data = self.frame[..., :3] if name == "camera_0" else self.frame[..., 3:]
        return SimpleNamespace(data=data, timeStamp=self.journey.seconds)

    def drive(self, driver=None):
        while not self.brain.termination_code and self.journey.seconds < 150:
            self.brain.execute()
            self.journey.step(driver(self.journey, 0) if driver else Pedals(**self.pedals))
            self.frame = self.journey.photograph().frame()
        return self.brain.termination_code


@pytest.fixture(scope="module")
def route():
    return next(
        one for one in sample_routes(load_town(TOWN), 40, 0) if one.turns == ["Left", "Right"] and one.length < 200
    )


def test_it_follows_its_turns_to_the_target_and_leaves_the_list_alone(host, monkeypatch, route):
    turns = route.turns
    driven = Host(host, monkeypatch, route, turns)
    assert driven.drive() == 1
    assert turns == ["Left", "Right"] and driven.journey.infractions.vehicle_collisions == 0
    assert len(driven.brain.inference_times) > 20 and driven.brain.red_light_counter == 0


def test_a_turn_that_is_not_the_listed_one_is_reported(host, monkeypatch, route):
    assert Host(host, monkeypatch, route, ["Straight", "Right"]).drive(TownExpert()) == 2


def test_it_brakes_until_the_first_frame_and_counts_each_red_light_once(host, monkeypatch, route):
    driven = Host(host, monkeypatch, route, None)
    x, y, _ = route.start
    driven.more_state = {"light": 1, "speed": 8, "pole": carla.Transform(carla.Location(x + 3, -y, 0))}
    for _ in range(3):
        driven.brain.execute()
    assert driven.pedals == {"throttle": 0, "steer": 0, "brake": 1} and driven.brain.red_light_counter == 1
