"""Behavior Metrics' own classes, over real ROS. See docs/development.md for the two variables that turn this on."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from xmlrpc.server import SimpleXMLRPCServer

import numpy as np
import pytest

from lapwise.benchmarks.route_run import RouteRun
from lapwise.benchmarks.scoring import score
from lapwise.hosts.behavior_metrics.install import install
from lapwise.simulator.towns.catalogue import load_town
from lapwise.simulator.towns.drivers import TownExpert
from lapwise.simulator.towns.journey import Pedals
from lapwise.simulator.towns.settings import TrafficSettings
from lapwise.simulator.towns.suites import load_routes
from tests.helpers import cli, running
from tests.hosts.carla_stand_in import state_of

pytestmark = pytest.mark.skipif(not os.environ.get("BEHAVIOR_METRICS_DIR"), reason="BEHAVIOR_METRICS_DIR is not set")
PYTHON = os.environ.get("BEHAVIOR_METRICS_PYTHON", "/usr/bin/python3")


@pytest.fixture
def real_host(tmp_path, monkeypatch):
    """A copy to install into, with a stand-in for Gazebo's `gz stats`, which the pilot starts."""
    source, copy = Path(os.environ["BEHAVIOR_METRICS_DIR"]), tmp_path / "host"
    source = source if (source / "driver_gazebo.py").exists() else source / "behavior_metrics"
    shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns("models", "*carla*map*", "birdview*"))
    (copy / "logs").mkdir(exist_ok=True)
    (tmp_path / "gz").write_text("#!/bin/sh\nwhile echo 1.00,0,0,F; do sleep 1; done\n")
    (tmp_path / "gz").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MPLBACKEND", "agg")
    return copy


@pytest.mark.parametrize("mode", ["gui", "script"])
@pytest.mark.parametrize("brain", [0, 1], ids=["pilotnet", "deepest-lstm"])
def test_the_host_drives_an_installed_brain_and_records_its_metrics(reference, ros, real_host, brain, mode):
    installed = install(["pilotnet", "deepest-lstm"], real_host)
    ros("simple_circuit")
    arguments = (installed.gui_experiments[brain], "gui") if mode == "gui" else (installed.script_experiment, brain)
    script = Path(__file__).with_name("real_host_run.py")
    with running(PYTHON, script, *arguments, cwd=real_host, stdout=subprocess.PIPE) as host:
        found = json.loads(next(line for line in host.stdout if line.startswith('{"metrics"')))
    theirs = found["metrics"]
    assert theirs["percentage_completed"] > 100 and 32 < theirs["lap_seconds"] < 42
    assert 0 < theirs["mean_inference_time"] < 0.05 and theirs["suddenness_distance"] > 0
    (ours,) = (result.row for result in score(real_host / found["bag"]))
    assert ours["outcome"] == "finished" and ours["brain"].startswith(Path(installed.brains[brain]).stem)
    for name, tolerance in (
        ("completed_distance", 0.005),
        ("percentage_completed", 0.005),
        ("position_deviation_mae", 0.03),
    ):
        assert ours[f"host_{name}"] == pytest.approx(theirs[name], rel=tolerance)


def test_the_hosts_analysis_reads_our_bags(real_host, tmp_path):
    cli("bench", "--brain", "expert", "--circuit", "meadow", "--repetitions", 1, "--bags", "--out", tmp_path / "out")
    command = [PYTHON, "analyze_bag.py", "-i", tmp_path / "out" / "bags", "-o", f"{tmp_path}/"]
    assert (
        "Error in bag" not in subprocess.run(command, cwd=real_host, capture_output=True, text=True, check=True).stdout
    )
    assert (tmp_path / "bag_analysis_plots/meadow/performances/lap_seconds.png").exists()


def test_the_hosts_carla_pilot_drives_a_route_through_our_town(reference, ros, real_host):
    opendrive = reference / "samples/opendrive/Town02.xodr"
    route = load_routes(str(reference / "samples/routes/Town02_two_turns.json"), load_town(str(opendrive)))[0]
    journey = RouteRun("", TownExpert(), route, 1, TrafficSettings()).journey()
    about = {"opendrive": opendrive.read_text(), "turns": route.turns, "target": route.end[:2]}

    def step(*pedals):
        journey.step(Pedals(*pedals))
        return {**state_of(journey), "frames": [part.tobytes() for part in np.dsplit(journey.photograph().frame(), 2)]}

    with SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False) as town:
        town.register_function(step)
        town.register_function(lambda: about, "route")
        threading.Thread(target=town.serve_forever, daemon=True).start()
        arguments = install(["navigator"], real_host).carla_experiments[0], town.server_address[1]
        script = Path(__file__).with_name("real_carla_run.py")
        with running(PYTHON, script, *arguments, cwd=real_host, stdout=subprocess.PIPE) as host:
            found = json.loads(next(line for line in host.stdout if line.startswith('{"code"')))
        town.shutdown()
    assert found["code"] == 1 and found["cycles"] > 300
    assert (journey.infractions.vehicle_collisions, journey.infractions.red_lights_run) == (0, 0)
