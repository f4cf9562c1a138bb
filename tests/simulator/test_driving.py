import math
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from lapwise.brains.runtime import View
from lapwise.core.trace import STOP, Command, Pose
from lapwise.simulator.car import BuiltInCar
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.environment import ENVIRONMENT_ID
from lapwise.simulator.expert import Expert
from lapwise.simulator.layouts import BUILT_IN
from lapwise.simulator.looks import with_look
from lapwise.simulator.simulation import Simulation, Timing
from lapwise.simulator.steward import Goal

MEADOW = load_circuit("meadow")
OPEN_MEADOW = with_look(MEADOW, "no_walls")


def start(circuit, pose=None, goal=None, seed=0, **timing):
    car = BuiltInCar(circuit)
    return Simulation(
        car, circuit.line, pose or circuit.start, goal or Goal(), Timing(**timing), np.random.default_rng(seed)
    )


def test_the_car_follows_an_exact_arc():
    car = BuiltInCar(OPEN_MEADOW)
    car.place(Pose(0, 0, 0))
    pose, touched = car.drive(Command(10, 2), 400)
    assert pose == pytest.approx((5 * math.sin(0.8), 5 * (1 - math.cos(0.8)), 0.8))
    assert not touched


@pytest.mark.parametrize(("left", "touches"), [(1.3, False), (1.34, True), (-1.3, False), (-1.34, True)])
def test_the_side_of_the_body_touches_a_wall(left, touches):
    car = BuiltInCar(MEADOW)
    car.place(MEADOW.line.pose_at(5, left))
    assert car.drive(Command(1, 0), 10)[1] == touches


@pytest.mark.parametrize(
    ("title", "circuit", "turn", "command", "goal", "outcome"),
    [
        ("square into a wall, too fast to be seen crossing it", MEADOW, 1.57, Command(200, 0), None, "hit_wall"),
        ("away where there is no wall", OPEN_MEADOW, 1.57, Command(5, 0), None, "off_track"),
        ("backwards", MEADOW, 0, Command(-5, 0), None, "wrong_way"),
        ("standing", MEADOW, 0, STOP, None, "stalled"),
        ("spinning on the spot", MEADOW, 0, Command(0, 3), None, "stalled"),
        ("too slow for the time allowed", MEADOW, 0, Command(1, 0), Goal(1, 3), "timeout"),
        ("a fixed time that holds no whole lap", MEADOW, 0, Command(1, 0), Goal(None, 3), "timeout"),
        ("a command that is no number", MEADOW, 0, Command(math.nan, 0), None, "brain_error"),
    ],
)
def test_each_failure_has_its_name(title, circuit, turn, command, goal, outcome):
    simulation = start(circuit, circuit.line.pose_at(0, turn=turn), goal)
    while not simulation.outcome:
        simulation.step(command)
    assert simulation.outcome == outcome


@pytest.mark.parametrize("latency_ms", [0, 20, 100])
def test_frames_are_as_old_as_the_latency_and_commands_change_every_80_ms(latency_ms):
    simulation, ages = start(MEADOW, latency_ms=latency_ms), []
    for cycle in range(400):
        ages.append(1000 * (simulation.seconds - simulation.sighting.stamp))
        simulation.step(Command(1 + cycle / 1000, 0))
    assert latency_ms - 0.01 <= min(ages) and max(ages) < latency_ms + 50
    assert np.mean(ages) == pytest.approx(latency_ms + 20, abs=2)
    assert len(set(simulation.steward.trace().commands[:, 0])) == pytest.approx(simulation.seconds / 0.0805, abs=3)


def test_a_slow_simulator_shows_each_frame_several_times():
    simulation, stamps = start(MEADOW, real_time_factor=0.4), []
    for _ in range(200):
        stamps.append(simulation.sighting.stamp)
        simulation.step(Command(1, 0))
    assert len(stamps) / len(set(stamps)) == pytest.approx(2.5, abs=0.1)


@pytest.mark.parametrize("name", [*BUILT_IN, "random:1", "random:2"])
@pytest.mark.parametrize("reverse", [False, True])
def test_the_expert_laps_close_to_the_line(name, reverse):
    circuit = load_circuit(name).reversed() if reverse else load_circuit(name)
    simulation, expert = start(circuit), Expert(circuit.line)
    while not simulation.outcome:
        simulation.step(expert.command(simulation.sighting))
    assert simulation.outcome == "finished"
    assert np.abs(circuit.line.follow(simulation.steward.trace().xy)[1]).mean() < 0.06


@given(st.floats(-500, 500), st.floats(-500, 500), st.floats(-10, 10))
def test_the_expert_labels_any_pose_within_its_ranges(x, y, yaw):
    v, w = Expert(MEADOW.line).label(Pose(x, y, yaw))
    assert 0 <= v <= 13 and abs(w) <= 3


@pytest.mark.parametrize("settings", [{}, {"circuit": "random", "view": View((100, 50), (240, 480))}])
def test_gymnasium_accepts_the_environment(settings):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # Its advice; our actions have physical units.
        check_env(gymnasium.make(ENVIRONMENT_ID, render_mode="rgb_array", **settings).unwrapped)


def test_the_rewards_of_a_lap_add_up_to_its_length():
    environment, expert = gymnasium.make(ENVIRONMENT_ID, view=View((8, 8))), Expert(MEADOW.line)
    (_, info), total, done = environment.reset(seed=1), 0, False
    while not done:
        _, reward, done, _, info = environment.step(np.float32(expert.label(Pose(*info["pose"]))))
        total += reward
    assert info["outcome"] == "finished"
    assert total == pytest.approx(MEADOW.line.length, abs=1)
