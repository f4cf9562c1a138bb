"""Starting a training from a brain file: the recipe that suits it, and its weights."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.brains.brain_file import BrainFile, load_brain
from lapwise.brains.settings import Output
from lapwise.core.errors import LapwiseError
from lapwise.core.settings import merged
from lapwise.training.recipe import Recipe, checked_recipe

# Short and gentle, whatever the brain's own training was.
FINE_TUNING = {
    "data": {"validation_share": 0.1},
    "training": {"epochs": 5, "batches_per_epoch": 200, "schedule": "cosine", "patience": None, "validation_laps": 0},
    "dagger": None,
}
LEARNING_RATE_SHARE = 0.5
TURN_DEG = 2.0  # Recorded driving has no recoveries.


def recipe_for(
    brain: str | Path | BrainFile,
    overrides: Iterable[str] = (),
    data: Iterable[str | Path] = (),
    changes: dict[str, Any] | None = None,
) -> Recipe:
    """The recipe that fine-tunes a brain, from its file alone."""
    parent = brain if isinstance(brain, BrainFile) else load_brain(brain)
    values = merged(own_recipe(parent).model_dump(), FINE_TUNING)
    values["data"]["turn_deg"] = values["data"]["turn_deg"] or TURN_DEG * ("path" in values["outputs"])
    values["training"]["learning_rate"] *= LEARNING_RATE_SHARE
    return checked_recipe(merged(values, changes or {}), overrides, data, f"Fine-tuning {parent.name}")


def own_recipe(brain: BrainFile) -> Recipe:
    """The one that trained it. An imported brain gets a plain one."""
    description = brain.description
    _check_has_network(brain)
    plain = {
        "name": description.name,
        "view": description.view,
        "outputs": {output.name: {} for output in description.outputs},
        "network": description.network,
        "training": {"batch_size": 32, "epochs": 5, "learning_rate": 4e-4},
    }
    return checked_recipe(description.provenance.get("recipe", plain), (), (), f"The recipe in {brain.name}")


def _check_has_network(brain: BrainFile) -> None:
    if brain.description.network is None:
        raise LapwiseError(f"{brain.name} was imported without its layers. Import its .h5 file again to fine-tune it.")


def check_fits(parent: BrainFile, recipe: Recipe) -> None:
    _check_has_network(parent)
    theirs, regularisation = parent.description, {"dropout", "l2"}
    assert theirs.network
    own_outputs = [(name, output.hypotheses) for name, output in recipe.wanted_outputs.items()]
    for part, same in (
        (
            "network",
            theirs.network.model_dump(exclude=regularisation) == recipe.network.model_dump(exclude=regularisation),
        ),
        ("view size", theirs.view.build().shape == recipe.view.build().shape),
        ("outputs", [(output.name, output.hypotheses) for output in theirs.outputs] == own_outputs),
    ):
        if not same:
            raise LapwiseError(
                f"{parent.name} and recipe {recipe.name} differ in their {part}. It was trained by {theirs.name}: "
                "name no recipe, and its own is used."
            )


def starting_weights(parent: BrainFile, outputs: Sequence[Output]) -> list[np.ndarray]:
    """Where an output's range has changed, the last layer is rescaled so that it still gives the same commands."""
    weights, theirs = parent.weights(), parent.description.outputs
    for column, (old, new) in enumerate(zip(theirs, outputs, strict=True)):
        if (old.low, old.high) != (new.low, new.high) and new.clip:
            weights[-2][:, column] *= (old.high - old.low) / ((new.high - new.low) or 1)
            weights[-1][column] = new.scaled(old.low + weights[-1][column] * (old.high - old.low))
    return weights
