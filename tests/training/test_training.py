import json
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from lapwise.brains.brain_file import load_brain
from lapwise.brains.networks import build_network
from lapwise.core.errors import LapwiseError
from lapwise.training.checkpoints import Progress, load_checkpoint
from lapwise.training.learner import Learner
from lapwise.training.pipeline import Pipeline
from lapwise.training.recipe import load_recipe
from lapwise.training.sources import load_episodes
from lapwise.training.trainer import train
from tests.helpers import LAPWISE, QUICK, cli, running, sets, wait_until

SMALL = [
    "data.simulator.frames=600",
    "view.size=[32, 16]",
    "network.convolutions=[{filters: 6, kernel: 5, stride: 2}]",
    "network.dense=[24]",
    "network.dropout=0.1",
    "training.validation_frames=64",
]


def test_the_demo_trains_both_brains_and_ends_with_the_table_and_the_plots(tmp_path):
    printed = cli("demo", "--out", tmp_path, *sets(QUICK))
    assert "Orientation" in printed and printed.endswith(f"{tmp_path / 'benchmark/plots/metrics.png'}\n")
    assert pd.read_csv(tmp_path / "benchmark" / "runs.csv")["brain"].value_counts().to_dict() == {
        "pilotnet": 9,
        "deepest-lstm": 9,
    }
    assert load_brain(tmp_path / "deepest-lstm").runtime().is_recurrent
    folder = tmp_path / "pilotnet"
    assert pd.read_csv(folder / "log.csv")["epoch"].tolist() == [1, 2]
    assert (folder / "loss.png").read_bytes().startswith(b"\x89PNG")
    events = [event for file in (folder / "tensorboard").iterdir() for event in EventFileLoader(str(file)).Load()]
    assert sorted(e.step for e in events for value in e.summary.value if value.tag == "validation_loss") == [1, 2]


def test_a_recording_teaches_a_brain_and_fine_tuning_starts_from_it(recording, tmp_path):
    settings = sets([*SMALL, "training.epochs=2", "training.batches_per_epoch=150", "training.learning_rate=0.005"])
    cli("train", "pilotnet", "--data", recording, *settings, "--out", tmp_path / "first")
    errors = json.loads(cli("evaluate", tmp_path / "first", "--data", recording, "--json"))
    assert errors["w"]["mse"] < 0.5 * pd.read_csv(recording / "data.csv")["w"].var()
    assert str(recording.parent).encode() not in load_brain(tmp_path / "first").content

    gentle = [*SMALL, "training.epochs=1", "training.batches_per_epoch=1", "training.learning_rate=1e-7"]
    train(load_recipe("pilotnet", gentle, [recording]), tmp_path / "second", start_from=tmp_path / "first")
    for before, after in zip(*(load_brain(tmp_path / name).weights() for name in ("first", "second")), strict=True):
        assert after == pytest.approx(before, abs=1e-5)
    with pytest.raises(LapwiseError, match="differ in their network"):
        train(load_recipe("pilotnet"), tmp_path / "third", start_from=tmp_path / "first")


def test_what_is_learnt_at_this_processors_precision_holds_in_float32():
    convolutions = "network.convolutions=[{filters: 3, kernel: 3, skip: true}, {filters: 6, kernel: 5, stride: 2}]"
    recipe = load_recipe("pilotnet", [*SMALL, convolutions, "network.pool=2", "training.learning_rate=0.005"])
    pipeline = Pipeline(recipe, load_episodes(recipe))
    learner = Learner(recipe, pipeline.outputs, 60)
    for number in range(60):
        learner.learn(pipeline.batch(number))
    weights, images = learner.network.get_weights(), next(pipeline.validation_batches()).images
    exact = build_network(recipe.network, images.shape[1:], pipeline.outputs)
    exact.set_weights(weights)
    learnt, driven = (np.asarray(network.predict_on_batch([images])) for network in (learner.network, exact))
    assert {values.dtype for values in (*weights, learnt)} == {np.dtype("float32")}
    assert np.ptp(driven) > 0.1 and learnt == pytest.approx(driven, abs=0.005)


