import json
import shutil

import numpy as np
import pandas as pd
import pytest
from zod import ZodFrames

from lapwise.core.paths import HOLISTIC_METRES
from lapwise.datasets.loading import load_dataset
from lapwise.datasets.readers import zod
from tests.fleets.zod_fixture import KEYFRAME_S, write_zod
from tests.helpers import cli, column, sets


def test_the_zod_package_loads_our_fixtures_and_its_poses_give_our_labels(tmp_path):
    write_zod(tmp_path)
    theirs, (training, validation) = ZodFrames(str(tmp_path), "mini"), load_dataset([tmp_path]).episodes
    assert theirs.get_split("train") == set(training.table["id"]) and theirs.get_split("val") == set(
        validation.table["id"]
    )
    assert (training.split, validation.split) == ("train", "validation")
    for row, frame in enumerate(theirs[name] for name in training.table["id"]):
        assert frame.metadata.country_code == training.table["country_code"][row]
        assert (frame.get_image() == training.frames.frame(row)).all()
        poses = frame.oxts.get_poses(KEYFRAME_S + np.append(0, HOLISTIC_METRES / 20))
        assert training.table["holistic_path"][row] == pytest.approx(
            (np.linalg.inv(poses[0]) @ poses[1:])[:, :3, 3], abs=0.01
        )


def test_labels_are_made_once_until_a_file_of_poses_changes(tmp_path, monkeypatch):
    write_zod(tmp_path)
    first, opened, label = column(load_dataset([tmp_path]), "holistic_path"), [], zod._label
    monkeypatch.setattr(zod, "_label", lambda *arguments: opened.append(arguments) or label(*arguments))
    assert column(load_dataset([tmp_path]), "holistic_path") == first and not opened
    shutil.copy(tmp_path / "single_frames/000005/oxts.hdf5", tmp_path / "single_frames/000000/oxts.hdf5")
    assert column(load_dataset([tmp_path]), "holistic_path")[0] == first[5] != first[0]


def test_invalid_frames_are_dropped_and_reported_by_cause_and_metadata(tmp_path):
    data = tmp_path / "zod"
    write_zod(data, 20, speed_of=lambda number: 10.0 if number in (1, 2, 3) else 20.0)
    (data / "single_frames/000004/oxts.hdf5").write_bytes(b"cut")
    (data / "single_frames/000005/metadata.json").unlink()
    next(data.glob("single_frames/000006/*/*.jpg")).write_bytes(b"cut")
    assert column(load_dataset([data]), "id")[:2] == ["000000", "000007"]
    quick = ["clients=2", "partitions=[country_code]", "federation={rounds: 1, local_epochs: 1}", "regions=null"]
    cli("fleet", "zod", "--data", data, *sets(quick), "--workers", 1, "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out" / "summary.json").read_text())
    causes = {"under 165 m of track ahead": 3, "unreadable poses": 1, "unreadable metadata": 1, "broken image": 1}
    assert found["dropped"] == causes and found["frames"] == {"training": 12, "test": 2}
    assert found["dropped_share"]["road_type"] == {"city": 1, "highway": 2 / 16}
    assert sorted(pd.read_csv(tmp_path / "out" / "dropped.csv")["id"]) == [1, 2, 3, 4, 5, 6]
