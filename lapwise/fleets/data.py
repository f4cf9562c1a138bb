"""A fleet's data, in the units that are dealt to clients: single frames, or short stretches of driving."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lapwise.core.episode import Dataset, Episode
from lapwise.core.errors import LapwiseError, suggest
from lapwise.datasets.loading import usable_episodes
from lapwise.datasets.splitting import even_pieces, split_episodes
from lapwise.fleets.settings import Filter
from lapwise.training.pipeline import SIMULATOR, SPLIT, stream
from lapwise.training.recipe import Recipe
from lapwise.training.sources import load_episodes, recorded

STRETCH_FRAMES = 50
TEST_SHARE = 0.15
PLACE = ["latitude", "longitude"]


@dataclass(frozen=True, eq=False)
class Fleet:
    units: list[Episode]
    table: pd.DataFrame  # A row for each unit: `id`, `frames`, `is_test`, and any metadata.
    dropped: pd.DataFrame  # A row for each invalid frame: `reason`, and what is known of it.
    fields: list[str]  # The metadata that are words, which can group frames.

    @property
    def test(self) -> pd.DataFrame:
        return self.table[self.table["is_test"]]

    def training(self, only: Filter | None = None, leave_out: Filter | None = None) -> pd.DataFrame:
        """Filters never touch the test set, so that their results can be compared."""
        kept = ~self.table["is_test"]
        for wanted, chosen in ((True, only), (False, leave_out)):
            for name, values in (chosen or {}).items():
                kept &= self._matches(name, [values] if isinstance(values, str) else values) == wanted
        if not kept.any():
            raise LapwiseError("The filters leave no frame to train on.")
        return self.table[kept]

    def episodes(self, rows: pd.Index | np.ndarray) -> list[Episode]:
        return [self.units[row] for row in rows]

    def _matches(self, name: str, values: list[str]) -> pd.Series:
        if name not in self.fields:
            hint = suggest(name, self.fields) if self.fields else "It has no metadata."
            raise LapwiseError(f"The data has no field '{name}'. {hint}")
        for value in set(values) - set(self.table[name]):
            raise LapwiseError(f"No frame has the {name} '{value}'. {suggest(value.upper(), set(self.table[name]))}")
        return self.table[name].isin(values)


def load_fleet(recipe: Recipe) -> Fleet:
    """The dataset's own validation side is the test set. Where it has none, some driving is held out."""
    dataset = _dataset(recipe)
    episodes = usable_episodes(dataset) if dataset else load_episodes(recipe)
    sides = split_episodes(episodes, TEST_SHARE, recipe.sequences.length, stream(recipe, SPLIT, 1))
    stretch, units, is_test = max(STRETCH_FRAMES, recipe.sequences.length), [], []
    for side, own in enumerate(sides):
        for episode in own:
            bounds = even_pieces(len(episode), stretch if episode.in_order else 1)
            units += [replace(episode.cut(*piece), split=None, in_order=True) for piece in bounds]
            is_test += [side == 1] * len(bounds)
    known = [name for name in episodes[0].table if all(name in episode.table for episode in episodes)]
    fields = [name for name in known if episodes[0].table[name].dtype.kind == "U" and name not in ("id", "split")]
    described = [name for name in known if name in ("id", *fields, *PLACE)]
    table = pd.DataFrame({name: [unit.table[name][0].item() for unit in units] for name in described})
    table = table.reindex(range(len(units))).assign(frames=list(map(len, units)), is_test=is_test)
    if "id" not in table:
        table["id"] = [f"{row:06d}" for row in table.index]
    rows = [{**entry.about, "reason": entry.reason} for entry in (dataset.skipped if dataset else [])]
    return Fleet(units, table, pd.DataFrame(rows, columns=["reason", "id", *fields]), fields)


def _dataset(recipe: Recipe) -> Dataset | None:
    data = recipe.data
    if data.paths:
        return recorded(recipe, data.paths)
    return data.fleet.dataset(stream(recipe, SIMULATOR)) if data.fleet else None
