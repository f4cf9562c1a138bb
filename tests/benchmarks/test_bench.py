import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

from lapwise.benchmarks.bench import bench
from lapwise.benchmarks.experiment import load_experiment
from lapwise.core.errors import LapwiseError
from tests.helpers import LAPWISE, cli, free_port, is_listening, running, wait_until

EXPERIMENT = ["--brain", "deepest-lstm", "--brain", "expert", "--circuit", "random:5", "--repetitions", "7"]
EXPERIMENT += ["--seed", "3", "--set", "common.dropped_frames=0.1"]


def untimed(folder):
    return pd.read_csv(folder / "runs.csv").drop(columns=["inference_ms", "wall_seconds"])


def saved(folder):
    return sorted(folder.glob("runs/[0-9]*.json"))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-worker")
    cli("bench", *EXPERIMENT, "--workers", 1, "--out", folder)
    return untimed(folder)


def test_the_shipped_brains_lap_real_circuits_that_they_have_not_seen(reference, tmp_path):
    limits = {"simple_circuit": 40, "many_curves": 75, "montmelo_line": 70}
    runs = bench(load_experiment(circuits=list(limits), repetitions=1), tmp_path, workers=1).runs
    assert runs["finished"].tolist() == [True] * 6
    assert (runs["lap_seconds"] < runs["circuit"].map(limits)).all()
    assert runs["percentage_completed"].between(100, 100.01).all()


@pytest.mark.xdist_group("same-runs")
def test_repetitions_and_seeds_differ(expected, tmp_path):
    assert expected["lap_seconds"].nunique() == 14
    cli("bench", *EXPERIMENT, "--seed", 4, "--repetitions", 1, "--workers", 1, "--out", tmp_path)
    assert set(untimed(tmp_path)["lap_seconds"]).isdisjoint(expected["lap_seconds"])


@pytest.mark.xdist_group("same-runs")
def test_nothing_finished_is_lost_to_ctrl_c_a_kill_or_a_killed_worker(expected, tmp_path):
    def kill_worker(process):
        max(psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss).kill()

    kept = {}
    for stop, status in (
        (lambda p: os.killpg(p.pid, signal.SIGINT), 130),
        (subprocess.Popen.kill, -9),
        (kill_worker, 0),
    ):
        with running(
            *LAPWISE, "bench", *EXPERIMENT, "--workers", 2, "--out", tmp_path, stderr=subprocess.PIPE
        ) as process:
            wait_until(lambda before=len(kept): len(saved(tmp_path)) > before)  # noqa: B008
            stop(process)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status
        assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
        kept = {path: path.stat().st_mtime_ns for path in saved(tmp_path)}
    pd.testing.assert_frame_equal(untimed(tmp_path), expected)


@pytest.mark.xdist_group("same-runs")
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_runs(expected, tmp_path):
    dask, port, out = Path(sys.executable).with_name("dask"), free_port(), tmp_path / "out"
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", f"tcp://127.0.0.1:{port}", "--nthreads", 1, "--no-nanny", *on_loopback]
    with running(dask, "scheduler", "--port", port, *on_loopback), running(*worker) as doomed, running(*worker):
        wait_until(lambda: is_listening(port))
        with running(*LAPWISE, "bench", *EXPERIMENT, "--cluster", f"tcp://127.0.0.1:{port}", "--out", out) as process:
            wait_until(lambda: len(saved(out)) >= 3)
            doomed.kill()
            assert process.wait(120) == 0
    pd.testing.assert_frame_equal(untimed(out), expected)


def test_a_write_that_fails_keeps_the_finished_runs(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))  # Room for the short circuit's trace only.

    circuits = ["--circuit", "meadow", "--circuit", "gauntlet"]
    arguments = ["bench", "--brain", "expert", *circuits, "--workers", "1", "--out", tmp_path]
    bench(load_experiment(brains=["expert"], circuits=["meadow"], repetitions=1), tmp_path / "compiled", workers=1)
    failed = subprocess.run([*LAPWISE, *arguments], preexec_fn=limit_files, capture_output=True, text=True)
    assert (failed.returncode, len(saved(tmp_path))) == (2, 3) and "too large" in failed.stderr
    cli(*arguments)
    assert len(untimed(tmp_path)) == 6


def test_another_experiment_never_mixes_into_a_folder(tmp_path):
    bench(load_experiment(brains=["expert"], circuits=["meadow"], repetitions=1), tmp_path)
    before = (tmp_path / "runs.csv").read_bytes()
    with pytest.raises(LapwiseError, match=r"other settings \(experiment.seed"):
        bench(load_experiment(brains=["expert"], circuits=["meadow"], repetitions=1, seed=1), tmp_path)
    assert (tmp_path / "runs.csv").read_bytes() == before
    job = json.loads((tmp_path / "lapwise.json").read_text())
    assert job["job"]["brains"] == {"expert": "expert"} and "onnxruntime" in job["versions"]
    (tmp_path / "lapwise.json").unlink()
    with pytest.raises(LapwiseError, match="would be overwritten"):
        bench(load_experiment(brains=["expert"]), tmp_path)


def test_a_run_of_fixed_time_drives_on_past_its_first_lap(tmp_path):
    circuits = [{"circuit": "meadow", "seconds": 60}]
    (run,) = bench(load_experiment(brains=["expert"], circuits=circuits, repetitions=1), tmp_path).runs.itertuples()
    assert (run.outcome, run.driven_seconds) == ("finished", pytest.approx(60, abs=0.05))
    assert run.lap_seconds == pytest.approx(25.4, abs=0.3) and run.percentage_completed > 230
