"""Fleet learning: partitions x seeds, each trained by Flower, beside training in one place, and one report."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapwise.brains.brain_file import BRAIN_FILE, BrainFile, load_brain
from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.images import as_picture, encode_image
from lapwise.core.settings import load_settings
from lapwise.fleets.data import Fleet, load_fleet
from lapwise.fleets.regions import INDEX, write_index
from lapwise.fleets.settings import CENTRALISED, FleetStudy
from lapwise.fleets.strategies import make_strategy
from lapwise.fleets.trials import Trial, fleet_of, owners_of, regions_of
from lapwise.reports.fleet import FleetReport, Outcomes, write_fleet_report
from lapwise.studies.trials import finish_trials
from lapwise.training.evaluation import predict_episodes

WRITTEN = ("trainings", "regions", "frames", INDEX, BRAIN_FILE, "summary.*", "report.html", "dropped.csv")


def load_study(study: str | Path, overrides: Iterable[str] = (), **changes: Any) -> FleetStudy:
    """A packaged name or a YAML file. `changes` that are given replace whole settings."""
    return load_settings(FleetStudy, study, "fleet", overrides, **changes)


def run_fleet(study: FleetStudy, out: str | Path, workers: int | None = None) -> FleetReport:
    """The same call resumes, and one with more seeds or partitions adds those."""
    folder, recipe, visit = Path(out), study.loaded_recipe(), uuid.uuid4()
    make_strategy(study.federation, recipe.training.learning_rate)
    fleet = fleet_of(recipe.model_dump_json(), visit)
    training, regions = fleet.training(study.only, study.leave_out), regions_of(study, fleet)
    ways, seeds = list(dict.fromkeys(study.partitions)), list(dict.fromkeys(study.seeds))
    owners = {way: owners_of(study, training, way, seeds[0]) for way in ways}
    decisive = study.model_copy(update={"seeds": [0], "partitions": ["random"]})
    claim_folder(folder, "study", {"fleet": decisive, "recipe": recipe, "frames": len(fleet.table)}, WRITTEN)
    trials = [Trial(study, recipe, visit, folder, way, seed) for seed in seeds for way in (CENTRALISED, *ways)]
    chosen = (study.regions and study.regions.partition) or ways[-1]
    regional = [trial._replace(region=name) for trial in trials if trial.way == chosen for name in regions]
    for stage in (trials, regional):
        finish_trials(stage, workers)
    for trial in (one for one in trials + regional if (one.way, one.seed) == (chosen, seeds[0])):
        kept = folder / "regions" / f"{trial.region}.onnx" if trial.region else folder / BRAIN_FILE
        write_atomically(kept, (trial.folder / BRAIN_FILE).read_bytes())
    if regions:
        write_index(folder, regions, training)
    view = recipe.view.build()
    pictures = (unit.frames.view(int(unit.table["frame"][0]), view._replace(colour="rgb")) for unit in fleet.units)
    outcomes = _measure(fleet, training, trials, regional, regions)
    clients = {way: training.assign(client=own) for way, own in owners.items()}
    return write_fleet_report(folder, outcomes, fleet.table, fleet.dropped, fleet.fields, clients, pictures)


def _measure(
    fleet: Fleet, training: pd.DataFrame, trials: list[Trial], regional: list[Trial], regions: dict[str, list[str]]
) -> Outcomes:
    def losses(trial: Trial) -> pd.DataFrame:
        test = fleet.test[fleet.test["country_code"].isin(regions[trial.region])] if trial.region else fleet.test
        found = _losses(load_brain(trial.folder), fleet.episodes(test.index)) if len(test) else np.zeros(0)
        return test.assign(loss=found, way=trial.way, seed=trial.seed, region=trial.region)

    logs = [pd.read_csv(trial.folder / "log.csv").assign(way=trial.way, seed=trial.seed) for trial in trials]
    for trial, log in zip(trials, logs, strict=True):
        if trial.way == CENTRALISED:
            settings = load_brain(trial.folder).description.provenance["recipe"]["training"]
            log["samples"] = settings["batches_per_epoch"] * settings["batch_size"]
    any_brain, test = load_brain(trials[0].folder), fleet.episodes(fleet.test.index)
    return Outcomes(
        pd.concat(map(losses, trials), ignore_index=True),
        pd.concat(map(losses, regional), ignore_index=True) if regional else None,
        pd.concat(logs, ignore_index=True),
        float(_losses(any_brain, test, mean_of=fleet.episodes(training.index)).mean()),
    )


def _losses(brain: BrainFile, units: list[Episode], mean_of: list[Episode] | None = None) -> np.ndarray:
    """Each unit's mean absolute error: in metres for paths, and as a share of the range for controls.

    Given `mean_of`, it is that of always predicting those episodes' mean.
    """
    outputs, misses = {output.name: output for output in brain.description.outputs}, []
    for name, (labels, predicted) in predict_episodes(brain, units).items():
        guess = np.nanmean(np.concatenate([one.table[name] for one in mean_of]), axis=0) if mean_of else predicted
        misses.append(np.abs(outputs[name].scaled(guess) - outputs[name].scaled(labels)).reshape(len(labels), -1))
    parts = np.split(np.hstack(misses), np.cumsum(list(map(len, units)))[:-1])
    return np.array([np.nanmean(part) for part in parts])


def show_frame(study: FleetStudy, frame_id: str, out: str | Path) -> dict[str, Any]:
    """Save a frame whole, as `frame-ID.png`, and give what is known of it."""
    fleet = load_fleet(study.loaded_recipe())
    wanted = frame_id.strip().lstrip("0")
    for reason in fleet.dropped["reason"][fleet.dropped["id"].astype(str).str.lstrip("0") == wanted]:
        raise LapwiseError(f"Frame {frame_id} was dropped: {reason}.")
    for row, about in fleet.table[fleet.table["id"].str.lstrip("0") == wanted].iterrows():
        unit, path = fleet.units[row], Path(out, f"frame-{row if not about['id'].isalnum() else about['id']}.png")
        write_atomically(path, encode_image(as_picture(unit.frames.frame(int(unit.table["frame"][0])))))
        return {**about, "picture": str(path)}
    raise LapwiseError(
        f"There is no frame {frame_id}. They run from {fleet.table['id'].min()} to {fleet.table['id'].max()}."
    )
