"""Loads and names what an experiment lists, on circuits and in towns alike."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lapwise.benchmarks.experiment import BrainEntry, Experiment
from lapwise.brains.brain_file import BrainFile, load_brain
from lapwise.core.errors import LapwiseError

Loaded = TypeVar("Loaded")


def named_entrants(
    experiment: Experiment, load: Callable[[BrainEntry, Experiment], tuple[str, Loaded]]
) -> dict[str, Loaded]:
    names, entrants = zip(*(load(entry, experiment) for entry in experiment.brains), strict=True)
    long_names = [_long_name(entry) for entry in experiment.brains]
    return dict(zip(distinct_names(list(names), long_names, "brain"), entrants, strict=True))


def loaded_brain(entry: BrainEntry) -> BrainFile:
    if entry.model or entry.parameters:
        raise LapwiseError(f"'{entry.brain}' carries its own model and view. Those settings are for brain_*.py files.")
    return load_brain(entry.brain)


def _long_name(entry: BrainEntry) -> str:
    return entry.name or (f"{Path(entry.brain).stem} {entry.model}" if entry.model else entry.brain)


def distinct_names(short: list[str], long: list[str], kind: str) -> list[str]:
    """Short names where they tell things apart, and long ones where they do not."""
    counts = Counter(short)
    names = [brief if counts[brief] == 1 else full for brief, full in zip(short, long, strict=True)]
    repeated, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise LapwiseError(f"The {kind} '{repeated}' is listed {times} times. List it once, and set repetitions.")
    return names
