import albumentations
import numpy as np
import pytest

from lapwise.benchmarks.conditions import Condition, FaultyCamera
from lapwise.benchmarks.drivers import BrainEntrant, ExpertEntrant
from lapwise.benchmarks.experiment import load_experiment
from lapwise.benchmarks.run import Run, Venue
from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.core.settings import packaged
from lapwise.hosts.behavior_metrics.image_transforms import TRANSFORM_NAMES, transform_frame
from lapwise.simulator.camera import Camera
from lapwise.simulator.car import DrawnPhoto
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.simulation import Sighting
from lapwise.simulator.steward import Goal

MEADOW = load_circuit("meadow")


def sighting(number, camera=None):
    return Sighting(number * 0.05, MEADOW.start, DrawnPhoto(MEADOW, camera or Camera(), MEADOW.start))


def first_frame(**settings):
    condition = Condition(**settings)
    return (
        FaultyCamera(condition, 1, (640, 480))
        .deliver(sighting(0, condition.camera(Camera())))
        .photo.frame()
        .astype(int)
    )


@pytest.mark.parametrize(
    "settings",
    [
        *({"transform": name} for name in TRANSFORM_NAMES),
        *({name: 0.05} for name in ("camera_shift_m", "camera_raise_m", "camera_pitch_rad")),
        {"pixel_noise": 10},
    ],
    ids=str,
)
def test_each_camera_condition_changes_the_frame_repeatably(settings):
    assert np.abs(first_frame(**settings) - first_frame()).mean() > 0.5
    assert np.array_equal(first_frame(**settings), first_frame(**settings))


def test_frames_are_dropped_and_blacked_out_at_their_rates():
    camera = FaultyCamera(Condition(dropped_frames=0.3, blacked_out_frames=0.2), 1, (640, 480))
    arrived = [seen for number in range(2000) if (seen := camera.deliver(sighting(number))).stamp == number * 0.05]
    assert len(arrived) == pytest.approx(1400, abs=60)
    assert np.mean([not isinstance(seen.photo, DrawnPhoto) for seen in arrived]) == pytest.approx(0.2, abs=0.03)


def expert_run(**settings):
    return Run("expert", ExpertEntrant(), Venue("meadow", "meadow", None, Goal()), "", Condition(**settings)).perform()


def test_direction_start_and_timing_take_effect():
    standard, backwards, elsewhere = expert_run(), expert_run(reverse=True), expert_run(random_start=True)
    assert {run.row["outcome"] for run in (standard, backwards, elsewhere)} == {"finished"}
    assert np.cos(backwards.trace.yaw[0] - standard.trace.yaw[0]) < -0.99 and backwards.row["orientation_mae_deg"] < 1
    assert np.hypot(*(elsewhere.trace.xy[0] - standard.trace.xy[0])) > 5
    for late in ({"latency_ms": 100}, {"pilot_ms": 200}):
        assert expert_run(**late).row["position_mae_m"] > 1.5 * standard.row["position_mae_m"]


def test_axes_multiply_the_conditions():
    settings = {
        "common": {"pixel_noise": 5},
        "conditions": {"wet": {"transform": "rain"}},
        "axes": {"reverse": [False, True]},
    }
    assert load_experiment(**settings).all_conditions() == {
        f"wet reverse={reverse}": Condition(pixel_noise=5, transform="rain", reverse=reverse)
        for reverse in (False, True)
    }


@pytest.mark.parametrize("name", packaged("experiment"))
def test_packaged_experiments_compare_both_brains(name):
    assert [entry.brain for entry in load_experiment(name).brains[:2]] == ["pilotnet", "deepest-lstm"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"axes": {"latency": [1]}}, "Did you mean 'latency_ms'"),
        ({"repetitions": 10**9}, "must have from 1 to"),
        ({"simulator": "gazebo", "common": {"look": "no_line"}}, "only the built-in simulator"),
    ],
)
def test_a_bad_experiment_names_its_fault(settings, cause):
    with pytest.raises(LapwiseError, match=cause):
        load_experiment(**settings)


@pytest.mark.parametrize(
    "settings", [{}, {"latency_ms": 50, "blacked_out_frames": 0.2}, {"real_time_factor": 0.4}], ids=str
)
def test_skipping_unpublished_commands_changes_nothing(monkeypatch, settings):
    run = Run(
        "pilotnet",
        BrainEntrant(load_brain("pilotnet")),
        Venue("x", "random:92", None, Goal()),
        "",
        Condition(**settings),
    )
    skipping = run.perform()
    monkeypatch.setattr("lapwise.benchmarks.run._can_skip", lambda *_: False)
    assert np.array_equal(skipping.trace.rows, run.perform().trace.rows)


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_fog_is_the_stock_one(seed):
    frame, stock = sighting(0).photo.frame(), albumentations.RandomFog()
    stock.set_random_seed(seed)
    assert np.array_equal(transform_frame(frame, "fog", seed), stock(image=frame, force_apply=True)["image"])
