"""Finds a town by whatever users call it."""

from pathlib import Path

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_bytes
from lapwise.simulator.catalogue import CARLA_TOWNS, fetched_towns
from lapwise.simulator.towns.generator import random_map
from lapwise.simulator.towns.opendrive import read_town
from lapwise.simulator.towns.town import Town

LARGEST_MAP_MB = 100


def load_town(name: str) -> Town:
    """`town:SEED`, a fetched CARLA town's name, or an `.xodr` path."""
    return read_town(map_of(name), name if name.startswith("town:") else Path(name).stem, name)


def map_of(name: str) -> bytes:
    """A town's OpenDRIVE text."""
    if name.startswith("town:"):
        if not name.removeprefix("town:").isdecimal():
            raise LapwiseError(f"'{name}' needs a whole number as its seed, as in town:7.")
        return random_map(int(name.removeprefix("town:")))
    path = fetched_towns() / f"{name}.xodr" if name in CARLA_TOWNS else Path(name)
    if not path.is_file():
        raise LapwiseError(
            f"CARLA's {name} is not on this machine. Run 'lapwise circuits fetch', or give the path of its .xodr file."
            if name in CARLA_TOWNS
            else f"There is no map file {path}."
        )
    return read_bytes(path, LARGEST_MAP_MB)
