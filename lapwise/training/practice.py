"""A brain in training at the wheel: DAgger rounds, and the laps that choose its best epoch."""

import numpy as np

from lapwise.benchmarks.conditions import Condition
from lapwise.benchmarks.drivers import BrainDriver, BrainEntrant
from lapwise.benchmarks.run import Run, Venue
from lapwise.brains.brain_file import BrainFile
from lapwise.core.episode import Episode
from lapwise.datasets.drawn import FIRST_TRAINING_SEED
from lapwise.simulator.steward import Goal
from lapwise.simulator.towns.drivers import brain_driver
from lapwise.simulator.vehicles import VEHICLES, vehicle_for
from lapwise.training.pipeline import DAGGER, stream
from lapwise.training.recipe import Recipe

FIRST_VALIDATION_SEED = FIRST_TRAINING_SEED - 10**6
LAP_PATIENCE_S = 120
# A lap costs its time over the time at top speed, plus these.
COST_PER_METRE_OFF = 3.0
COST_OF_FAILING = 10.0


def drives_after(recipe: Recipe, epoch: int) -> bool:
    dagger = recipe.dagger
    if recipe.data.towns and recipe.data.paths:  # Our town's car and expert would contradict those that were recorded.
        return False
    return bool(dagger and epoch < recipe.training.epochs and epoch in (dagger.after_epochs or [epoch]))


def dagger_round(recipe: Recipe, student: BrainFile, epoch: int) -> list[Episode]:
    assert recipe.dagger
    runtime, rng, size = student.runtime(), stream(recipe, DAGGER, epoch), {"frames": recipe.dagger.frames}
    if recipe.data.towns:
        return list(recipe.data.towns.model_copy(update=size).episodes(rng, lambda: brain_driver(runtime)))
    assert recipe.data.simulator
    settings = recipe.data.simulator.model_copy(update=size)
    vehicle = vehicle_for(student, only=VEHICLES[settings.vehicle])
    return list(settings.episodes(rng, lambda: BrainDriver(runtime, vehicle)))


def validation_laps(recipe: Recipe, brain: BrainFile) -> dict[str, float]:
    """The same laps each time, on random circuits that are never trained on, in the recipe's looks and latencies."""
    settings, laps = recipe.data.simulator, recipe.training.validation_laps
    assert settings
    entrant = BrainEntrant(brain, vehicle_for(brain))
    top_speed, looks = (settings.expert or entrant.vehicle.expert).top_speed, list(settings.looks) or ["standard"]
    rows = []
    for lap, latency_ms in enumerate(np.linspace(*settings.latency_ms, laps).round().tolist()):
        name = f"random:{FIRST_VALIDATION_SEED + lap}"
        venue = Venue(name, name, None, Goal(1, LAP_PATIENCE_S))
        condition = Condition(look=looks[lap % len(looks)], latency_ms=latency_ms)
        rows.append(Run(brain.name, entrant, venue, "", condition).perform().row)
    finished = [row for row in rows if row["outcome"] == "finished"]
    cost = sum(top_speed / row["average_speed"] + COST_PER_METRE_OFF * row["position_mae_m"] for row in finished)
    cost += sum(COST_OF_FAILING + 1 - row["percentage_completed"] / 100 for row in rows if row["outcome"] != "finished")
    return {"laps_finished": len(finished), "lap_cost": cost / laps}
