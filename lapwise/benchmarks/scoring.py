"""Scores runs that were driven elsewhere: trace files, Behavior Metrics' bags, and folders of them."""

import math
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.benchmarks.host_experiment import in_host
from lapwise.benchmarks.lap_result import result_of
from lapwise.core.errors import LapwiseError
from lapwise.core.files import sha256_of
from lapwise.core.folders import claim_folder
from lapwise.core.results import WRITTEN, Result, save_result
from lapwise.core.trace import Pose, Trace, read_trace
from lapwise.hosts.behavior_metrics.bags import HostRun, read_run
from lapwise.hosts.behavior_metrics.facts import HOST_CIRCUITS
from lapwise.simulator.car import first_contact
from lapwise.simulator.catalogue import is_generated, jderobot_worlds, load_circuit
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.line import Line
from lapwise.simulator.steward import OFF_TRACK_M, STALL_M, STALL_SECONDS, Outcome

UNKNOWN = "unknown"
INCOMPLETE, UNREADABLE = "incomplete", "unreadable"
NOT_RUNS = ("runs.csv", "summary.csv", "log.csv")
LAST_STEP_M = 0.15  # A crash is sought this far past a trace's end, since its last sample can precede the contact.


def score(path: str | Path, circuit: str | None = None, perfect_lap: str | Path | None = None) -> list[Result]:
    """A result for each run at `path`. In a folder, a run that cannot be scored gets a row that says why."""
    source = Path(path)
    if not source.exists():
        raise LapwiseError(f"There is nothing at {source}.")
    scorer = Scorer(circuit, Path(perfect_lap) if perfect_lap else None)
    if source.is_file():
        return [scorer.score(source)]
    files = _run_files(source, "*.bag", "*.bag.active") or _run_files(source, "*.csv")
    files = [file for file in files if not (perfect_lap and file.samefile(perfect_lap))]
    results, errors = [], []
    for file in files:
        try:
            results.append(scorer.score(file))
        except LapwiseError as error:
            errors.append(error)
            labels, notes = scorer.describe(file, {}, UNKNOWN, UNREADABLE, str(error))
            results.append(Result({**labels, **notes}, {}, None))
    if len(errors) == len(results):
        raise errors[0] if errors else LapwiseError(f"{source} holds no .bag or .csv files of runs.")
    return results


def save_scores(results: list[Result], folder: Path) -> None:
    job = {
        "scored": [[result.row[key] for key in ("file", "file_hash", "circuit", "perfect_lap")] for result in results]
    }
    claim_folder(folder, "results", job, WRITTEN, title="Scored runs")
    for number, result in enumerate(results):
        save_result(folder, number, result)


def _run_files(folder: Path, *patterns: str) -> list[Path]:
    found = sorted(file for pattern in patterns for file in folder.rglob(pattern))
    return [
        f
        for f in found
        if f.name not in NOT_RUNS and f.name[0] != "." and "perfect_bags" not in f.relative_to(folder).parts
    ]


