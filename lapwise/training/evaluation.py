"""A brain's predictions on recorded frames, against their labels."""

import copy
from collections.abc import Iterable
from pathlib import Path

import numpy as np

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
    misses = {name: predicted - labels for name, (labels, predicted) in pairs.items()}
    return {
        name: {"mse": float(np.square(miss).mean()), "mae": float(np.abs(miss).mean())} for name, miss in misses.items()
    }


def predict(brain: BrainFile, dataset: Dataset) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each output's labels and predictions, over all episodes in order. Memory starts afresh in each episode."""
    runtime, names = brain.runtime(), [output.name for output in brain.description.outputs]
    if brain.description.controls != dataset.controls.name or not set(names) <= set(dataset.controls.columns):
        raise LapwiseError(
            f"{brain.name} gives {', '.join(names)} as {brain.description.controls} controls, "
            f"but the data has {dataset.controls.meaning}."
        )
    episodes = usable_episodes(dataset)
    if runtime.is_recurrent and not all(episode.in_order for episode in episodes):
        raise LapwiseError(
            f"{brain.name} remembers earlier frames, but these are shuffled. Give the folder in driving order."
        )

    def drive(piece: tuple[Episode, np.ndarray]) -> list[list[float]]:
        own = copy.copy(runtime)  # It shares the model, and keeps a state of its own.
        return [list(own.step(image=piece[0].frames.view(number, own.view)).values()) for number in piece[1].tolist()]

    pieces = [
        (episode, numbers)
        for episode in episodes
        for numbers in np.array_split(
            episode.table["frame"], 1 if runtime.is_recurrent else 1 + len(episode) // FRAMES_AT_A_TIME
        )
    ]
    rows: list[list[float]] = []
    with progress_bar("Predicting", len(pieces)) as advance:
        for predicted in map_ahead(drive, pieces):
            rows += predicted
            advance()
    columns = zip(names, np.transpose(rows), strict=True)
    return {name: (np.concatenate([episode.table[name] for episode in episodes]), values) for name, values in columns}
