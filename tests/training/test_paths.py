import numpy as np
import pandas as pd
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.brains.framework import keras
from lapwise.core.paths import LANE_METRES
from lapwise.datasets.road_rollouts import RoadData
from lapwise.datasets.turning import turn_frames, turn_labels
from lapwise.training.losses import loss_for
from lapwise.training.recipe import load_recipe
from tests.helpers import cli


def test_only_the_closest_hypothesis_is_trained_and_unknown_values_count_for_nothing():
    loss = loss_for(load_recipe("planner"))
    labels = np.concatenate([np.full(60, 2.1), np.full(6 + 32, np.nan)], dtype=np.float32)[None]
    guesses = np.concatenate([np.repeat(np.arange(5), 66), np.zeros(5 + 32)], dtype=np.float32)[None]

    def change(column):
        moved = guesses.copy()
        moved[0, column] += 0.05
        return float(keras.ops.convert_to_numpy(loss(labels, moved) - loss(labels, guesses))[0])

    assert [np.sign(change(66 * hypothesis)) for hypothesis in range(5)] == [0, 0, -1, 0, 0]
    assert [np.sign(change(330 + hypothesis)) for hypothesis in range(5)] == [1, 1, -1, 1, 1]
    assert change(66 * 2 + 63) == change(340) == 0


def test_a_turned_sample_is_what_a_turned_vehicle_would_have_given():
    view, episode = load_recipe("planner").view.build(), next(RoadData(frames=100).episodes(np.random.default_rng(1)))
    frames = episode.frames.view(0, view)[None].copy()
    labels = np.hstack([episode.table[name][:1].reshape(1, -1) for name in ("path", "lanes")])
    turn_frames(frames, view, 0.05)
    turn_labels(labels, ["path", "lanes"], 0.05)
    before = episode.frames.view(0, view).astype(int)
    episode.frames.poses[0, 2] += 0.05
    drawn = episode.frames.view(0, view).astype(int)
    assert np.abs(frames[0] - drawn).mean() < np.abs(before - drawn).mean() / 3
    bearings = [np.arctan2(y, x) for x, y in (labels[0, 64:66], episode.table["path"][0, -1])]
    assert bearings[0] == pytest.approx(bearings[1] - 0.05, abs=1e-5)
    assert labels[0, -1] == pytest.approx(episode.table["lanes"][0, 1, -1] - 0.05 * LANE_METRES[-1], abs=1e-4)


def test_the_planner_gives_five_paths_with_probabilities_and_finds_its_lane():
    runtime = load_brain("planner").runtime()
    episode = next(RoadData(frames=100, recovery=False).episodes(np.random.default_rng(5)))
    for row in range(10):
        found = runtime.step(episode.frames.view(row, runtime.view), speed=episode.table["speed"][row])
    assert found["path_hypotheses"].shape == (5, 33, 2) and found["path_probabilities"].sum() == pytest.approx(1)
    assert (found["path"] == found["path_hypotheses"][found["path_probabilities"].argmax()]).all()
    assert np.abs(found["path"] - episode.table["path"][9])[:17].max() < 1.5
    assert np.abs(found["lanes"] - episode.table["lanes"][9]).mean() < 0.3


def test_the_planner_laps_an_unseen_road(tmp_path):
    cli("bench", "--brain", "planner", "--circuit", "road:4", "--repetitions", 1, "--out", tmp_path)
    (run,) = pd.read_csv(tmp_path / "runs.csv").itertuples()
    assert run.outcome == "finished" and run.average_speed > 14 and run.position_mae_m < 0.3


def test_a_trucks_camera_is_higher_and_sways():
    car, truck = (
        next(RoadData(frames=100, vehicle={"preset": name}).episodes(np.random.default_rng(0))).frames
        for name in ("car", "truck")
    )
    assert (car.camera.height_m, truck.camera.height_m) == (1.22, 2.4)
    pitches = np.degrees([truck.camera.at(seconds).pitch_rad for seconds in np.arange(0, 20, 0.05)])
    assert 0.6 < pitches.max() <= 0.7 and -0.7 <= pitches.min() < -0.6
