"""Training sweeps: recipes x variants x seeds, each trained and then benchmarked, on the benchmark's own workers."""

import itertools
import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import Field

from lapwise.benchmarks.bench import bench
from lapwise.benchmarks.experiment import BrainEntry, Experiment
from lapwise.benchmarks.runner import planned
from lapwise.brains.brain_file import BRAIN_FILE
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.progress import console, silenced
from lapwise.core.settings import Settings, load_settings, merged, validated
from lapwise.core.workers import finish_jobs
from lapwise.reports import tables
from lapwise.reports.routes import route_table, summarise_routes
from lapwise.reports.statistics import summarise
from lapwise.training.recipe import Recipe, load_recipe
from lapwise.training.trainer import train

KEPT_FILES = ("log.csv", "loss.png", BRAIN_FILE)  # The brain goes last, since it marks a training as done.


class Sweep(Settings):
    recipes: list[str] = Field(min_length=1)
    common: dict[str, Any] = {}  # Changes to every recipe.
    # Named changes, each tried on every recipe. One that sets `recipe` is tried on that alone.
    variants: dict[Annotated[str, Field(pattern=r"^\w[\w .=+-]*$")], dict[str, Any]] = {}
    seeds: list[int] = Field([0], min_length=1)
    benchmark: dict[str, Any] = {}  # An experiment. The trained brains join any that it names.


class Trial(NamedTuple):
    group: str
    recipe: Recipe

    @property
    def name(self) -> str:
        return f"{self.group}-seed{self.recipe.seed}"


def sweep(
    study: str | Path,
    out: str | Path,
    overrides: Iterable[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
) -> tables.Table:
    """Gives the results by variant, over all its seeds.

    The same call resumes, and keeps the brains that were finished.
    """
    settings, folder = load_settings(Sweep, study, "sweep", overrides), Path(out)
    trials = _trials(settings)
    brains = [str(folder / "brains" / name) for name in trials]
    others = validated(Experiment, settings.benchmark, "benchmark").brains if "brains" in settings.benchmark else []
    experiment = validated(
        Experiment, {"name": Path(study).stem, **settings.benchmark, "brains": [*others, *brains]}, "benchmark"
    )
    planned(experiment.model_copy(update={"brains": others or [BrainEntry(brain="expert")]}))  # Before any training.
    job = {name: trial.recipe for name, trial in trials.items()}
    claim_folder(folder, "study", job, ("brains", "benchmark", "summary.*"))

    def is_done(trial: Trial) -> bool:
        return (folder / "brains" / trial.name / BRAIN_FILE).exists()

    def keep(trial: Trial, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(folder / "brains" / trial.name / name, content)
        console.print(f"Trained {trial.name}.")

    finish_jobs("Training", _train, list(trials.values()), is_done, keep, workers, cluster)
    runs = bench(experiment, folder / "benchmark", workers, cluster).runs
    return _summarise(
        runs.assign(brain=runs["brain"].map(lambda name: trials[name].group if name in trials else name)), folder
    )


def _trials(settings: Sweep) -> dict[str, Trial]:
    trials = {}
    for (variant, changes), seed in itertools.product((settings.variants or {"": {}}).items(), settings.seeds):
        changes = merged(settings.common, changes)
        recipes = [changes.pop("recipe")] if "recipe" in changes else settings.recipes
        for base in map(load_recipe, recipes):
            group = "-".join(filter(None, (base.name if len(recipes) > 1 or not variant else "", variant)))
            values = {**merged(base.model_dump(exclude_unset=True), changes), "seed": seed}
            trial = Trial(group, validated(Recipe, values, f"Variant {group}"))
            trials[trial.name] = trial
    return trials


def _train(trial: Trial) -> dict[str, bytes]:
    """Gives its files back as bytes, so that a worker needs no shared disk."""
    with silenced(), tempfile.TemporaryDirectory() as scratch:
        train(trial.recipe, scratch)
        return {name: Path(scratch, name).read_bytes() for name in KEPT_FILES}


def _summarise(runs: pd.DataFrame, folder: Path) -> tables.Table:
    pooled = runs.assign(
        circuit=", ".join(runs["circuit"].unique()[:3]) + ", ..." * (runs["circuit"].nunique() > 3),
        condition="standard",
    )
    if "route" in runs:
        summary = summarise_routes(pooled)
        table = route_table(summary)
    else:
        summary = summarise(pooled)
        table = tables.summary_table(summary, ("percentage_completed", "lap_seconds", "position_mae_m"), intervals=())
    write_atomically(folder / "summary.json", json.dumps(tables.records(summary), indent=1))
    write_atomically(folder / "summary.md", tables.markdown(table))
    return table
