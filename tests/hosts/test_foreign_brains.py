import textwrap

import pytest
import yaml

from lapwise.benchmarks.bench import bench
from lapwise.benchmarks.experiment import load_experiment
from lapwise.core.errors import LapwiseError
from lapwise.hosts.behavior_metrics.install import install

BRAIN = """
import os, sys, time
from utils.constants import SPEED
cycles = 0

class Brain:
    def __init__(self, sensors, actuators, model=None, handler=None, config=None):
        self.camera, self.motors = sensors.get_camera("camera_0"), actuators.get_motor("motors_0")
        self.pose, self.handler, self.config, self.model = sensors.get_pose3d("pose3d_0"), handler, config, model

    def execute(self):
        global cycles
        cycles += 1
        print("brains chatter")
        self.motors.sendV(SPEED)
{}
"""


def write_brain(host, name, body):
    (host / "utils" / "constants.py").write_text("SPEED = 10")
    path = host / "brains/gazebo/f1" / f"brain_{name}.py"
    path.write_text(BRAIN.format(textwrap.indent(body, " " * 8)))
    return str(path)


def test_a_brain_that_fails_fails_its_own_run_with_the_cause(host, tmp_path):
    causes = {
        "raise ValueError('lost the line')": "ValueError: lost the line (brain_0.py, line 16)",
        "cycles > 3 and time.sleep(600)": "it hung",
        "sys.exit(4)": "SystemExit: 4",
        "os._exit(5)": "exited with status 5",
        "import a_library_of_old": "--brain-python",
        "self.motors.sendW(float('nan'))": "w=nan",
    }
    brains = [write_brain(host, number, body) for number, body in enumerate(causes)]
    experiment = load_experiment(brains=[*brains, "expert"], circuits=["meadow"], repetitions=1, brain_timeout=3)
    runs = bench(experiment, tmp_path / "out", workers=1).runs
    assert runs["outcome"].tolist() == ["brain_error"] * len(causes) + ["finished"]
    assert all(cause in detail for cause, detail in zip(causes.values(), runs["detail"], strict=False))


def test_a_brain_meets_the_hosts_interface_and_a_fresh_module_in_each_run(host, tmp_path):
    body = """
image = self.camera.getImage()
night = self.handler.transform_image(image.data, self.config["ImageTranform"])
self.handler.update_frame("frame_0", night)
assert image.data.shape == (image.height, image.width, 3) and night.mean() < image.data.mean() / 3
assert self.model == "old.h5" and abs(self.pose.getPose3d().yaw) < 0.1
assert cycles < 30
self.no_such_attribute"""
    entry = {"brain": write_brain(host, "x", body), "model": "old.h5", "parameters": {"ImageTranform": "night"}}
    runs = bench(
        load_experiment(brains=[entry], circuits=["meadow"], repetitions=2, timeout=1), tmp_path / "out", workers=1
    ).runs
    assert runs["outcome"].tolist() == ["timeout"] * 2 and (runs["completed_distance"] > 8).all()
    assert runs["detail"].str.startswith("AttributeError").all()


def test_an_installed_brain_laps_as_its_brain_file_does(host, tmp_path):
    installed = str(host / install(["deepest-lstm"], host).brains[0])
    runs = bench(
        load_experiment(brains=[installed, "deepest-lstm"], circuits=["meadow"], repetitions=1),
        tmp_path / "out",
        workers=1,
    ).runs
    assert runs["lap_seconds"][0] == pytest.approx(runs["lap_seconds"][1], rel=0.01)


def test_the_hosts_experiments_are_read_in_both_forms(host):
    installed = install(["pilotnet", "deepest-lstm"], host, repetitions=4)
    single, listed = (
        load_experiment(host / path) for path in (installed.gui_experiments[0], installed.script_experiment)
    )
    assert [entry.brain for entry in single.brains] == [str(host / installed.brains[0])] and single.repetitions == 1
    assert (single.circuits[0].circuit, single.circuits[0].timeout) == ("simple_circuit", pytest.approx(82.5))
    assert [entry.model for entry in listed.brains] == ["lapwise/pilotnet.onnx", "lapwise/deepestlstm.onnx"]
    assert [entry.timeout for entry in listed.circuits] == [83, 167, 135] and listed.repetitions == 4


def test_a_host_experiment_sets_the_timeout_and_the_control_rate(host, tmp_path):
    write_brain(host, "x", "assert cycles < 50, 'ran fifty cycles'")
    robot = {"BrainPath": "brains/gazebo/f1/brain_x.py", "PilotTimeCycle": 100, "Type": "f1"}

    def outcome(rate, worlds="meadow.launch", timeouts=2):
        behaviors = {
            "Robot": robot,
            "Simulation": {"World": worlds, "RealTimeUpdateRate": rate},
            "Experiment": {"Timeout": timeouts},
        }
        (host / "configs" / "theirs.yml").write_text(yaml.safe_dump({"Behaviors": behaviors}))
        (run,) = bench(load_experiment(host / "configs" / "theirs.yml"), tmp_path / str(rate)).runs.itertuples()
        return run.outcome, round(run.driven_seconds, 1)

    assert outcome(1000) == ("timeout", 2)
    assert outcome(200) == ("brain_error", 1)
    with pytest.raises(LapwiseError, match="Timeout has 1 entries where 2 are needed"):
        outcome(1, ["a.launch", "b.launch"], [10])