def test_training_resumes_exactly_after_a_kill_and_after_ctrl_c(tmp_path):
    overrides = [*SMALL, "training.epochs=8", "training.batches_per_epoch=40", "training.patience=null"]
    folder = tmp_path / "stopped"
    last, batches = folder / "checkpoints" / "last.npz", 0
    for stop in (signal.SIGKILL, signal.SIGINT):
        with running(
            *LAPWISE, "train", "pilotnet", *sets(overrides), "--out", folder, stderr=subprocess.PIPE
        ) as process:
            wait_until(lambda seen=batches: last.exists() and load_checkpoint(last)[1].batches > seen)
            process.send_signal(stop)
            assert "Traceback" not in process.communicate()[1]
        batches = load_checkpoint(last)[1].batches
    assert process.returncode == 130 and batches < 320
    recipe = load_recipe("pilotnet", overrides)
    resumed, unbroken = (load_brain(train(recipe, out)).weights() for out in (folder, tmp_path / "unbroken"))
    assert all(np.allclose(a, b, atol=1e-6) for a, b in zip(resumed, unbroken, strict=True))
    with pytest.raises(LapwiseError, match=r"other settings \(recipe.seed"):
        train(load_recipe("pilotnet", [*overrides, "seed=1"]), folder)


def test_training_stops_early_and_exports_its_best_epoch(tmp_path):
    erratic = ["training.learning_rate=0.5", "training.schedule=constant", "training.batches_per_epoch=2"]
    brain = load_brain(
        train(load_recipe("pilotnet", [*SMALL, *erratic, "training.epochs=60", "training.patience=2"]), tmp_path)
    )
    log = pd.read_csv(tmp_path / "log.csv")
    assert len(log) < 60
    assert brain.description.provenance["best_epoch"]["epoch"] == log["validation_loss"].idxmin() + 1 == len(log) - 2
    best, _ = load_checkpoint(tmp_path / "checkpoints" / "best.npz")
    assert all(map(np.array_equal, brain.weights(), best))


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("training.epoch=3", "Did you mean 'epochs'"),
        ("training.epochs=-1", "'training.epochs' is -1"),
        ("training.epochs", "KEY=VALUE"),
        ("view.rows=[300, 200]", "must rise"),
        ("balancing.tiers=[{when: w is big, copies: 1}]", "should look like"),
        ("augmentation.HorizontalFlip={}", "no image-only transform"),
        ("augmentation.GaussNoise.sigma=3", "no setting 'sigma'"),
        ("outputs.steering={}", "no 'steering'"),
    ],
)
def test_a_bad_recipe_names_its_fault_and_writes_nothing(tmp_path, override, cause):
    with pytest.raises(LapwiseError, match=cause):
        train(load_recipe("pilotnet", [*SMALL, override]), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_recipe_can_extend_another(tmp_path):
    (tmp_path / "mine.yaml").write_text("\ufeffextends: pilotnet\r\ntraining:\r\n  learning_rate: 1e-4\r\n")
    recipe = load_recipe(tmp_path / "mine.yaml")
    assert (recipe.name, recipe.training.learning_rate, recipe.training.batch_size) == ("mine", 1e-4, 32)


def test_dagger_trains_on_the_students_driving_and_laps_choose_the_epoch(tmp_path, monkeypatch):
    added, add = [], Pipeline.add
    monkeypatch.setattr(Pipeline, "add", lambda self, episodes: added.extend(episodes) or add(self, episodes))
    short = [
        "data.simulator.frames=600",
        "training.epochs=2",
        "training.batches_per_epoch=20",
        "training.validation_laps=2",
    ]
    brain = load_brain(train(load_recipe("racer", [*short, "dagger={frames: 300, after_epochs: [1]}"]), tmp_path))
    labels, issued = (np.concatenate([episode.table[name] for episode in added]) for name in ("v", "issued_v"))
    assert len(labels) >= 300 and np.abs(labels - issued).mean() > 2, "the raw student drove, and the expert labelled"
    log = pd.read_csv(tmp_path / "log.csv")
    assert brain.description.provenance["best_epoch"]["epoch"] == log["lap_cost"].idxmin() + 1


def test_laps_outrank_the_loss():
    epochs = [{"validation_loss": 0.2, "lap_cost": 1.5}, {"validation_loss": 0.1, "lap_cost": 4.0}]
    assert Progress(epochs=epochs).epochs_since_best == 1
