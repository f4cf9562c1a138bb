"""An experiment in towns, with its brains, maps and routes loaded."""

import itertools
from collections.abc import Iterator
from typing import Any

from lapwise.benchmarks.entries import distinct_names, loaded_brain, named_entrants
from lapwise.benchmarks.experiment import MOST_RUNS, BrainEntry, Experiment
from lapwise.benchmarks.route_run import RouteRun
from lapwise.brains.brain_file import BrainFile
from lapwise.core.errors import LapwiseError
from lapwise.core.settings import validated
from lapwise.simulator.towns.catalogue import load_town
from lapwise.simulator.towns.drivers import TownExpert, check_drives_in_towns
from lapwise.simulator.towns.network import vehicles_in
from lapwise.simulator.towns.suites import load_routes

USUAL_ROUTES = "random:12"
MOST_TOWNS = 200


class RoutePlan:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.entrants = experiment, named_entrants(experiment, _entrant)
        if len(experiment.circuits) > MOST_TOWNS:
            raise LapwiseError(f"An experiment can have up to {MOST_TOWNS} towns.")
        towns = [load_town(entry.circuit) for entry in experiment.circuits]
        names = [town.name for town in towns]
        distinct_names(names, names, "town")
        for town in towns:
            vehicles_in(town, experiment.traffic.vehicles)  # It refuses too many.
        self._routes = [
            (route, number, entry.timeout or experiment.timeout)
            for town, entry in zip(towns, experiment.circuits, strict=True)
            for number, route in enumerate(load_routes(experiment.routes or USUAL_ROUTES, town, experiment.seed), 1)
        ]
        if len(self) > MOST_RUNS:
            raise LapwiseError(f"The experiment has {len(self):,} runs, and can have up to {MOST_RUNS:,}.")

    @property
    def brain_files(self) -> list[BrainFile]:
        return [entrant for entrant in self.entrants.values() if isinstance(entrant, BrainFile)]

    def __len__(self) -> int:
        return len(self._routes) * self.experiment.repetitions * len(self.entrants)

    def __iter__(self) -> Iterator[RouteRun]:
        experiment = self.experiment
        combinations = itertools.product(range(experiment.repetitions), self._routes, self.entrants.items())
        for number, (repetition, (route, route_number, timeout_s), brain) in enumerate(combinations):
            draw = repetition, experiment.seed, number
            yield RouteRun(
                *brain, route, route_number, experiment.traffic, experiment.shuffle_commands, timeout_s, *draw
            )

    def identity(self) -> dict[str, Any]:
        return {
            "brains": {name: entrant.fingerprint for name, entrant in self.entrants.items()},
            "circuits": {route.town.name: route.town.fingerprint for route, _, _ in self._routes},
            "routes": [[route.lanes, round(route.start_m, 1), round(route.end_m, 1)] for route, _, _ in self._routes],
        }


def _entrant(entry: BrainEntry, _: Experiment) -> tuple[str, BrainFile | TownExpert]:
    if entry.brain == "expert":
        return entry.name or "expert", validated(TownExpert, entry.parameters, "The expert's parameters")
    brain = loaded_brain(entry)
    check_drives_in_towns(brain)
    return entry.name or brain.name, brain
