"""Ways to deal a fleet's units to clients. Each gives every unit exactly one client's number."""

import numpy as np
import pandas as pd

from lapwise.core.errors import LapwiseError, suggest

LEAST_UNITS = 2  # A client needs one to train on, and one to validate on.
EVEN_BY = ("road_condition", "country_code", "road_type")


def partition(table: pd.DataFrame, way: str, clients: int, rng: np.random.Generator) -> np.ndarray:
    """`way` is `random`, `even`, `geographic`, or a column of words."""
    if len(table) < LEAST_UNITS * clients:
        raise LapwiseError(f"{len(table)} frames or stretches are too few for {clients} clients. Lower clients.")
    if way == "random":
        return rng.permutation(len(table)) % clients
    if way == "even":
        return _even(table, clients, rng)
    if way == "geographic":
        return _geographic(table, clients)
    fields = [name for name in table if pd.api.types.is_string_dtype(table[name]) and name != "id"]
    if way not in fields:
        raise LapwiseError(f"There is no partition '{way}'. {suggest(way, ['random', 'even', 'geographic', *fields])}")
    return _by_field(table[way], clients, rng)


def _even(table: pd.DataFrame, clients: int, rng: np.random.Generator) -> np.ndarray:
    """Dealt like sorted cards: sizes differ by at most one, as do the counts of each combination of `EVEN_BY`."""
    keys = [pd.factorize(table[name])[0] for name in reversed(EVEN_BY) if name in table]
    return np.asarray(np.argsort(np.lexsort([rng.random(len(table)), *keys])) % clients)


def _by_field(values: pd.Series, clients: int, rng: np.random.Generator) -> np.ndarray:
    """Each client has one value. Values get clients so that the largest client is as small as it can be."""
    codes, names = pd.factorize(values)
    sizes, shares = np.bincount(codes), np.ones(len(names), int)
    if len(names) > clients:
        raise LapwiseError(f"{values.name} has {len(names)} values, which needs at least as many clients.")
    for _ in range(clients - len(names)):
        shares[np.argmax(sizes / shares)] += 1
    owners = np.empty(len(values), int)
    for code, first in enumerate(np.cumsum(shares) - shares):
        owners[codes == code] = first + rng.permutation(sizes[code]) % shares[code]
    return owners


def _geographic(table: pd.DataFrame, clients: int) -> np.ndarray:
    """Bisecting k-means: the most spread-out cluster is halved until there are enough, so none is empty."""
    if "latitude" not in table:
        raise LapwiseError("The data has no coordinates, so it cannot be partitioned geographically.")
    points, owners = (
        on_the_globe(table["latitude"].to_numpy(), table["longitude"].to_numpy()),
        np.zeros(len(table), int),
    )
    spreads = [0.0]
    for new in range(1, clients):
        can_split = np.bincount(owners) >= 2 * LEAST_UNITS
        if not can_split.any():
            raise LapwiseError(f"{len(table)} frames are too few for {clients} geographic clients. Lower clients.")
        old = int(np.argmax(np.where(can_split, spreads, -1)))
        members = np.flatnonzero(owners == old)
        owners[members[_far_half(points[members])]] = new
        spreads[old], added = (
            float(points[owners == one].var(axis=0).sum() * (owners == one).sum()) for one in (old, new)
        )
        spreads.append(added)
    return owners


def _far_half(points: np.ndarray) -> np.ndarray:
    """Those past the cut, across their longest axis, that leaves the least spread."""
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order, before = np.argsort(along, kind="stable"), np.arange(LEAST_UNITS, len(points) - LEAST_UNITS + 1)
    gain = np.cumsum(along[order])[before - 1] ** 2 / (before * (len(points) - before))
    return order[before[np.argmax(gain)] :]


def on_the_globe(latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """Unit vectors, between which distances have no seam and no stretch."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)
