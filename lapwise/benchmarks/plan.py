"""An experiment on circuits, with its brains and circuits loaded."""

import itertools
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lapwise.benchmarks.drivers import BrainEntrant, Entrant, ExpertEntrant
from lapwise.benchmarks.entries import distinct_names, loaded_brain, named_entrants
from lapwise.benchmarks.experiment import BrainEntry, CircuitEntry, Experiment
from lapwise.benchmarks.run import Run, Venue
from lapwise.brains.brain_file import BrainFile, load_brain
from lapwise.core.episode import CARLA, PATH
from lapwise.core.errors import LapwiseError
from lapwise.core.settings import validated
from lapwise.hosts.behavior_metrics.bags import read_run
from lapwise.hosts.behavior_metrics.foreign import ForeignBrain
from lapwise.simulator.catalogue import WORLD_SUFFIXES, check_generated, is_generated, load_circuit
from lapwise.simulator.steward import Goal
from lapwise.simulator.vehicles import F1, VEHICLES, usual_vehicle, vehicle_for

# For the brains that have no business on a racing circuit.
USUAL_CIRCUITS = {CARLA.name: ["town:0"], PATH.name: ["road:0", "road:1", "road:2"]}


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.conditions = experiment, experiment.all_conditions()
        self.entrants = named_entrants(experiment, _entrant)
        sources = [entry.circuit for entry in experiment.circuits]
        names = distinct_names(
            [source if is_generated(source) else Path(source).stem for source in sources], sources, "circuit"
        )
        self.venues = [_venue(name, entry, experiment) for name, entry in zip(names, experiment.circuits, strict=True)]

    @property
    def brain_files(self) -> list[BrainFile]:
        return [entrant.brain for entrant in self.entrants.values() if isinstance(entrant, BrainEntrant)]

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
        """Whatever could change a result, beside the experiment's own settings."""
        return {
            "conditions": self.conditions,
            "brains": {name: entrant.fingerprint for name, entrant in self.entrants.items()},
            "circuits": {venue.name: venue.imported.fingerprint for venue in self.venues if venue.imported},
        }


def with_usual_circuits(experiment: Experiment) -> Experiment:
    """One that names no circuits gets those that suit its first brain file."""
    files = [entry.brain for entry in experiment.brains if entry.brain != "expert" and not entry.brain.endswith(".py")]
    if files and "circuits" not in experiment.model_fields_set:
        usual = USUAL_CIRCUITS.get(load_brain(files[0]).description.controls)
        if usual:
            return validated(Experiment, {**experiment.model_dump(exclude_unset=True), "circuits": usual}, "Experiment")
    return experiment


def _entrant(entry: BrainEntry, experiment: Experiment) -> tuple[str, Entrant]:
    if entry.brain == "expert":
        return entry.name or "expert", ExpertEntrant()
    if not entry.brain.endswith(".py"):
        brain = loaded_brain(entry)
        only = VEHICLES.get(experiment.vehicle or "") if experiment.simulator == "builtin" else F1
        vehicle = vehicle_for(brain, only)
        if vehicle.controls == PATH and any(usual_vehicle(one.circuit) == F1 for one in experiment.circuits):
            raise LapwiseError(f"{brain.name} predicts paths on full-size roads. Give it --circuit road:0, or another.")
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
