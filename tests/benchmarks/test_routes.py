import json

import pandas as pd
import pytest

from lapwise.benchmarks.experiment import load_experiment
from lapwise.benchmarks.route_run import RouteRun
from lapwise.core.errors import LapwiseError
from lapwise.reports.routes import summarise_routes
from lapwise.simulator.towns.catalogue import load_town
from lapwise.simulator.towns.drivers import TownExpert
from lapwise.simulator.towns.journey import Pedals
from lapwise.simulator.towns.routes import sample_routes
from lapwise.simulator.towns.settings import TrafficSettings
from tests.browser import opened_in_chromium
from tests.helpers import cli

BENCH = ["bench", "--circuit", "town:7", "--repetitions", 1, "--workers", 1]


def test_the_navigator_follows_routes_in_an_unseen_town(tmp_path):
    cli("circuits", "routes", "town:7", "--count", 3, "--out", tmp_path / "routes.py")
    assert "3/3" in cli(*BENCH, "--brain", "navigator", "--routes", tmp_path / "routes.py", "--out", tmp_path / "out")
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert list(runs["outcome"]) == ["finished"] * 3 and (runs["position_mae_m"] < 0.3).all()
    (summary,) = json.loads((tmp_path / "out" / "summary.json").read_text())["summary"]
    assert (summary["success_rate"], summary["red_lights_run"], summary["driving_score"]) == (1, 0, 1)
    assert "Successes by route" in opened_in_chromium(tmp_path / "out" / "report.html", tmp_path / "browser")


def test_shuffled_commands_lead_it_astray(tmp_path):
    empty = ["--set", "traffic={vehicles: 0, lights: green}"]
    cli(*BENCH, "--routes", "random:8", *empty, "--set", "shuffle_commands=true", "--out", tmp_path)
    assert set(pd.read_csv(tmp_path / "runs.csv")["outcome"]) == {"wrong_turn"}


class Tailgater(TownExpert):
    def __call__(self, journey, command):
        return Pedals(0.5 * (journey.speed < 5), super().__call__(journey, command).steer, 0)


def test_a_collision_fails_a_route_that_the_host_would_pass():
    routes = sample_routes(load_town("town:1"), 6, 0)
    rows = pd.DataFrame([RouteRun("a", Tailgater(), route, 1, TrafficSettings()).perform().row for route in routes])
    lenient = rows[(rows["outcome"] == "collision") & rows["host_success"]]
    assert len(lenient) and (lenient["first_collision_m"] < lenient["driven_m"]).all()
    assert list(lenient["driving_score"]) == pytest.approx(
        list(0.6 ** lenient["collisions"] * 0.7 ** lenient["red_lights_run"])
    )


def test_the_summary_weighs_success_by_the_distance_driven():
    runs = pd.DataFrame(
        {
            "outcome": ["finished", "collision", "wrong_turn"],
            "driven_m": [150, 200, 20],
            "first_collision_m": [None, 30, None],
            "host_success": [True, True, False],
        }
    )
    others = dict.fromkeys(("lap_seconds", "red_lights_run", "lights_passed", "driving_score", "standing_gap_m"), 1)
    runs = runs.assign(brain="a", circuit="b", condition="c", finished=runs["outcome"] == "finished", **others)
    found = summarise_routes(runs).iloc[0]
    names = ["success_rate", "weighted_success_rate", "host_success_rate", "distance_before_collision_m"]
    assert list(found[names]) == pytest.approx([1 / 3, 150 / 200, 2 / 3, 30])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--brain", "navigator", "--circuit", "meadow"], "drives in towns"),
        (["--brain", "pilotnet", "--circuit", "town:0"], "This needs throttle"),
        (["--circuit", "town:0", "--circuit", "meadow"], "a benchmark each"),
        (["--circuit", "meadow", "--routes", "random:2"], "'routes' is for towns"),
        (["--circuit", "town:0", "--laps", 2], "'laps' is for circuits"),
        (["--circuit", "town:0", "--set", "traffic.vehicles=1000"], "has room for"),
        (["--circuit", "Town02"], "circuits fetch"),
        (["--brain", "planner", "--circuit", "meadow"], "full-size roads"),
    ],
)
def test_what_cannot_be_driven_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(LapwiseError, match=message):
        cli("bench", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_range_of_towns_gets_the_navigator():
    experiment = load_experiment(circuits=["town:0..2"])
    assert [entry.brain for entry in experiment.brains] == ["navigator"] and len(experiment.circuits) == 3
