import json

import h5py
import numpy as np
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.datasets.loading import load_dataset
from lapwise.datasets.town_rollouts import TownData
from lapwise.training.pipeline import DAGGER, stream
from lapwise.training.practice import dagger_round
from lapwise.training.recipe import load_recipe
from tests.helpers import cli, column, sets


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    cli("record", "--circuit", "town:2", *sets(["frames=300", "episode_frames=80"]), "--out", folder)
    return folder


def write_as_upstream(path, steps):
    with h5py.File(path, "w") as file:
        file["rgb"] = file["segmentation"] = np.arange(len(steps))[:, None, None, None] + np.zeros(
            (25, 36, 3), np.uint8
        )
        file["controls"], file["measurements"] = (
            np.tile([0.5, -0.25, 0], (len(steps), 1)),
            np.full((len(steps), 1), 36.0),
        )
        file["hlc"], file["frame"] = np.full((len(steps), 1), 2), np.array(steps)[:, None]


def test_upstream_episodes_are_read_in_order_and_split_at_their_gaps(tmp_path):
    write_as_upstream(tmp_path / "episode_10.hdf5", [1, 2, 3, 20, 21])
    write_as_upstream(tmp_path / "episode_2.hdf5", [7])
    dataset = load_dataset([tmp_path])
    assert list(map(len, dataset.episodes)) == [1, 3, 2]
    assert [column(dataset, name)[0] for name in dataset.controls.columns] == [0.5, -0.25, 0, 10, 2, 0]
    assert dataset.episodes[2].frames.frame(4)[0, 0].tolist() == [4] * 6


def test_a_recording_holds_what_the_simulator_gave(episodes):
    driven = list(TownData(town="town:2", frames=300, episode_frames=80).episodes(np.random.default_rng(0)))
    read = load_dataset([episodes]).episodes
    for ours, theirs in zip(driven, read, strict=True):
        assert all(theirs.table[name] == pytest.approx(ours.table[name]) for name in ours.controls.columns)
        assert (theirs.frames.frame(5) == ours.frames.frame(5)).all()


def test_a_recording_can_be_evaluated_reported_and_trained_on_with_its_lights(episodes, tmp_path):
    errors = json.loads(cli("evaluate", "navigator", "--data", episodes, "--json"))
    assert errors["steer"]["mae"] < 0.02 and errors["brake"]["mae"] < 0.05
    cli("data", "report", episodes, "--brain", "navigator", "--out", tmp_path / "report")
    quick = ["training={epochs: 1, batches_per_epoch: 2}"]
    quick += ["network.inputs.light={classes: 4}", "augmentation={RandomGamma: {}}", "data.validation_share=0.2"]
    cli("train", "navigator", "--data", episodes, *sets(quick), "--out", tmp_path / "brain")
    runtime = load_brain(tmp_path / "brain").runtime()
    red, green = (runtime.step(np.zeros(runtime.view.shape, np.uint8), speed=3, command=0, light=n) for n in (1, 2))
    assert red != green


def test_a_damaged_episode_is_refused_by_name(episodes, tmp_path):
    (tmp_path / "episode_1.hdf5").write_bytes((episodes / "episode_1.hdf5").read_bytes()[:5000])
    with pytest.raises(LapwiseError, match=r"episode_1.hdf5 is not a whole"):
        load_dataset([tmp_path])


def test_a_student_drives_among_traffic_and_the_expert_labels_what_it_saw():
    recipe = load_recipe("navigator", ["dagger.frames=600", "data.towns={towns: 1, recovery: false}"])
    students, experts = (
        dagger_round(recipe, load_brain("navigator"), 2),
        recipe.data.towns.episodes(stream(recipe, DAGGER, 2)),
    )
    ours, theirs = students[0].table, next(experts).table
    assert ours["steer"][0] == theirs["steer"][0] and 0 < abs(ours["speed"][20] - theirs["speed"][20]) < 1
