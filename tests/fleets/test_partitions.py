import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapwise.core.errors import LapwiseError
from lapwise.fleets.partitions import partition

CONDITIONS = ["normal", "wet", "snow"]


@st.composite
def fleets(draw):
    clients, rng = draw(st.integers(3, 40)), np.random.default_rng(draw(st.integers(0, 10**6)))
    size = draw(st.integers(4 * clients, 600))
    table = {
        "road_condition": rng.choice(CONDITIONS, size, p=rng.dirichlet([1, 1, 1])),
        "country_code": rng.choice(["SE", "GB", "DE", "PL"], size, p=rng.dirichlet([1] * 4)),
        "latitude": rng.normal(55, 5, size).round(draw(st.sampled_from([-1, 3]))),
        "longitude": rng.normal(10, 5, size).round(-1),
    }
    return pd.DataFrame(table, index=rng.permutation(size) + 7), clients, rng


@pytest.mark.parametrize("way", ["random", "road_condition", "geographic", "even"])
@given(fleet=fleets())
def test_every_frame_has_one_client_and_every_client_has_frames(way, fleet):
    table, clients, rng = fleet
    owners = partition(table, way, clients, rng)
    assert owners.shape == (len(table),) and set(owners) == set(range(clients))


@given(fleets())
def test_random_and_even_clients_are_the_same_size_and_even_ones_have_the_same_mix(fleet):
    table, clients, rng = fleet
    assert np.ptp(np.bincount(partition(table, "random", clients, rng))) <= 1
    owners = partition(table, "even", clients, rng)
    assert np.ptp(np.bincount(owners)) <= 1
    for kinds in (table["road_condition"], table["road_condition"] + table["country_code"]):
        assert np.ptp(pd.crosstab(owners, kinds.to_numpy()).to_numpy(), axis=0).max() <= 1


@given(fleets())
def test_by_a_field_each_client_has_one_value_and_no_other_split_has_a_smaller_largest_client(fleet):
    table, clients, rng = fleet
    counts = pd.crosstab(partition(table, "road_condition", clients, rng), table["road_condition"].to_numpy())
    assert ((counts > 0).sum(axis=1) == 1).all()
    assert all(np.ptp(own[own > 0].to_numpy()) <= 1 for _, own in counts.items())
    assert np.ceil(counts.sum() / (counts.max(axis=None) - 1)).sum() > clients


def test_geographic_clients_are_the_places_even_across_the_date_line():
    rng = np.random.default_rng(0)
    places = rng.choice(3, 300, p=[0.7, 0.2, 0.1])
    latitudes, longitudes = (np.array([(58, 12), (45, 9), (-17, 180)])[places] + rng.normal(0, 0.3, (300, 2))).T
    table = pd.DataFrame({"latitude": latitudes, "longitude": (longitudes + 180) % 360 - 180})
    assert len(set(zip(places, partition(table, "geographic", 3, rng), strict=True))) == 3


@pytest.mark.parametrize(
    ("way", "clients", "message"),
    [
        ("geografic", 2, "mean 'geographic'"),
        ("geographic", 2, "no coordinates"),
        ("road_condition", 2, "3 values"),
        ("even", 9, "too few"),
    ],
)
def test_what_cannot_be_partitioned_is_refused(way, clients, message):
    with pytest.raises(LapwiseError, match=message):
        partition(pd.DataFrame({"road_condition": CONDITIONS * 4}), way, clients, np.random.default_rng(0))
