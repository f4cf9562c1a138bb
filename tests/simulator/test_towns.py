import itertools
import json
import math
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapwise.benchmarks.route_run import RouteRun
from lapwise.brains.runtime import GREEN, RED, SHOWN_CLASSES
from lapwise.core.errors import LapwiseError
from lapwise.simulator.towns.catalogue import load_town, map_of
from lapwise.simulator.towns.drivers import TownExpert
from lapwise.simulator.towns.journey import Pedals
from lapwise.simulator.towns.lights import Lights, lit_lanes
from lapwise.simulator.towns.opendrive import read_town
from lapwise.simulator.towns.routes import sample_routes
from lapwise.simulator.towns.settings import TrafficSettings
from lapwise.simulator.towns.suites import load_routes, suite_text
from lapwise.simulator.towns.traffic import touched_vehicle
from lapwise.training.recipe import load_recipe

TOWN = load_town("town:1")
ROUTES = sample_routes(TOWN, 6, 0)
CURVES = b"""<OpenDRIVE><header revMajor="1" revMinor="4"/><road id="1" junction="-1" length="70"><link/><planView>
<geometry s="0" x="0" y="0" hdg="0.3" length="40"><spiral curvStart="0" curvEnd="0.02"/></geometry></planView>
<lanes><laneOffset s="0" a="0.5" b="0.01" c="0" d="0"/><laneSection s="0"><center><lane id="0" type="none"/></center>
<right><lane id="-1" type="driving"><width sOffset="0" a="3" b="0.02" c="0" d="0"/></lane>
<lane id="-2" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane></right></laneSection></lanes></road>
</OpenDRIVE>""".replace(b'length="70"', b'length="40"')


def place(waypoint):
    transform = waypoint.transform
    return transform.location.x, -transform.location.y, -math.radians(transform.rotation.yaw)


def check_against_carla(opendrive):
    carla = pytest.importorskip("carla")
    town, theirs = read_town(opendrive, "town", "town"), carla.Map("town", opendrive.decode())
    kinds = {
        inside: np.concatenate([np.linspace(lane.points[:-1], lane.points[1:], 10).reshape(-1, 2) for lane in lanes])
        for inside, lanes in itertools.groupby(
            sorted(town.lanes, key=lambda lane: bool(lane.junction)), lambda lane: bool(lane.junction)
        )
    }
    waypoints = theirs.generate_waypoints(8.0)
    for waypoint in waypoints:
        x, y, yaw = place(waypoint)
        assert np.hypot(*(kinds[waypoint.is_junction] - (x, y)).T).min() < 0.06
        assert town.nearest(x, y, yaw)[2] < 0.3
    assert len({lane.junction for lane in town.lanes} - {None}) == len(
        {w.junction_id for w in waypoints if w.is_junction}
    )
    for lane in (town.lanes[number] for number in lit_lanes(town)):
        x, y, _ = lane.pose_at(lane.length - 2)
        reached = theirs.get_waypoint(carla.Location(x, -y, 0)).next(9.0)
        ours = [town.lanes[way].pose_at(7)[:2] for way in lane.successors]
        assert len(reached) == len(ours)
        # CARLA measures along a road's middle, and we along the lane's.
        assert all(min(math.dist(place(one)[:2], own) for own in ours) < 2.5 for one in reached)


@pytest.mark.parametrize("opendrive", [map_of("town:0"), map_of("town:5"), CURVES], ids=["0", "5", "spiral"])
def test_lanes_and_junctions_agree_with_carlas_reading(opendrive):
    check_against_carla(opendrive)


@pytest.mark.parametrize("name", ["Town01", "Town02"])
def test_carlas_own_towns_agree_with_its_reading(reference, name):
    check_against_carla((reference / f"samples/opendrive/{name}.xodr").read_bytes())


