"""The main job in one call: train both brains from nothing, and compare them on circuits that neither has seen."""

from collections.abc import Sequence
from pathlib import Path

from lapwise.benchmarks.bench import bench
from lapwise.benchmarks.experiment import load_experiment
from lapwise.core.progress import console
from lapwise.reports.results import Report
from lapwise.training.recipe import load_recipe
from lapwise.training.trainer import train

RECIPES = ("pilotnet", "deepest-lstm")


def demo(out: str | Path, overrides: Sequence[str] = ()) -> Report:
    """`overrides` change both recipes."""
    brains = []
    for name in RECIPES:
        console.print(f"Training {name} on random circuits.")
        brains.append(str(train(load_recipe(name, overrides), Path(out, name))))
    console.print("Driving both round the built-in circuits.")
    return bench(load_experiment(name="Lapwise demo", brains=brains), Path(out, "benchmark"))
