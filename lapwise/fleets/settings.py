"""The settings of a fleet study."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from lapwise.core.settings import Settings, merged
from lapwise.training.recipe import Recipe, checked_recipe, load_recipe

CENTRALISED = "centralised"
Filter = dict[str, list[str] | str]  # Metadata fields, each with one or more values.


class Federation(Settings):
    strategy: str = "FedAvg"  # Flower's name for it.
    options: dict[str, int | float] = {}  # The strategy's own.
    rounds: int = Field(40, ge=1, le=100_000)
    clients_per_round: int = Field(10, ge=1)
    local_epochs: int = Field(5, ge=1, le=1000)
    patience: int | None = Field(15, ge=1)  # Rounds with no better validation loss before it stops.
    timeout_s: float = Field(3600, gt=0)  # For a real node's reply.


class Regions(Settings):
    countries: dict[Annotated[str, Field(pattern=r"^\w[\w -]*$")], list[str]] = {}  # One region each, if not given.
    partition: str | None = None  # Whose brain is fine-tuned. The last one's, if not given.
    rounds: int = Field(5, ge=1, le=100_000)
    learning_rate_share: float = Field(0.2, gt=0, le=1)


class FleetStudy(Settings):
    recipe: str = "holistic"
    changes: dict[str, Any] = {}  # To the recipe.
    data: list[Path] = []  # With none, the recipe's own.
    # `random`, `even`, `geographic`, or a metadata field.
    partitions: list[Annotated[str, Field(pattern=r"^\w+$")]] = Field(["random"], min_length=1)
    clients: int = Field(40, ge=1, le=10_000)
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field([0], min_length=1, max_length=1000)
    only: Filter = {}
    leave_out: Filter = {}
    drop_out: float = Field(0, ge=0, le=0.9)  # The chance that a simulated client fails to answer.
    federation: Federation = Federation()
    regions: Regions | None = None

    def loaded_recipe(self) -> Recipe:
        values = merged(load_recipe(self.recipe).model_dump(), self.changes)
        recipe = checked_recipe(values, (), self.data, f"Recipe {self.recipe}")
        # No vehicle has a simulator to practise in.
        plain = recipe.training.model_copy(update={"validation_laps": 0})
        return recipe.model_copy(update={"dagger": None, "training": plain})
