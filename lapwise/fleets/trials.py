"""The trainings of a fleet study. Each can run in a process of its own, which loads the fleet once."""

import math
import zlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lapwise.brains.brain_file import load_brain
from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.fleets.data import Fleet, load_fleet
from lapwise.fleets.local_grid import LocalGrid
from lapwise.fleets.partitions import LEAST_UNITS, partition
from lapwise.fleets.server import Rounds
from lapwise.fleets.settings import CENTRALISED, FleetStudy
from lapwise.training.recipe import Recipe
from lapwise.training.trainer import train

LEAST_REGION_UNITS = 10 * LEAST_UNITS


@lru_cache(maxsize=1)
def fleet_of(recipe_json: str, visit: object) -> Fleet:
    """`visit` differs for each call of a study, since files may have changed between them."""
    return load_fleet(Recipe.model_validate_json(recipe_json))


def owners_of(study: FleetStudy, training: pd.DataFrame, way: str, seed: int) -> np.ndarray:
    return partition(training, way, study.clients, np.random.default_rng([seed, zlib.crc32(way.encode())]))


def regions_of(study: FleetStudy, fleet: Fleet) -> dict[str, list[str]]:
    """Those with enough frames to train on."""
    if study.regions is None or "country_code" not in fleet.fields:
        return {}
    if study.regions.partition not in (None, *study.partitions):
        raise LapwiseError(f"regions.partition must be one of the study's partitions: {', '.join(study.partitions)}.")
    counts = fleet.training(study.only, study.leave_out)["country_code"].value_counts()
    for countries in study.regions.countries.values():
        fleet.training({"country_code": countries})  # It refuses a code that no frame has.
    regions = study.regions.countries or {code: [code] for code in sorted(counts.index) if code.isalnum()}
    return {name: codes for name, codes in regions.items() if counts.reindex(codes).sum() >= LEAST_REGION_UNITS}


class Trial(NamedTuple):
    study: FleetStudy
    recipe: Recipe  # With the seed of the data, which all trials share.
    visit: object
    root: Path
    way: str  # A partition, or `CENTRALISED`.
    seed: int
    region: str | None = None

    @property
    def folder(self) -> Path:
        return self.root / "trainings" / "-".join(filter(None, (self.way, f"seed{self.seed}", self.region)))

    def perform(self) -> None:
        fleet = fleet_of(self.recipe.model_dump_json(), self.visit)
        training = fleet.training(self.study.only, self.study.leave_out)
        if self.way == CENTRALISED:
            self._train_in_one_place(fleet.episodes(training.index))
        elif self.region:
            self._fine_tune(fleet, training)
        else:
            grid = self._grid(fleet, training, owners_of(self.study, training, self.way, self.seed))
            Rounds(grid, self._seeded(), self.study.federation, self.folder).run()

    def _seeded(self, **training: object) -> Recipe:
        return self.recipe.model_copy(
            update={"seed": self.seed, "training": self.recipe.training.model_copy(update=training)}
        )

    def _grid(self, fleet: Fleet, training: pd.DataFrame, owners: np.ndarray) -> LocalGrid:
        clients = [fleet.episodes(own.index) for _, own in training.groupby(owners)]
        return LocalGrid([one for one in clients if len(one) >= LEAST_UNITS], self.study.drop_out)

    def _train_in_one_place(self, episodes: list[Episode]) -> None:
        """An epoch takes as many samples as a round of equal clients does.

        It never stops early, which could only hurt it.
        """
        settings, data = self.study.federation, self.recipe.data
        samples = sum(map(len, episodes)) * (1 - data.validation_share) * (1 + data.mirror) / self.study.clients
        passes = min(settings.clients_per_round, self.study.clients) * settings.local_epochs
        batches = passes * math.ceil(samples / self.recipe.training.batch_size)
        recipe = self._seeded(epochs=settings.rounds, batches_per_epoch=batches, patience=None)
        train(recipe, self.folder, episodes=episodes)

    def _fine_tune(self, fleet: Fleet, training: pd.DataFrame) -> None:
        """Federated too: each client takes part with its frames from the region."""
        regions, owners = self.study.regions, owners_of(self.study, training, self.way, self.seed)
        assert regions and self.region
        inside = training["country_code"].isin(regions_of(self.study, fleet)[self.region]).to_numpy()
        if np.bincount(owners[inside]).max() < LEAST_UNITS:
            owners = np.zeros_like(owners)
        recipe = self._seeded(learning_rate=self.recipe.training.learning_rate * regions.learning_rate_share)
        settings = self.study.federation.model_copy(update={"rounds": regions.rounds})
        parent = load_brain(self._replace(region=None).folder)
        Rounds(self._grid(fleet, training[inside], owners[inside]), recipe, settings, self.folder, parent).run()