class Scorer:
    def __init__(self, circuit: str | None, perfect_lap: Path | None) -> None:
        self._source, self._perfect_lap = circuit, perfect_lap
        self._circuit = cache(load_circuit)
        self._reference = cache(lambda bag: read_run(bag).trace.xy)
        self._repetitions: Counter[tuple[str, ...]] = Counter()
        if circuit:
            self._circuit(circuit)
        if perfect_lap:
            self._reference(perfect_lap)

    def score(self, path: Path) -> Result:
        is_bag = ".bag" in path.suffixes
        run = read_run(path) if is_bag else HostRun(read_trace(path), {"brain_path": path.stem + ".csv"}, None)
        source = self._source or self._recognise(run)
        circuit = self._circuit(source) if source else None
        name = Path(run.metadata.get("world", "")).stem if not self._source else ""
        name = name or (circuit.name if circuit else UNKNOWN)
        bag = self._perfect_lap or (
            name in HOST_CIRCUITS and in_host(f"perfect_bags/{HOST_CIRCUITS[name].perfect_lap}", path)
        )
        reference = self._reference(bag) if bag else None
        if circuit is None and reference is None:
            raise LapwiseError(
                f"The circuit of {path} is not known here. Give --circuit or --perfect-lap, "
                "or run 'lapwise circuits fetch'."
            )
        line = circuit.line if circuit else Line.through(np.asarray(reference)).smoothed(0.5)
        along, left = line.follow(run.trace.xy)
        if abs(left[0]) > OFF_TRACK_M:
            raise LapwiseError(f"{path} starts {abs(left[0]):.0f} m from the line of {name}. Is that its circuit?")
        reverse = bool(along[0] - along.min() > along.max() - along[0])
        outcome, samples = _judge(
            run, circuit, (along[0] - along if reverse else along - along[0]) / line.length, left, line
        )
        labels, notes = self.describe(
            path, run.metadata, name, outcome, "" if run.metadata else "its bag has no metadata"
        )
        if reverse and "lapwise" not in run.metadata:
            labels["condition"] = "reversed"
        notes |= {"circuit_hash": circuit.fingerprint if circuit else "", "perfect_lap": bag.name if bag else ""}
        result = result_of(Trace(run.trace.rows[:samples]), line, reverse, reference, labels, notes, whole=run.trace)
        result.course["replay"] = {"circuit": source, "vehicle": "f1", "condition": {}}
        return result

    def describe(
        self, path: Path, metadata: dict[str, Any], circuit: str, outcome: str, detail: str
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        brain = f"{Path(metadata.get('brain_path', UNKNOWN)).stem} {metadata.get('experiment_model') or ''}".strip()
        cell = brain, circuit, metadata.get("lapwise", {}).get("condition", "standard")
        self._repetitions[cell] += 1
        labels = {
            **dict(zip(("brain", "circuit", "condition"), cell, strict=True)),
            "repetition": self._repetitions[cell] - 1,
        }
        notes = {
            "inference_ms": math.nan,
            "wall_seconds": math.nan,
            "detail": detail,
            "seed": 0,
            "simulator": "recorded",
        }
        hashes = dict.fromkeys(("brain_hash", "circuit_hash", "settings_hash", "perfect_lap"), "")
        outcome = metadata.get("lapwise", {}).get("outcome", outcome)
        return {**labels, "outcome": str(outcome)}, {
            **notes,
            **hashes,
            "file": path.name,
            "file_hash": sha256_of(path)[:16],
        }

    def _recognise(self, run: HostRun) -> str | None:
        """The world that the bag names, or else the one whose line the car followed: variants share their line."""
        named, worlds = Path(run.metadata.get("world", "")).stem, jderobot_worlds()
        if named in worlds or is_generated(named):
            return named
        some = run.trace.xy[:: max(1, len(run.trace.xy) // 20)]
        for name in (name for name in HOST_CIRCUITS if name in worlds):
            points = self._circuit(name).line.points
            if np.median([np.hypot(*(points - point).T).min() for point in some]) < OFF_TRACK_M:
                return name
        return None


def _judge(run: HostRun, circuit: Circuit | None, laps: np.ndarray, left: np.ndarray, line: Line) -> tuple[str, int]:
    """The outcome, and how many samples lead up to it. What a crashed car does afterwards is not driving."""
    poses, t = run.trace.rows[:, 1:4], run.trace.t
    failures = {
        Outcome.HIT_WALL: [run.tipped_at],
        Outcome.OFF_TRACK: np.flatnonzero(np.abs(left) > OFF_TRACK_M)[:1].tolist(),
    }
    if circuit and "no_wall" not in run.metadata.get("world", ""):
        x, y, yaw = poses[-1]
        beyond = Pose(x + LAST_STEP_M * math.cos(yaw), y + LAST_STEP_M * math.sin(yaw), yaw)
        failures[Outcome.HIT_WALL].append(first_contact(circuit.walls, np.vstack([poses, beyond])))
    found = [(sample, outcome) for outcome, samples in failures.items() for sample in samples if sample is not None]
    if found:
        return min(found)[1], min(found)[0] + 1
    if np.ptp(laps[t >= t[-1] - STALL_SECONDS]) * line.length < STALL_M and laps.max() < 1:
        return Outcome.STALLED, len(t)
    return Outcome.FINISHED if laps.max() >= 1 else INCOMPLETE, len(t)
