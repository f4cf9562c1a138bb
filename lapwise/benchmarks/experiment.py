"""The experiment: brains x circuits x conditions x repetitions."""

import itertools
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lapwise.benchmarks.conditions import Condition
from lapwise.benchmarks.host_experiment import translate_host_experiment
from lapwise.core.settings import Settings, find_settings, read_with_bases, validated, with_overrides
from lapwise.simulator.catalogue import is_town
from lapwise.simulator.layouts import BUILT_IN
from lapwise.simulator.towns.settings import TrafficSettings

MOST_RUNS = 1_000_000
STANDARD = "standard"
FOR_TOWNS = ("routes", "traffic", "shuffle_commands")
FOR_CIRCUITS = ("laps", "simulator", "common", "conditions", "axes", "bags", "vehicle")


class BrainEntry(Settings):
    brain: str
    name: str | None = None
    model: str | None = None  # For a Behavior Metrics brain.
    parameters: dict[str, Any] = {}  # For one of those, or for the expert in a town.


class CircuitEntry(Settings):
    circuit: str
    seconds: float | None = Field(None, gt=0, le=86_400)  # Drive for this long, instead of for a number of laps.
    timeout: float | None = Field(None, gt=0, le=86_400)
    perfect_lap: Path | None = None  # The reference for the host's metrics, in place of the circuit's line.


