import os
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.helpers import LAPWISE, free_port, running


def test_the_runner_laps_a_live_simulator_and_resets_it_between_runs(ros, tmp_path):
    server = ros("random:92", real_time_factor=1.5)
    listening = [link.laddr.ip for link in psutil.Process(server.pid).net_connections() if link.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}
    arguments = ["--brain", "deepest-lstm", "--brain", "expert", "--circuit", "random:92", "--repetitions", "1"]
    for simulator in ("ros", "builtin"):
        subprocess.run(
            [*LAPWISE, "bench", *arguments, "--simulator", simulator, "--workers", "1", "--out", tmp_path / simulator],
            check=True,
        )
    live, built_in = (pd.read_csv(tmp_path / simulator / "runs.csv") for simulator in ("ros", "builtin"))
    assert live["outcome"].tolist() == ["finished"] * 2
    assert live["lap_seconds"].tolist() == pytest.approx(built_in["lap_seconds"].tolist(), rel=0.2)


def test_drive_moves_the_car_and_stops_it_when_the_camera_is_lost_or_it_is_ended(ros):
    server = ros("meadow")
    with (
        running(sys.executable, Path(__file__).with_name("ros_probe.py"), stdout=subprocess.PIPE) as probe,
        running(*LAPWISE, "drive", "deepest-lstm", "--ros") as driver,
    ):

        def hears(wanted):
            return any(wanted(float(line)) for line in islice(probe.stdout, 100))

        assert hears(lambda speed: speed > 10)
        server.send_signal(signal.SIGSTOP)
        assert hears(lambda speed: speed == 0)
        server.send_signal(signal.SIGCONT)
        assert hears(lambda speed: speed > 10)
        driver.terminate()
        assert driver.wait(20) == 0
        probe.kill()
        assert float(probe.stdout.readlines()[-1]) == 0


def test_a_missing_master_gets_a_message_that_says_how_to_start_one(ros):
    environment = {**os.environ, "ROS_MASTER_URI": f"http://localhost:{free_port()}"}
    result = subprocess.run([*LAPWISE, "drive", "pilotnet", "--ros"], env=environment, capture_output=True, text=True)
    assert result.returncode == 2 and "roscore" in result.stderr


def test_a_missing_ros_gets_a_message_that_says_how_to_get_it():
    script = "import sys; sys.modules['rospy'] = None; from lapwise.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "serve", "--circuit", "meadow"], capture_output=True, text=True
    )
    assert result.returncode == 2 and "apt install python3-rospy" in result.stderr
