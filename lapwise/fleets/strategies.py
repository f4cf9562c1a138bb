"""Flower's strategies by name, and the state that some of them carry from round to round."""

import inspect
from typing import Any

import numpy as np
from flwr.serverapp import strategy as flower

from lapwise.core.errors import LapwiseError, suggest
from lapwise.fleets.settings import Federation

NAMES = (
    *("FedAvg", "FedAvgM", "FedProx", "FedAdam", "FedAdagrad", "FedYogi", "QFedAvg"),
    *("FedMedian", "FedTrimmedAvg", "Krum", "MultiKrum", "Bulyan"),
)
CARRIED = ("momentum_vector", "m_t", "v_t")


def make_strategy(settings: Federation, learning_rate: float) -> Any:
    name = next((name for name in NAMES if name.lower() == settings.strategy.lower()), None)
    if name is None:
        raise LapwiseError(f"Flower has no strategy '{settings.strategy}'. {suggest(settings.strategy, NAMES)}")
    kind = getattr(flower, name)
    shared, own = (set(inspect.signature(one).parameters) for one in (flower.FedAvg, kind))
    for option in settings.options.keys() - (own - shared):
        raise LapwiseError(
            f"{name} has no option '{option}'. {suggest(option, own - shared) if own - shared else 'It has none.'}"
        )
    usual = {"client_learning_rate": learning_rate} if name == "QFedAvg" else {}
    try:  # The number that train is set in each round, from the nodes that are there.
        return kind(fraction_train=1e-9, min_evaluate_nodes=1, min_available_nodes=1, **{**usual, **settings.options})
    except ValueError as error:
        raise LapwiseError(f"{name} refuses its options: {error}") from None


def state_of(strategy: Any) -> list[np.ndarray]:
    parts = [getattr(strategy, name, None) or [] for name in CARRIED]
    return [array for part in parts for array in (part.values() if isinstance(part, dict) else part)]


def restore(strategy: Any, state: list[np.ndarray], layers: int) -> None:
    for name in (name for name in CARRIED if hasattr(strategy, name) and state):
        own, state = state[:layers], state[layers:]
        setattr(
            strategy, name, own if name == "momentum_vector" else dict(zip(map(str, range(layers)), own, strict=True))
        )
