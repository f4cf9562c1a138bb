import importlib.util
import math
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import yaml

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.hosts.behavior_metrics.install import install
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import load_circuit
from tests.helpers import cli

CIRCUIT = load_circuit("serpent")
BOTH = ["pilotnet", "deepest-lstm"]


class FakeHost:
    """The sensors, actuators and handler."""

    def __init__(self):
        self.image = SimpleNamespace(data=np.zeros((3, 3, 3), np.uint8), timeStamp=0)
        self.pose, self.model, self.frames, self.v, self.w = CIRCUIT.start, None, {}, None, None
        self.get_camera = self.get_motor = self.get_pose3d = lambda name: self
        self.getImage, self.getPose3d, self.update_frame = (
            lambda: self.image,
            lambda: self.pose,
            self.frames.__setitem__,
        )
        self.sendV, self.sendW = (lambda value, name=name: setattr(self, name, value) for name in "vw")

    def transform_image(self, image, option):
        return image[:, ::-1] if option == "affine" else image

    def cycle(self, brain, along=None, data=None):
        """Run the brain on the frame at `along`, on `data`, or on the last frame again."""
        if along is not None:
            self.pose = CIRCUIT.line.pose_at(along, left=0.1)
            data = Camera().frame(CIRCUIT.mesh, CIRCUIT.palette, self.pose)
        if data is not None:
            self.image = SimpleNamespace(data=data, timeStamp=self.image.timeStamp + 0.05)
        brain.execute()
        return self.v, self.w


