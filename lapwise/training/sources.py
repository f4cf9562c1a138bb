"""The episodes that a recipe trains on: recorded ones, or else the simulator's."""

from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.datasets.loading import load_dataset, usable_episodes
from lapwise.training.pipeline import SIMULATOR, stream
from lapwise.training.recipe import Recipe


def load_episodes(recipe: Recipe) -> list[Episode]:
    data = recipe.data
    if data.paths:
        view, in_order = recipe.view.build(), recipe.needs_driving_order
        return usable_episodes(load_dataset(data.paths, view, in_order, data.exclude, data.least_speed))
    if data.generated is None:
        raise LapwiseError(f"Recipe {recipe.name} learns from recorded driving. Give a dataset with --data.")
    return list(data.generated.episodes(stream(recipe, SIMULATOR)))