class Experiment(Settings):
    name: str = "benchmark"
    brains: list[BrainEntry] = Field([BrainEntry(brain="pilotnet"), BrainEntry(brain="deepest-lstm")], min_length=1)
    circuits: list[CircuitEntry] = Field([CircuitEntry(circuit=name) for name in BUILT_IN], min_length=1)
    repetitions: int = Field(3, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    laps: int = Field(1, ge=1, le=1000)
    timeout: float = Field(600, gt=0, le=86_400)  # Simulated seconds for each lap.
    simulator: Literal["builtin", "gazebo", "ros"] = "builtin"
    common: Condition = Condition()  # Holds in every run, unless a condition or an axis says otherwise.
    conditions: dict[str, Condition] = {}
    axes: dict[str, list[Any]] = {}  # Every combination of these settings is run in every condition.
    brain_python: str | None = None
    brain_timeout: float = Field(15, gt=0, le=3600)
    bags: bool = False
    vehicle: Literal["car", "truck"] | None = None  # For brains that predict paths. The car, if not given.
    routes: str | None = None  # A file, or `random:COUNT`.
    traffic: TrafficSettings = TrafficSettings()
    shuffle_commands: bool = False  # Tell the brain another turn at each junction, to see whether it listens.

    @property
    def is_in_towns(self) -> bool:
        return is_town(self.circuits[0].circuit)

    @model_validator(mode="before")
    @classmethod
    def _towns_have_their_own_brain(cls, values: Any) -> Any:
        circuits = _listed(values.get("circuits")) if isinstance(values, dict) else []
        names = [entry.get("circuit") if isinstance(entry, dict) else entry for entry in circuits[:1]]
        return {"brains": ["navigator"], **values} if any(is_town(str(name)) for name in names) else values

    @model_validator(mode="after")
    def _suits_its_circuits(self) -> Self:
        if any(is_town(entry.circuit) != self.is_in_towns for entry in self.circuits):
            raise ValueError("towns and circuits are scored differently, so they need a benchmark each")
        if self.is_in_towns and any(entry.seconds or entry.perfect_lap for entry in self.circuits):
            raise ValueError("'seconds' and 'perfect_lap' are for circuits, not towns")
        own, usual = self.model_dump(exclude={"circuits"}), Experiment.model_construct().model_dump()
        for name in FOR_CIRCUITS if self.is_in_towns else FOR_TOWNS:
            if own[name] != usual[name] and "circuits" in self.model_fields_set:
                raise ValueError(
                    f"'{name}' is for {'circuits, not towns' if self.is_in_towns else 'towns, not circuits'}"
                )
        if self.routes and "circuits" not in self.model_fields_set:
            raise ValueError("routes need their town. Name it with --circuit")
        return self

    @field_validator("brains", mode="before")
    @classmethod
    def _brains_may_be_names(cls, entries: Any) -> Any:
        return [entry if isinstance(entry, dict | BrainEntry) else {"brain": str(entry)} for entry in _listed(entries)]

    @field_validator("circuits", mode="before")
    @classmethod
    def _circuits_may_be_names_or_ranges(cls, entries: Any) -> Any:
        return [
            expanded
            for entry in _listed(entries)
            for expanded in ([entry] if isinstance(entry, dict | CircuitEntry) else _circuit_range(str(entry)))
        ]

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        variants = math.prod(map(len, self.axes.values())) * max(1, len(self.conditions))
        runs = len(self.brains) * len(self.circuits) * variants * self.repetitions
        if not 0 < runs <= MOST_RUNS:
            raise ValueError(f"it has {runs:,} runs, and must have from 1 to {MOST_RUNS:,}")
        for name, condition in self.all_conditions().items():
            if self.simulator != "builtin" and condition.changes_the_world:
                raise ValueError(
                    f"condition '{name}' changes the look or the camera, which only the built-in simulator can"
                )
            if self.simulator == "ros" and (condition.reverse or condition.random_start):
                raise ValueError(f"condition '{name}' moves the start, which a live simulator does not allow")
        return self

    def all_conditions(self) -> dict[str, Condition]:
        conditions = {}
        common = {"latency_ms": 0} if self.simulator == "ros" else {}  # Real transport brings its own.
        common |= self.common.model_dump(exclude_unset=True)
        for name, condition in (self.conditions or {STANDARD: Condition()}).items():
            for values in itertools.product(*self.axes.values()):
                varied = dict(zip(self.axes, values, strict=True))
                words = [
                    *([name] if self.conditions or not varied else []),
                    *(f"{key}={value}" for key, value in varied.items()),
                ]
                settings = {**common, **condition.model_dump(exclude_unset=True), **varied}
                conditions[" ".join(words)] = validated(Condition, settings, "axes")
        return conditions


def load_experiment(experiment: str | Path | None = None, overrides: Iterable[str] = (), **changes: Any) -> Experiment:
    """A packaged name, our YAML or a Behavior Metrics one. `changes` that are given replace whole settings."""
    values: dict[str, Any] = {}
    if experiment is not None:
        path = find_settings(str(experiment), "experiment")
        values = read_with_bases(path, "experiment")
        values = {"name": path.stem, **(translate_host_experiment(values, path) if "Behaviors" in values else values)}
    if changes.get("circuits"):  # A circuit that the file lists too keeps its time and its reference lap.
        listed = {
            Path(str(e.get("circuit"))).stem: e for e in _listed(values.get("circuits", [])) if isinstance(e, dict)
        }
        changes["circuits"] = [
            listed.get(name, name) if isinstance(name, str) else name for name in changes["circuits"]
        ]
    values |= {key: value for key, value in changes.items() if value is not None}
    return validated(
        Experiment, with_overrides(values, overrides), f"Experiment {experiment or 'from the command line'}"
    )


def _listed(entries: Any) -> list[Any]:
    return list(entries) if isinstance(entries, list | tuple) else [entries]


def _circuit_range(name: str) -> list[dict[str, str]]:
    """`random:0..99` stands for a hundred circuits."""
    match = re.fullmatch(r"(?:random|road|town):(\d+)\.\.(\d+)", name)
    if not match:
        return [{"circuit": name}]
    if not 0 <= int(match[2]) - int(match[1]) < MOST_RUNS:
        raise ValueError(f"'{name}' must rise, by less than {MOST_RUNS:,}")
    return [{"circuit": f"{name.partition(':')[0]}:{seed}"} for seed in range(int(match[1]), int(match[2]) + 1)]
