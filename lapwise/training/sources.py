"""The episodes that a recipe trains on: recorded ones, or else the simulator's."""

from collections.abc import Iterable
from pathlib import Path

from lapwise.core.episode import Dataset, Episode
from lapwise.core.errors import LapwiseError
from lapwise.datasets.loading import load_dataset, usable_episodes
from lapwise.training.pipeline import SIMULATOR, stream
from lapwise.training.recipe import Recipe


def recorded(recipe: Recipe, paths: Iterable[str | Path]) -> Dataset:
    """Those datasets, as the recipe reads them."""
    data = recipe.data
    return load_dataset(paths, recipe.view.build(), recipe.needs_driving_order, data.exclude, data.least_speed)


def load_episodes(recipe: Recipe) -> list[Episode]:
    data = recipe.data
    if data.paths:
        return usable_episodes(recorded(recipe, data.paths))
    if data.generated is None:
        raise LapwiseError(f"Recipe {recipe.name} learns from recorded driving. Give a dataset with --data.")
    return list(data.generated.episodes(stream(recipe, SIMULATOR)))
