"""Vehicle adaptation: fine-tune a path-predicting brain on a new vehicle's driving, and measure what changed."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from lapwise.benchmarks.path_metrics import at_constant_velocity, path_errors
from lapwise.brains.brain_file import BRAIN_FILE, BrainFile, load_brain
from lapwise.core.episode import PATH, Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.paths import PLAN_SECONDS
from lapwise.core.settings import Settings, load_settings, merged
from lapwise.datasets.loading import load_dataset, usable_episodes
from lapwise.datasets.road_rollouts import STEP_S, RoadData
from lapwise.reports.adaptation import write_adaptation_report
from lapwise.reports.tables import Table
from lapwise.studies.trials import finish_trials
from lapwise.training.evaluation import predict_episodes
from lapwise.training.fine_tuning import own_recipe, recipe_for
from lapwise.training.recipe import Recipe
from lapwise.training.trainer import train

FRAMES_A_MINUTE = round(60 / STEP_S)
TEST_SHARE = 0.25
TEST_EPISODE_FRAMES = 40
TRAINING, TEST, ORIGINAL = ((number, 8) for number in range(3))  # Streams that no recipe draws its roads from.


class Adaptation(Settings):
    brain: str = "planner"
    data: list[Path] = []  # The new vehicle's driving. With none, `roads` supplies it.
    test_data: list[Path] = []  # The last quarter of `data`, if not given.
    original_data: list[Path] = []  # The old vehicle's. Roads as in the brain's recipe, if not given.
    roads: RoadData = RoadData()
    minutes: list[Annotated[float, Field(ge=0.1, le=6000)]] = Field([10], min_length=1, max_length=20)
    test_minutes: float = Field(5, ge=0.1, le=600)  # Of simulated roads.
    camera_height_m: float = Field(2.4, gt=0, le=10)  # Only for drawing paths on recorded frames.
    recipe: dict[str, Any] = {}  # Changes to the fine-tuning.
    seed: int = Field(0, ge=0, lt=2**32)


class Trial(NamedTuple):
    study: Adaptation
    recipe: Recipe
    minutes: float
    from_scratch: bool
    folder: Path

    def perform(self) -> None:
        driving, _ = _new_vehicle(self.study, load_brain(self.study.brain))
        episodes = _frames_of(driving, 0, round(self.minutes * FRAMES_A_MINUTE))
        train(self.recipe, self.folder, None if self.from_scratch else self.study.brain, episodes)


def adapt(study: str | Path, out: str | Path, overrides: Iterable[str] = (), **changes: Any) -> Table:
    """`changes` that are given replace whole settings. The same call resumes."""
    folder, settings = Path(out), load_settings(Adaptation, study, "adaptation", overrides, **changes)
    brain = load_brain(settings.brain)
    if "path" not in [output.name for output in brain.description.outputs]:
        raise LapwiseError(f"{brain.name} predicts no path. Fine-tune it with 'lapwise train --from {settings.brain}'.")
    driving, test = _new_vehicle(settings, brain)
    trials = _trials(settings, brain, round(sum(map(len, driving)) / FRAMES_A_MINUTE, 2), folder)
    original = _original_vehicle(settings, brain)
    job = {"study": settings, "brain": brain.fingerprint, "frames": [len(episode) for episode in driving]}
    claim_folder(folder, "study", job, ("trainings", BRAIN_FILE, "summary.*", "report.html"))
    finish_trials(trials)
    *tuned, scratch = (load_brain(trial.folder) for trial in trials)
    write_atomically(folder / BRAIN_FILE, tuned[-1].content)
    return _report(settings, [brain, *tuned, scratch], [trial.minutes for trial in trials[:-1]], test, original, folder)


def _trials(settings: Adaptation, brain: BrainFile, available: float, folder: Path) -> list[Trial]:
    """A fine-tuning for each length and for all the driving, then as many updates from scratch on all of it."""
    recipe = recipe_for(brain, data=settings.data, changes={**settings.recipe, "seed": settings.seed})
    lengths = sorted({min(minutes, available) for minutes in [*settings.minutes, available]})
    fresh = {"learning_rate": own_recipe(brain).training.learning_rate, "frozen_layers": 0}
    scratch = Recipe(**merged(recipe.model_dump(), {"training": fresh}))
    return [
        *(
            Trial(settings, recipe, minutes, False, folder / "trainings" / f"{minutes:g}-minutes")
            for minutes in lengths
        ),
        Trial(settings, scratch, lengths[-1], True, folder / "trainings" / "from-scratch"),
    ]


def _new_vehicle(settings: Adaptation, brain: BrainFile) -> tuple[list[Episode], list[Episode]]:
    """Driving to learn from, and driving on other roads to test on."""
    if not settings.data:
        roads = settings.roads.model_copy(update={"frames": round(max(settings.minutes) * FRAMES_A_MINUTE)})
        test = _recorded(settings.test_data, brain) or _test_roads(settings, settings.roads, TEST)
        return list(roads.episodes(np.random.default_rng([settings.seed, *TRAINING]))), test
    driving = _recorded(settings.data, brain)
    if settings.test_data:
        test = _recorded(settings.test_data, brain)
        if {one.frames.name(0) for one in test} & {one.frames.name(0) for one in driving}:
            raise LapwiseError("The test data is among the training data. Give separate folders.")
    else:
        total = sum(map(len, driving))
        border = round(total * (1 - TEST_SHARE))
        # Training labels reach ten seconds further, and must not reach the test's road.
        driving, test = (
            _frames_of(driving, 0, border - round(PLAN_SECONDS[-1] / STEP_S)),
            _frames_of(driving, border, total),
        )
    if not driving or not any(np.isfinite(episode.table["path"]).all(axis=(1, 2)).any() for episode in test):
        raise LapwiseError("There is too little unbroken driving to hold any out. It takes about a minute.")
    return driving, test


def _original_vehicle(settings: Adaptation, brain: BrainFile) -> list[Episode]:
    roads = own_recipe(brain).data.roads
    if settings.original_data or not roads:
        return _recorded(settings.original_data, brain)
    return _test_roads(settings, roads, ORIGINAL)


def _test_roads(settings: Adaptation, roads: RoadData, stream: tuple[int, int]) -> list[Episode]:
    """With exact labels, so that the receiver's noise is not counted against any brain."""
    size = {"frames": round(settings.test_minutes * FRAMES_A_MINUTE), "episode_frames": TEST_EPISODE_FRAMES}
    plain = roads.model_copy(update={**size, "roads": 50, "gps": None, "recovery": False})
    return list(plain.episodes(np.random.default_rng([settings.seed, *stream])))


