"""What earlier releases stored still opens. Each archive in `stored` was written by the release that it is named for.

They hold `small.yaml` and what these gave, in their own folder:

    lapwise record --circuit meadow --laps 0.02 --out dataset
    lapwise train small.yaml --out finished
    lapwise train small.yaml --out interrupted     # stopped after its first epoch
    lapwise bench --brain finished --brain expert --circuit meadow --repetitions 1 --set timeout=1 --out results
    lapwise sweep sweep.yaml --out sweep
    lapwise bench --brain expert --circuit town:0 --routes random:1 --repetitions 1 --set timeout=2 --out routes

The last is from 0.2.0 on. `expected.json` has the brain's outputs for a grey frame.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.datasets.loading import load_dataset
from lapwise.reports.results import write_report
from tests.helpers import cli, column

ARCHIVES = sorted((Path(__file__).parent / "stored").glob("*.zip"))
BENCH = ["bench", "--brain", "finished", "--brain", "expert", "--circuit", "meadow", "--repetitions", 1]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem, autouse=True)
def _unpacked(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)


def outputs_of(brain):
    runtime = load_brain(brain).runtime()
    return runtime.step(image=np.full(runtime.view.shape, 100, np.uint8))


def test_a_brain_file_gives_what_it_gave_and_keeps_its_weights():
    assert outputs_of("finished") == pytest.approx(json.loads(Path("expected.json").read_text()), abs=1e-5)
    assert len(load_brain("finished").weights()) == 6


def test_a_dataset_opens_whole():
    dataset, log = load_dataset(["dataset"]), pd.read_csv("dataset/data.csv")
    assert column(dataset, "w") == pytest.approx(log["w"].tolist()) and len(log) > 5 and not dataset.skipped


def test_an_interrupted_training_resumes_to_the_brain_that_it_would_have_given():
    first = Path("interrupted/log.csv").read_text()
    cli("train", "small.yaml", "--out", "interrupted")
    assert Path("interrupted/log.csv").read_text().startswith(first)
    assert outputs_of("interrupted") == pytest.approx(outputs_of("finished"), abs=1e-3)


def test_results_and_sweeps_are_reported_and_resumed_with_nothing_driven_again():
    tables = {path: path.read_text() for path in Path().rglob("runs.csv")}
    for path in tables:
        path.unlink()
    cli(*BENCH, "--set", "timeout=1", "--out", "results")
    cli("sweep", "sweep.yaml", "--out", "sweep")
    for folder in Path().glob("routes"):
        cli("report", folder)
    assert {path: path.read_text() for path in tables} == tables


def test_a_new_run_is_pooled_with_the_stored_ones_of_its_kind():
    cli("bench", "--brain", "expert", "--circuit", "meadow", "--repetitions", 2, "--set", "timeout=1", "--out", "new")
    summary = write_report(["results", "new"], "merged").summary
    assert summary[["brain", "condition", "runs"]].to_numpy().tolist()[1:] == [["expert", "standard", 2]]


def test_results_from_before_a_condition_or_a_metric_existed_are_resumed_and_reported():
    manifest = json.loads(Path("results/lapwise.json").read_text())
    del manifest["job"]["conditions"]["standard"]["pixel_noise"]
    Path("results/lapwise.json").write_text(json.dumps(manifest))
    for path in Path("results/runs").iterdir():
        path.write_text(path.read_text().replace("orientation_total_deg_s", "retired"))
    cli(*BENCH, "--set", "timeout=1", "--out", "results")
    summary = pd.read_csv("results/summary.csv")
    assert summary["orientation_total_deg_s"].isna().all() and summary["completed_distance"].notna().all()


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("dataset", ["data", "info", "dataset"]),
        ("interrupted", ["train", "small.yaml", "--out", "interrupted"]),
        ("results", ["report", "results"]),
        ("sweep", ["sweep", "sweep.yaml", "--out", "sweep"]),
    ],
)
def test_a_folder_from_a_newer_lapwise_is_refused_by_its_version(folder, command):
    manifest = Path(folder, "lapwise.json")
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format_version": 99}))
    with pytest.raises(LapwiseError, match=r"lapwise.json has format version 99"):
        cli(*command)
