"""Prints each piece of work beside its baseline. Name sections to run only those: `python -m speed training`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Command
from lapwise.hosts.gazebo.lockstep_car import gazebo_car
from lapwise.simulator.catalogue import JDEROBOT_CIRCUITS, find_world, load_circuit
from speed import everyday
from speed.timing import lapwise_seconds

GAZEBO_FRAMES = 60
TRAINING_TURNS = 3
Row = tuple[str, str, str, str]  # The work, our figure, the baseline's, and the ratio.


def printed_by(module: str, *arguments: str, **environment: str) -> str:
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=True).stdout


def gazebo_seconds_per_second(name: str) -> float:
    """Physics and the camera alone, at places all round the circuit: no start-up, and no brain."""
    line, spent = load_circuit(name).line, 0.0
    with gazebo_car(name) as car:
        for along in np.linspace(0, line.length, GAZEBO_FRAMES // 10, endpoint=False):
            car.place(line.pose_at(along))
            started = time.perf_counter()
            for _ in range(10):
                car.drive(Command(1, 0), 50)
                car.photograph()
            spent += time.perf_counter() - started
    return GAZEBO_FRAMES * 0.05 / spent


def bench(scratch: Path) -> Iterator[Row]:
    find_world(JDEROBOT_CIRCUITS[0])
    circuits = [word for name in JDEROBOT_CIRCUITS for word in ("--circuit", name)]
    seconds = lapwise_seconds("bench", "--brain", "pilotnet", *circuits, "--repetitions", 10, "--out", scratch)
    driven = pd.read_csv(scratch / "runs.csv").groupby("circuit")["driven_seconds"].sum()
    ours = driven.sum() / seconds
    theirs = driven.sum() / sum(driven[name] / gazebo_seconds_per_second(name) for name in JDEROBOT_CIRCUITS)
    yield "bench, simulated s per s", f"{ours:.0f}", f"Gazebo {theirs:.2f}", f"{ours / theirs:.0f}x"


def execute(_: Path) -> Iterator[Row]:
    ms = json.loads(printed_by("speed.inference").splitlines()[-1])
    for name, title in (("predict", "model.predict"), ("lite", "TensorFlow Lite")):
        yield "execute(), ms", f"{ms['lapwise']:.2f}", f"{title} {ms[name]:.2f}", f"{ms[name] / ms['lapwise']:.2f}x"


def training(_: Path) -> Iterator[Row]:
    # Lapwise turns oneDNN on where TensorFlow would not, so the baseline is also given with it.
    ways = [("lapwise", {}), ("ordinary", {}), ("ordinary", {"TF_ENABLE_ONEDNN_OPTS": "1"})]
    for recipe in ("pilotnet", "deepest-lstm"):
        turns = [
            [float(printed_by("speed.training", recipe, way, **environment)) for way, environment in ways]
            for _ in range(TRAINING_TURNS)
        ]
        ours, *baselines = np.median(turns, axis=0)
        for title, theirs in zip(("model.fit", "the same with oneDNN"), baselines, strict=True):
            yield f"training {recipe}, frames/s", f"{ours:.0f}", f"{title} {theirs:.0f}", f"{ours / theirs:.1f}x"


def start(scratch: Path) -> Iterator[Row]:
    yield "lapwise --help, s", f"{min(lapwise_seconds('--help') for _ in range(3)):.2f}", "", ""
    for brain in ("pilotnet", "deepest-lstm", "racer"):
        lap = ["bench", "--brain", brain, "--circuit", "meadow", "--repetitions", 1, "--out"]
        yield (
            f"one lap with {brain}, s",
            f"{min(lapwise_seconds(*lap, scratch / f'{brain}{n}') for n in range(3)):.2f}",
            "",
            "",
        )


def first_brain(scratch: Path) -> Iterator[Row]:
    yield "train sprint, s", f"{lapwise_seconds('train', 'sprint', '--out', scratch / 'brain'):.1f}", "", ""
    lap = ["--circuit", "simple_circuit", "--repetitions", 1, "--simulator", "gazebo"]
    lapwise_seconds("bench", "--brain", scratch / "brain", *lap, "--out", scratch / "lap")
    (run,) = pd.read_csv(scratch / "lap" / "runs.csv").itertuples()
    yield "its lap of simple_circuit in Gazebo, s", f"{run.lap_seconds:.1f} ({run.outcome})", "", ""


def routes(scratch: Path) -> Iterator[Row]:
    for count in (1, 24):
        town = ["--circuit", "town:11", "--routes", f"random:{count}", "--repetitions", 1]
        seconds = lapwise_seconds("bench", "--brain", "navigator", *town, "--out", scratch / str(count))
        ratio = pd.read_csv(scratch / str(count) / "runs.csv")["driven_seconds"].sum() / seconds
        yield f"bench, {count} routes, simulated s per s", f"{ratio:.0f}", "real time 1", f"{ratio:.0f}x"


def commands(scratch: Path) -> Iterator[Row]:
    for work, seconds in everyday.timings(scratch):
        yield f"{work}, s", f"{seconds:.2f}", "", ""


SECTIONS = {section.__name__: section for section in (bench, routes, execute, training, start, first_brain, commands)}

if __name__ == "__main__":
    print("| Work | Lapwise | Baseline | Ratio |\n|---|---:|---:|---:|")
    for chosen in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                for row in SECTIONS[chosen](Path(folder)):
                    print(f"| {' | '.join(row)} |", flush=True)
            except LapwiseError as error:
                print(f"| {chosen} | not measured: {error} | | |")
