import json

import cv2
import pandas as pd
import pytest
from PIL import Image

from lapwise.benchmarks.bench import bench
from lapwise.benchmarks.experiment import load_experiment
from lapwise.brains.brain_file import load_brain
from lapwise.brains.saliency import Saliency
from lapwise.reports.results import write_report
from lapwise.simulator.camera import Camera
from lapwise.simulator.catalogue import load_circuit
from tests.browser import opened_in_chromium
from tests.helpers import cli

pytestmark = pytest.mark.xdist_group("reports")
AWKWARD = "=1+1 <img src=x onerror=alert(1)> $\\input{x}$ a|b_%"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    brains = [{"brain": "deepest-lstm", "name": AWKWARD}, "expert"]
    conditions = {"standard": {}, "late": {"latency_ms": 900}}
    bench(load_experiment(brains=brains, circuits=["meadow"], conditions=conditions, repetitions=2), folder, workers=1)
    return folder


def test_the_report_opens_offline_and_marks_each_failure(results, tmp_path):
    page = opened_in_chromium(results / "report.html", tmp_path)
    assert all(f"<h2>{title}</h2>" in page for title in ("Verdict", "Robustness", "Results", "Track maps", "Failures"))
    assert page.count("<title>hit_wall: late") == 2 * 4
    assert "&lt;img src=x" in page and "<img src=x" not in page


def test_names_stay_text_in_every_table(results):
    assert (
        pd.read_csv(results / "runs.csv")["brain"][0]
        == pd.read_csv(results / "summary.csv")["brain"][0]
        == f"'{AWKWARD}"
    )
    assert r"\$\textbackslash{}input\{x\}\$ a\textbar{}b\_\%" in (results / "summary.tex").read_text()
    assert r"\<img src=x onerror=alert(1)\> \$\\input{x}\$ a\|b\_%" in (results / "summary.md").read_text()
    assert json.loads((results / "summary.json").read_text())["summary"][0]["brain"] == AWKWARD


def test_merging_counts_a_run_once_and_keeps_namesakes_apart(results, tmp_path):
    brains = [{"brain": "expert", "name": AWKWARD}, "expert"]
    bench(load_experiment(brains=brains, circuits=["meadow"], repetitions=3, timeout=99), tmp_path / "more", workers=1)
    summary = write_report([results, tmp_path / "more"], tmp_path / "merged").summary
    standard = summary[summary["condition"] == "standard"].set_index("brain")["runs"]
    assert standard["expert"] == 3 and sorted(standard.drop("expert")) == [2, 3]
    assert len(pd.read_csv(results / "runs.csv")) == 8


def test_any_run_becomes_a_video(results, tmp_path):
    cli("video", results, "--run", 0, "--start", 3, "--seconds", 2, "--out", tmp_path / "brain.mp4")
    video = cv2.VideoCapture(str(tmp_path / "brain.mp4"))
    frames = [video.read()[1] for _ in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT)))]
    video.release()
    assert len(frames) == 40 and cv2.absdiff(frames[0], frames[-1]).mean() > 0.3
    cli("video", results, "--run", 1, "--seconds", 1, "--out", tmp_path / "expert.gif")
    with Image.open(tmp_path / "expert.gif") as gif:
        assert gif.n_frames == 10


@pytest.mark.parametrize("name", ["pilotnet", "deepest-lstm"])
def test_saliency_lies_on_the_line(name):
    saliency, circuit = Saliency(load_brain(name)), load_circuit("meadow")
    image = Camera().view(circuit.mesh, circuit.palette, circuit.line.pose_at(10, left=0.1), saliency.view)
    near_line = cv2.dilate((image[..., 0] > 200).astype("uint8"), cv2.getStructuringElement(cv2.MORPH_RECT, (9, 9))) > 0
    mask = saliency.of(image)
    assert mask[near_line].mean() > 1.5 * mask[~near_line].mean()