def _recorded(paths: list[Path], brain: BrainFile) -> list[Episode]:
    if not paths:
        return []
    dataset = load_dataset(paths, brain.description.view.build())
    if dataset.controls != PATH or not all("path" in episode.table for episode in dataset.episodes):
        raise LapwiseError(f"{paths[0]} holds no paths. Give videos with GPS tracks, or comma2k19 segments.")
    return usable_episodes(dataset)


def _frames_of(episodes: list[Episode], start: int, stop: int) -> list[Episode]:
    """Counting through them all."""
    firsts = np.cumsum([0, *map(len, episodes)]).tolist()
    parts = (episode.cut(max(0, start - first), stop - first) for episode, first in zip(episodes, firsts, strict=False))
    return [part for part in parts if len(part)]


def _report(
    settings: Adaptation,
    brains: list[BrainFile],
    lengths: list[float],
    test: list[Episode],
    original: list[Episode],
    folder: Path,
) -> Table:
    """`brains` are the first one, one for each length, and the one from scratch."""
    true = np.concatenate([episode.table["path"] for episode in test])
    before, *tuned, scratch = (predict_episodes(brain, test)["path"][1] for brain in brains)
    steady = at_constant_velocity(np.concatenate([episode.table["speed"] for episode in test]))
    paths = {"before": before, "after": tuned[-1], "scratch": scratch, "constant_velocity": steady}
    errors = {name: path_errors(true, predicted) for name, predicted in paths.items()}
    for name, brain in (("original_before", brains[0]), ("original_after", brains[-2])) if original else ():
        errors[name] = path_errors(*predict_episodes(brain, original)["path"])
    curve = [{"minutes": minutes, **path_errors(true, one)} for minutes, one in zip(lengths, tuned, strict=True)]
    summary = {f"{metric}_{name}": value for name, found in errors.items() for metric, value in found.items()}
    write_atomically(folder / "summary.json", json.dumps({**summary, "minutes": lengths[-1], "curve": curve}, indent=1))
    is_recorded = settings.data or settings.test_data
    height_m = settings.camera_height_m if is_recorded else settings.roads.vehicle.camera().height_m
    return write_adaptation_report(folder, brains[0].name, errors, curve, test, {"true": true, **paths}, height_m)