def brain_class(host, name):
    spec = importlib.util.spec_from_file_location(name, host / "brains/gazebo/f1" / f"brain_f1_lapwise_{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Brain


@pytest.fixture(params=["pilotnet", "deepestlstm"])
def driving(request, host):
    install(BOTH, host)
    fake = FakeHost()
    return fake, brain_class(host, request.param)(fake, fake, handler=fake, config=None)


def test_it_drives_as_the_runtime_does_with_no_model_given(host):
    install(BOTH, host)
    fake, runtime = FakeHost(), load_brain("deepest-lstm").runtime()
    brain = brain_class(host, "deepestlstm")(fake, fake, handler=fake, config={})
    for along in range(30, 36):
        command = fake.cycle(brain, along)
        assert command == tuple(runtime.step(image=runtime.view.apply(fake.image.data)).values())
        assert fake.cycle(brain) == command, "a repeated frame must not advance the memory"
    assert fake.frames["frame_0"].flags.c_contiguous and fake.frames["frame_0"].dtype == np.uint8


def test_it_takes_a_model_from_the_argument_or_the_handler_and_applies_the_transform(host):
    install(BOTH, host)

    def first_command(name, handler_model=None, **arguments):
        fake = FakeHost()
        fake.model = handler_model
        return fake.cycle(brain_class(host, name)(fake, fake, handler=fake, **arguments), 5)

    lstm, pilotnet = first_command("deepestlstm"), first_command("pilotnet")
    assert first_command("pilotnet", model="lapwise/deepestlstm.onnx") == lstm != pilotnet
    assert first_command("pilotnet", "deepestlstm.onnx") == lstm
    assert first_command("pilotnet", "left_over.h5") == pilotnet
    assert first_command("pilotnet", config={"ImageTranform": "affine"})[1] * pilotnet[1] < 0


@pytest.mark.parametrize(
    "frame", [np.zeros((3, 3, 3), np.uint8), np.ones((480, 640), np.uint8), np.ones((480, 640, 3)), 0]
)
def test_a_bad_frame_stops_the_car_until_a_good_one(driving, frame):
    fake, brain = driving
    assert fake.cycle(brain) == (0, 0)
    assert fake.cycle(brain, 5)[0] > 5
    assert fake.cycle(brain, data=frame) == (0, 0)
    assert fake.cycle(brain, 6)[0] > 5


def test_a_black_camera_stops_the_car_once_memory_runs_out(driving):
    fake, brain = driving
    fake.cycle(brain, 5)
    moving = [fake.cycle(brain, data=np.zeros((480, 640, 3), np.uint8))[0] > 0 for _ in range(6)]
    assert moving == [step < 3 and "lstm" in brain.own_model.name for step in range(6)]


def test_a_frozen_camera_stops_the_car_but_a_slow_simulator_does_not(driving):
    fake, brain = driving
    for along in range(5, 10):
        fake.cycle(brain, along)
    assert [fake.cycle(brain)[0] > 0 for _ in range(6)] == [True] * 4 + [False] * 2
    for along in range(10, 18):
        tenfold = [fake.cycle(brain, along), *(fake.cycle(brain) for _ in range(9))]
    assert all(v > 5 for v, _ in tenfold)


def test_a_non_finite_output_stops_the_car(host, tmp_path):
    model = onnx.load_from_string(load_brain("pilotnet").content)
    bias = next(tensor for tensor in model.graph.initializer if list(tensor.dims) == [2] and tensor.data_type == 1)
    bias.raw_data = np.float32([math.inf, math.nan]).tobytes()
    onnx.save(model, tmp_path / "broken.onnx")
    install([tmp_path / "broken.onnx"], host)
    fake = FakeHost()
    assert fake.cycle(brain_class(host, "broken")(fake, fake, handler=fake), 5) == (0, 0)


def test_after_the_guis_reset_it_drives_as_from_new(driving):
    fake, brain = driving
    fresh = fake.cycle(brain, 0)
    for along in range(1, 45):
        fake.cycle(brain, along)
    assert fake.cycle(brain, 0) == fresh


@pytest.mark.parametrize("cycles", [0, 3, 30])
def test_the_host_can_read_its_results_however_short_the_run(driving, cycles):
    fake, brain = driving
    for along in range(cycles):
        fake.cycle(brain, along)
    for _ in range(2):
        brain.inference_times = brain.inference_times[10:-10]
        assert 0 < sum(brain.inference_times) / len(brain.inference_times) < 1
    assert 0 <= sum(brain.suddenness_distance) / len(brain.suddenness_distance) < 1
    assert brain.gpu_inference is False
    assert brain.first_image.shape == (480, 640, 3) if cycles else brain.first_image is None


def test_an_installed_brain_needs_nothing_of_lapwise(host):
    path = host / install(["pilotnet"], host).brains[0]
    script = (
        f"import runpy, sys; sys.modules['lapwise'] = None; print(runpy.run_path({str(path)!r})['Brain'].own_model)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str(host / "models/gazebo/lapwise/pilotnet.onnx")


def behaviors(host, path):
    found = yaml.safe_load((host / path).read_text())["Behaviors"]
    assert {"Sensors", "Actuators", "BrainPath", "PilotTimeCycle", "Parameters", "Type"} <= found["Robot"].keys()
    assert found["Dataset"].keys() == {"In", "Out"} and found["Stats"].keys() == {"Out", "PerfectLap"}
    assert {"Name", "Description"} <= found["Experiment"].keys() and found["Layout"]["Frame_0"]["Name"] == "frame_0"
    return found


def test_each_brain_has_an_experiment_that_meets_the_rules_of_gui_mode(host):
    installed = install(BOTH, host)
    for experiment, brain in zip(installed.gui_experiments, installed.brains, strict=True):
        found = behaviors(host, experiment)
        assert found["Robot"]["BrainPath"] == brain and not Path(brain).is_absolute() and (host / brain).is_file()
        assert found["Robot"]["Environment"] == "gazebo"
        assert "Timeout" not in found["Experiment"]
        assert found["Simulation"]["World"].endswith("/launch/simple_circuit.launch")
        assert found["Stats"]["PerfectLap"] == "./perfect_bags/lap-simple-circuit.bag"


def test_the_joint_experiment_meets_the_rules_of_script_mode(host):
    cli("install", *BOTH, "--into", host, "--circuit", "many_curves", "--circuit", "montreal_line", "--repetitions", 4)
    found = behaviors(host, "configs/gazebo/lapwise-script-pilotnet-deepestlstm.yml")
    brains, models = found["Robot"]["BrainPath"], found["Robot"]["Parameters"]["Model"]
    assert [path.split("_")[-1] for path in brains] == ["pilotnet.py", "deepestlstm.py"]
    assert all((host / "models/gazebo" / model).is_file() for model in models) and len(models) == 2
    assert [Path(world).name for world in found["Simulation"]["World"]] == [
        "many_curves.launch",
        "montreal_line.launch",
    ]
    assert [Path(bag).name for bag in found["Stats"]["PerfectLap"]] == ["lap-many-curves.bag", "lap-montreal.bag"]
    assert len(found["Experiment"]["Timeout"]) == 2 and "UseWorldTimeouts" in found["Experiment"]
    assert found["Experiment"]["Repetitions"] == 4


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "installed.json"}


def test_installing_again_leaves_earlier_brains_alone_and_replaces_its_own(host):
    install(["pilotnet"], host, name="my brain")
    before = contents(host)
    install(["deepest-lstm"], host)
    assert before.items() <= contents(host).items()
    with pytest.raises(LapwiseError, match="as 'my brain' is"):
        install(["deepest-lstm"], host, name="my_brain")
    install(["deepest-lstm"], host, name="my brain")
    assert (host / "models/gazebo/lapwise/mybrain.onnx").read_bytes() == load_brain("deepest-lstm").content


@pytest.mark.parametrize("edited", [False, True])
def test_install_never_overwrites_somebody_elses_file(host, edited):
    if edited:
        install(["pilotnet"], host)
    (host / "configs/gazebo/lapwise-pilotnet.yml").write_text("mine")
    before = contents(host)
    with pytest.raises(LapwiseError, match="nothing was installed"):
        install(BOTH, host)
    assert contents(host) == before
