"""A brain's predictions on recorded frames, against their labels."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.benchmarks.path_metrics import path_errors
from lapwise.brains.brain_file import BrainFile, load_brain
from lapwise.core.episode import Dataset, Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.parallel import map_ahead
from lapwise.core.progress import progress_bar
from lapwise.datasets.loading import load_dataset, usable_episodes

FRAMES_AT_A_TIME = 250


def evaluate(brain: str | Path, data: Iterable[str | Path], exclude: Path | None = None) -> dict[str, dict[str, float]]:
    """The mean squared and absolute error of each output, in its own units."""
    loaded = load_brain(brain)
    return errors(predict(loaded, load_dataset(data, loaded.description.view.build(), exclude=exclude)))


def errors(pairs: dict[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, dict[str, float]]:
    found = {}
    for name, (labels, predicted) in pairs.items():
        misses = (predicted - labels)[np.isfinite(labels)]
        found[name] = {"mse": float(np.square(misses).mean()), "mae": float(np.abs(misses).mean())}
        found[name] |= path_errors(labels, predicted) if name.endswith("path") else {}
    return found


def predict(brain: BrainFile, dataset: Dataset) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    return predict_episodes(brain, usable_episodes(dataset))


def predict_episodes(brain: BrainFile, episodes: list[Episode]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each output's labels and predictions, over all episodes in order. Memory starts afresh in each episode."""
    runtime, known = brain.runtime(), set.intersection(*(set(episode.table) for episode in episodes))
    names = [output.name for output in brain.description.outputs if output.name != "lanes" or "lanes" in known]
    if brain.description.controls != episodes[0].controls.name or not {*names, *runtime.inputs} <= known:
        raise LapwiseError(
            f"{brain.name} gives {', '.join(names)} as {brain.description.controls} controls, "
            f"but the data has {episodes[0].controls.meaning}."
        )
    if runtime.is_recurrent and not all(episode.in_order for episode in episodes):
        raise LapwiseError(
            f"{brain.name} remembers earlier frames, but these are shuffled. Give the folder in driving order."
        )

    def drive(piece: tuple[Episode, np.ndarray]) -> list[list[Any]]:
        own, (episode, rows) = copy.copy(runtime), piece  # It shares the model, and keeps a state of its own.
        steps = (
            own.step(
                episode.frames.view(int(episode.table["frame"][row]), own.view),
                **{name: episode.table[name][row] for name in own.inputs},
            )
            for row in rows
        )
        return [[outputs[name] for name in names] for outputs in steps]

    pieces = [
        (episode, numbers)
        for episode in episodes
        for numbers in np.array_split(
            np.arange(len(episode)), 1 if runtime.is_recurrent else 1 + len(episode) // FRAMES_AT_A_TIME
        )
    ]
    rows: list[list[Any]] = []
    with progress_bar("Predicting", len(pieces)) as advance:
        for predicted in map_ahead(drive, pieces):
            rows += predicted
            advance()
    columns = zip(names, map(np.array, zip(*rows, strict=True)), strict=True)
    return {name: (np.concatenate([episode.table[name] for episode in episodes]), values) for name, values in columns}