def test_the_hosts_routes_reach_their_targets_at_their_stated_lengths(reference):
    suite = reference / "samples/routes/Town02_two_turns.json"
    routes = load_routes(str(suite), load_town(str(reference / "samples/opendrive/Town02.xodr")))
    for route, stated in zip(routes, json.loads(suite.read_text()), strict=True):
        assert route.turns == stated["commands"] and abs(route.length - stated["distance"]) < 8


def test_a_junction_gives_green_to_one_road_at_a_time():
    lights = Lights.at_random_phases(TOWN, np.random.default_rng(0))
    junctions, states = np.array([TOWN.junction_after(lane) for lane in lit_lanes(TOWN)]), []
    for seconds in range(60):
        states.append(lights.states(seconds))
        assert len(set(junctions[states[-1] != RED])) == (states[-1] != RED).sum()
    assert (np.array(states) == GREEN).any(axis=0).all()


@pytest.mark.parametrize("lights", ["cycle", "green"])
def test_the_traffic_keeps_moving_and_never_touches(lights):
    journey = RouteRun("", TownExpert(), ROUTES[0], 1, TrafficSettings(lights=lights)).journey()
    traffic, driven = journey.traffic, 0
    traffic.vehicles[0, :2] = 1e6
    for step in range(6000):
        traffic.advance(step * 0.05, 0.05)
        driven += (step > 3000) * 0.05 * traffic.vehicles[1:, 3]
        for own in range(1, 51) if step % 20 == 0 else ():
            assert touched_vehicle(traffic.vehicles[own:], *traffic.vehicles[own, :3]) == 0
    assert driven.min() > 5 and driven.mean() > 200


def rows_of(expert, **traffic):
    return [RouteRun("", expert, route, 1, TrafficSettings(**traffic)).perform().row for route in ROUTES]


@pytest.mark.parametrize("gap_m", [2.5, 4])
def test_the_expert_arrives_and_keeps_its_gap(gap_m):
    rows = rows_of(TownExpert(gap_m=gap_m))
    assert [(row["outcome"], row["red_lights_run"], row["lights_passed"]) for row in rows] == [("finished", 0, 2)] * 6
    assert np.nanmedian([row["standing_gap_m"] for row in rows]) == pytest.approx(gap_m, abs=0.3)


def test_an_expert_that_ignores_lights_pays_for_each_red_one():
    rows = rows_of(TownExpert(lights="ignore"), vehicles=0)
    assert sum(row["red_lights_run"] for row in rows) > 3
    assert [row["driving_score"] for row in rows] == pytest.approx([0.7 ** row["red_lights_run"] for row in rows])


def test_the_view_is_what_the_masked_full_frames_give():
    journey, view = (
        RouteRun("", TownExpert(), ROUTES[1], 1, TrafficSettings()).journey(),
        load_recipe("navigator").view.build(),
    )
    colours = set()
    while not journey.ending:
        journey.step(TownExpert()(journey, 0))
        if journey.steps % 100 == 0:
            frame = journey.photograph().frame()
            colours |= set(map(tuple, frame[::2, ::2, 3:].reshape(-1, 3).tolist()))
            assert np.abs(journey.photograph().view(view).astype(int) - view.apply(frame)).max() <= 1
    assert frame.shape == (200, 288, 6)
    assert {SHOWN_CLASSES[name] for name in ("road", "road_line", "traffic_light", "car")} | {(70, 70, 70)} <= colours
    # Each of a building's channels is that of some shown class, which fools a test of channels one by one.
    assert not view.apply(np.full((200, 288, 6), (9, 9, 9, 220, 0, 70), np.uint8)).any()


def test_steering_is_positive_to_the_right_and_leaves_the_road():
    journey = RouteRun("", TownExpert(), ROUTES[0], 1, TrafficSettings(vehicles=0)).journey()
    while not journey.ending:
        journey.step(Pedals(0.5, 0.2, 0))
    assert journey.ending == "off_road" and journey.left < -2


