import numpy as np
import pandas as pd
import pytest

from lapwise.brains.brain_file import load_brain
from lapwise.core.errors import LapwiseError
from lapwise.fleets.data import load_fleet
from lapwise.fleets.local_grid import LocalGrid
from lapwise.fleets.server import Rounds
from lapwise.fleets.settings import Federation, FleetStudy
from lapwise.fleets.strategies import NAMES
from lapwise.training.recipe import load_recipe

RECIPE = load_recipe("holistic", ["data.fleet.frames=400"])
SHORT = {"local_epochs": 1, "clients_per_round": 3}


@pytest.fixture(scope="module")
def clients():
    units = load_fleet(RECIPE).units
    return [units[:20], units[20:60], units[60:160]]


class Listening(LocalGrid):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.trained = []

    def send_and_receive(self, messages, *, timeout=None):
        replies = super().send_and_receive(messages)
        contents = [reply.content for reply in replies if reply.has_content() and "arrays" in reply.content]
        self.trained += [(one["arrays"].to_numpy_ndarrays(), one["metrics"]["num-examples"]) for one in contents]
        return replies


def first_round(grid, folder, **settings):
    rounds = Rounds(grid, RECIPE, Federation(**{**SHORT, **settings}), folder)
    start = rounds.first_weights()
    return start, *rounds.play(1, start)


def test_a_round_is_the_mean_of_the_clients_weights_by_their_sizes(clients, tmp_path):
    grid = Listening(clients)
    start, combined, _ = first_round(grid, tmp_path)
    weights, sizes = zip(*grid.trained, strict=True)
    assert sorted(sizes) == [18, 36, 90]
    for layer, found in enumerate(combined):
        own = np.array([client[layer] for client in weights])
        assert np.ptp([start[layer], *own], axis=0).max() > 1e-4
        assert found == pytest.approx(np.average(own, axis=0, weights=sizes), abs=1e-6)


def test_a_client_learns_the_same_whoever_went_before(clients, tmp_path):
    alone, among = Listening(clients[:1]), Listening(clients[::-1])
    first_round(alone, tmp_path / "a")
    first_round(among, tmp_path / "b")
    theirs = next(weights for weights, size in among.trained if size == 18)
    assert all(np.array_equal(*pair) for pair in zip(alone.trained[0][0], theirs, strict=True))


def test_clients_that_fail_or_fall_silent_do_not_stop_the_round(clients, tmp_path):
    too_small = clients[0][:1]
    assert first_round(LocalGrid([too_small, *clients[:2]]), tmp_path / "a")[2]["clients"] == 2
    assert 0 < first_round(LocalGrid(clients * 3, 0.6), tmp_path / "b", clients_per_round=9)[2]["clients"] < 9
    with pytest.raises(LapwiseError, match=r"No client answered.*too few"):
        first_round(LocalGrid([too_small]), tmp_path / "c")


@pytest.mark.parametrize("name", NAMES)
def test_each_strategy_plays_a_round(clients, tmp_path, name):
    start, combined, row = first_round(LocalGrid(clients[:1] * 4), tmp_path, strategy=name, clients_per_round=4)
    assert np.isfinite(row["validation_loss"]) and not np.array_equal(start[-1], combined[-1])


def test_fedprox_holds_clients_near_the_start(clients, tmp_path):
    moves = []
    for mu in (0, 100):
        start, end, _ = first_round(
            LocalGrid(clients[2:]), tmp_path / str(mu), strategy="FedProx", options={"proximal_mu": mu}, local_epochs=5
        )
        moves.append(np.abs(end[0] - start[0]).mean())
    assert moves[1] < moves[0] / 2


class Interrupted(LocalGrid):
    calls = 0

    def send_and_receive(self, messages, *, timeout=None):
        self.calls += 1
        if self.calls == 7:
            raise KeyboardInterrupt
        return super().send_and_receive(messages)


def test_resuming_gives_the_same_brain_even_for_a_strategy_with_state(clients, tmp_path):
    settings = Federation(rounds=4, strategy="FedAdam", options={"eta": 0.003}, local_epochs=1, clients_per_round=2)
    whole = Rounds(LocalGrid(clients), RECIPE, settings, tmp_path / "whole").run()
    with pytest.raises(KeyboardInterrupt):
        Rounds(Interrupted(clients), RECIPE, settings, tmp_path / "parts").run()
    assert len(pd.read_csv(tmp_path / "parts" / "log.csv")) == 2
    parts = Rounds(LocalGrid(clients), RECIPE, settings, tmp_path / "parts").run()
    logs = [pd.read_csv(path.parent / "log.csv")["validation_loss"].tolist() for path in (whole, parts)]
    assert logs[0] == logs[1]
    assert all(
        np.array_equal(*pair) for pair in zip(load_brain(whole).weights(), load_brain(parts).weights(), strict=True)
    )


def test_any_recipe_can_be_federated_with_one_range_for_all_and_stops_early(tmp_path):
    frozen = {"data": {"simulator": {"frames": 1500}}, "training": {"learning_rate": 1e-30}}
    recipe = FleetStudy(recipe="deepest-lstm", changes=frozen).loaded_recipe()
    units = sorted(load_fleet(recipe).units, key=lambda unit: unit.table["v"].min())
    grid = LocalGrid([units[:4], units[-4:]])
    brain = load_brain(Rounds(grid, recipe, Federation(patience=1, local_epochs=1), tmp_path).run())
    assert brain.description.outputs[0].low == units[0].table["v"].min() and brain.runtime().is_recurrent
    assert len(pd.read_csv(tmp_path / "log.csv")) < 6
