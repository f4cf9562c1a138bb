"""Runs an experiment into a results folder. The same call resumes it."""

import itertools
import platform
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lapwise.benchmarks.drivers import BrainEntrant, Entrant, ExpertEntrant
from lapwise.benchmarks.experiment import BrainEntry, CircuitEntry, Experiment
from lapwise.benchmarks.host_bags import save_host_bag
from lapwise.benchmarks.run import Run, Venue, perform
from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.core.files import usable_cores, write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.progress import progress_bar
from lapwise.core.results import WRITTEN, kept_brain, run_file, save_result
from lapwise.core.workers import run_jobs
from lapwise.hosts.behavior_metrics.bags import read_run
from lapwise.hosts.behavior_metrics.foreign import ForeignBrain
from lapwise.hosts.gazebo.toolchain import lockstep_program
from lapwise.simulator.catalogue import WORLD_SUFFIXES, check_generated, is_generated, load_circuit
from lapwise.simulator.steward import Goal
from lapwise.simulator.vehicles import F1, vehicle_for

RECORDED_VERSIONS = ("lapwise", "numpy", "numba", "onnxruntime", "opencv-python-headless", "albumentations")


class Plan:
    """An experiment with its brains and circuits loaded."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.conditions = experiment, experiment.all_conditions()
        loaded = [_entrant(entry, experiment) for entry in experiment.brains]
        names = _distinct([name for name, _ in loaded], [_long_name(entry) for entry in experiment.brains], "brain")
        self.entrants = dict(zip(names, (entrant for _, entrant in loaded), strict=True))
        sources = [entry.circuit for entry in experiment.circuits]
        names = _distinct(
            [source if is_generated(source) else Path(source).stem for source in sources], sources, "circuit"
        )
        self.venues = [_venue(name, entry, experiment) for name, entry in zip(names, experiment.circuits, strict=True)]

    def __len__(self) -> int:
        return len(self.venues) * len(self.conditions) * self.experiment.repetitions * len(self.entrants)

    def __iter__(self) -> Iterator[Run]:
        """Brains take turns, so that an unfinished benchmark already compares them."""
        experiment = self.experiment
        combinations = itertools.product(
            self.venues, self.conditions.items(), range(experiment.repetitions), self.entrants.items()
        )
        for number, (venue, condition, repetition, brain) in enumerate(combinations):
            yield Run(*brain, venue, *condition, repetition, experiment.seed, experiment.simulator, number)

    def identity(self) -> dict[str, Any]:
        """Whatever could change a result."""
        return {
            "lapwise": version("lapwise"),
            "experiment": self.experiment.model_dump(mode="json", exclude={"conditions", "brain_timeout"}),
            "conditions": {name: condition.model_dump() for name, condition in self.conditions.items()},
            "brains": {name: entrant.fingerprint for name, entrant in self.entrants.items()},
            "circuits": {venue.name: venue.imported.fingerprint for venue in self.venues if venue.imported},
        }


def run_experiment(
    experiment: Experiment, out: str | Path, workers: int | None = None, cluster: str | None = None
) -> None:
    """Drive every run that `out` does not hold yet."""
    folder, plan = Path(out), Plan(experiment)
    if experiment.simulator == "gazebo" and not cluster:
        lockstep_program()  # Compiled once, before the workers need it.
    versions = {"python": platform.python_version(), **{name: version(name) for name in RECORDED_VERSIONS}}
    claim_folder(folder, "results", plan.identity(), WRITTEN, title=experiment.name, versions=versions)
    for entrant in plan.entrants.values():
        if isinstance(entrant, BrainEntrant):  # Kept for videos, and as the record of what was driven.
            write_atomically(kept_brain(folder, entrant.fingerprint), entrant.brain.content)

    def undone() -> Iterator[Run]:
        return (run for run in plan if not run_file(folder, run.number).exists())

    remaining = sum(1 for _ in undone())
    if experiment.simulator == "ros":  # There is one car.
        workers, cluster = 1, None
    workers = max(1, min(workers or usable_cores(), remaining))
    with (
        progress_bar("Driving", len(plan), len(plan) - remaining) as advance,
        closing(run_jobs(perform, undone(), workers, cluster)) as results,
    ):
        for run, result in results:
            if experiment.bags:
                save_host_bag(folder / "bags" / f"{run.number:06d}.bag", run, result, experiment.name)
            save_result(folder, run.number, result)
            advance()


def _entrant(entry: BrainEntry, experiment: Experiment) -> tuple[str, Entrant]:
    if entry.brain == "expert":
        return entry.name or "expert", ExpertEntrant()
    if not entry.brain.endswith(".py"):
        if entry.model or entry.parameters:
            raise LapwiseError(
                f"'{entry.brain}' carries its own model and view. Those settings are for brain_*.py files."
            )
        brain = load_brain(entry.brain)
        vehicle = vehicle_for(brain, only=None if experiment.simulator == "builtin" else F1)
        return entry.name or brain.name, BrainEntrant(brain, vehicle)
    path, python = Path(entry.brain), shutil.which(experiment.brain_python or sys.executable)
    if not path.is_file():
        raise LapwiseError(f"There is no brain file {path}.")
    if python is None:
        raise LapwiseError(
            f"--brain-python {experiment.brain_python} is not a program. Give the path of a Python interpreter."
        )
    foreign = ForeignBrain(
        path.absolute(), str(Path(python).absolute()), entry.model, entry.parameters, experiment.brain_timeout
    )
    return entry.name or path.stem, foreign


def _long_name(entry: BrainEntry) -> str:
    return entry.name or (f"{Path(entry.brain).stem} {entry.model}" if entry.model else entry.brain)


def _distinct(short: list[str], long: list[str], kind: str) -> list[str]:
    """Short names where they tell things apart, and long ones where they do not."""
    counts = Counter(short)
    names = [brief if counts[brief] == 1 else full for brief, full in zip(short, long, strict=True)]
    repeated, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise LapwiseError(f"The {kind} '{repeated}' is listed {times} times. List it once, and set repetitions.")
    return names


def _venue(name: str, entry: CircuitEntry, experiment: Experiment) -> Venue:
    if is_generated(entry.circuit):
        check_generated(entry.circuit)
        if experiment.simulator == "gazebo":
            raise LapwiseError(f"Gazebo has no world for '{name}'. Give --circuit a JdeRobot name, or a .world file.")
    goal = (
        Goal(None, entry.seconds)
        if entry.seconds
        else Goal(experiment.laps, entry.timeout or experiment.timeout * experiment.laps)
    )
    return Venue(
        name,
        str(Path(entry.circuit).absolute()) if entry.circuit.endswith(WORLD_SUFFIXES) else entry.circuit,
        None if is_generated(entry.circuit) else load_circuit(entry.circuit),
        goal,
        read_run(entry.perfect_lap).trace.xy if entry.perfect_lap else None,
    )