@pytest.mark.parametrize("name", ["routes.json", "routes.py"])
def test_sampled_routes_survive_being_saved(tmp_path, name):
    (tmp_path / name).write_text(suite_text(ROUTES, name.endswith(".py")))
    loaded = load_routes(str(tmp_path / name), TOWN)
    assert [route.lanes for route in loaded] == [route.lanes for route in ROUTES]
    assert [route.length for route in loaded] == pytest.approx([route.length for route in ROUTES], abs=0.6)


def test_a_route_can_be_just_a_start_and_words(tmp_path):
    (x, y, yaw), turns = ROUTES[0].start, " ".join(ROUTES[0].turns).lower()
    (tmp_path / "own.yaml").write_text(f"- start: [{x}, {y}, {math.degrees(yaw)}]\n  commands: {turns}\n")
    (route,) = load_routes(str(tmp_path / "own.yaml"), TOWN)
    assert route.lanes == ROUTES[0].lanes
    begins, ends, turn = route.junctions[0]
    assert [route.command_at(at) for at in (begins - 0.1, begins, ends - 0.1, ends)] == [0, turn, turn, 0]
    assert route.lane_starts[1] - begins == 10


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", "TEST_ROUTES = [open('ran', 'w')]", "never run"),
        ("a.py", "TEST_ROUTES = []\nTEST_ROUTES.append({})", "never run"),
        ("a.txt", "12 40 158 Left Right\n", "spawn number"),
        ("a.json", '[{"start": "0, 0, 0", "commands": ["Lefft"]}]', "Did you mean 'Left'"),
        ("a.json", '[{"start": "-900, 0, 0", "commands": []}]', "route 1, cannot be driven: no lane"),
        ("a.json", "", "list of 1 to"),
        (
            "a.json",
            suite_text(ROUTES[:1], False).replace('"commands": [', '"commands": ["Left", "Left", "Left",'),
            "turn",
        ),
    ],
)
def test_bad_suites_are_refused_and_never_run(tmp_path, monkeypatch, name, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text)
    with pytest.raises(LapwiseError, match=message):
        load_routes(name, TOWN)
    assert not (tmp_path / "ran").exists()


def test_a_map_with_one_dead_end_road_can_be_driven():
    town = read_town(CURVES, "curves", "curves")
    (route,) = sample_routes(town, 1, 0, turns=0)
    run = RouteRun("", TownExpert(), route, 1, TrafficSettings())
    assert run.perform().row["outcome"] == "finished" and run.journey().photograph().frame().any()
    with pytest.raises(LapwiseError, match="too few junctions"):
        sample_routes(town, 1, 0)


def test_cubics_and_left_hand_traffic_are_read():
    cubic = b'<paramPoly3 aU="0" bU="40" cU="0" dU="0" aV="0" bV="0" cV="4" dV="0" pRange="normalized"/>'
    opendrive = re.sub(rb"<spiral.*?>", cubic, CURVES).replace(b'hdg="0.3"', b'hdg="0"')
    right, left = (
        read_town(opendrive.replace(b"<road ", b"<road rule=%b " % rule), "", "").lanes[0]
        for rule in (b'"RHT"', b'"LHT"')
    )
    assert right.points[0] == pytest.approx([0, -1]) and right.points[-1] == pytest.approx([40.2, 3.02], abs=0.01)
    assert left.points[::-1] == pytest.approx(right.points)


@given(st.data())
def test_a_damaged_map_is_read_or_refused(data):
    values = list(re.finditer(rb'"[^"]*"', CURVES))
    start, stop = data.draw(st.sampled_from(values)).span()
    spoilt = data.draw(
        st.sampled_from([b'""', b'"-1"', b'"0"', b'"nan"', b'"1e300"', b'"9e6"', b'"x"', b"", b'"1"/><a'])
    )
    with suppress(LapwiseError):
        assert all(
            np.isfinite(lane.points).all() for lane in read_town(CURVES[:start] + spoilt + CURVES[stop:], "", "").lanes
        )
