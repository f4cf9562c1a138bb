"""Everyday work on a small and a large input, through the command line and through Python."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

from lapwise.benchmarks.scoring import score
from lapwise.brains.runtime import View
from lapwise.datasets.gps import Fixes, track_from_fixes
from lapwise.datasets.loading import load_dataset
from lapwise.simulator.catalogue import load_circuit
from lapwise.simulator.environment import ENVIRONMENT_ID
from speed.timing import lapwise_seconds, seconds_of

STEPS = 2000


def timings(scratch: Path) -> Iterator[tuple[str, float]]:
    os.environ["LAPWISE_CACHE"] = str(scratch / "cache")
    for laps in (1, 10):
        data, results = scratch / f"data{laps}", scratch / f"results{laps}"
        recording = lapwise_seconds("record", "--circuit", "random:11", "--laps", laps, "--out", data)
        frames = len(list(data.glob("*.png")))
        yield f"record, {frames} frames", recording
        yield f"data info, {frames} frames", lapwise_seconds("data", "info", data)
        yield f"load_dataset again, {frames} frames", seconds_of(partial(load_dataset, [data]))
        yield f"data report, {frames} frames", lapwise_seconds("data", "report", data, "--out", scratch / f"page{laps}")
        runs = ["--circuit", "random:11", "--laps", laps, "--repetitions", 10 * laps]
        lapwise_seconds("bench", "--brain", "expert", *runs, "--out", results)
        trace = results / "traces" / "000000.csv"
        yield f"score, {laps} laps", lapwise_seconds("score", trace, "--circuit", "random:11")
        score(trace, "random:11")
        yield f"score in Python, {laps} laps", seconds_of(partial(score, trace, "random:11"))
        yield f"report, {10 * laps} runs", lapwise_seconds("report", results)
    lapwise_seconds(
        "bench", "--brain", "pilotnet", "--circuit", "gauntlet", "--repetitions", 1, "--out", scratch / "lap"
    )
    for seconds in (6, 60):
        yield (
            f"video, {seconds} s long",
            lapwise_seconds("video", scratch / "lap", "--seconds", seconds, "--out", scratch / "lap.mp4"),
        )
    for title, view in (("640x480", None), ("200x66", View((200, 66), (240, 480)))):
        environment = gymnasium.make(ENVIRONMENT_ID, view=view)
        environment.reset(seed=0)
        yield f"Gymnasium, {STEPS} steps at {title}", seconds_of(partial(_creep, environment))
    for frames in (500, 5000):
        episodes = scratch / f"episodes{frames}"
        yield (
            f"record in a town, {frames} frames",
            lapwise_seconds("record", "--circuit", "town:11", "--set", f"frames={frames}", "--out", episodes),
        )
        yield f"evaluate navigator, {frames} frames", lapwise_seconds("evaluate", "navigator", "--data", episodes)
    _label_a_drive(1)
    for minutes in (1, 60):
        yield f"labels from {minutes} minutes of GPS", seconds_of(partial(_label_a_drive, minutes))
    for name in ("simple_circuit", "montreal_line"):
        yield f"circuits show {name}", lapwise_seconds("circuits", "show", name)
        load_circuit(name)
        yield f"load_circuit {name}", seconds_of(partial(load_circuit, name))


def _label_a_drive(minutes: int) -> None:
    times = np.arange(0, 60 * minutes, 0.05)
    fixes = Fixes(times[::4], 48 + 1e-4 * times[::4], 9 + 1e-3 * np.sin(times[::4] / 20))
    track_from_fixes(fixes, times).paths_by_time()


def _creep(environment: gymnasium.Env) -> None:
    for _ in range(STEPS):
        environment.step(np.array([0.3, 0], np.float32))
