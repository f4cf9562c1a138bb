"""Downloads JdeRobot's five circuits and its car (JdeRobot/CustomRobots), and two of CARLA's maps. All are MIT."""

from pathlib import Path

import pooch

from lapwise.core.errors import LapwiseError
from lapwise.core.progress import progress_bar
from lapwise.simulator.catalogue import fetched_assets, fetched_towns

SOURCE = "https://raw.githubusercontent.com/JdeRobot/CustomRobots/ec16435e425eef58878ba79c89a0ebbd3871d043/f1/"
REGISTRY = Path(__file__).with_name("jderobot.sha256")
TOWN_SOURCE = "https://raw.githubusercontent.com/carla-simulator/opendrive-test-files/5929b67cc414b611b701ad251fe1e6d30f465bba/OpenDrive/"


def fetch_circuits(source: str = SOURCE, registry: Path = REGISTRY) -> Path:
    return _fetch(source, registry, fetched_assets())


def fetch_towns(source: str = TOWN_SOURCE) -> Path:
    return _fetch(source, REGISTRY.with_name("carla.sha256"), fetched_towns())


def _fetch(source: str, registry: Path, folder: Path) -> Path:
    """Fetch the files that are missing or damaged. A mirror as `source` must serve exactly the pinned bytes."""
    pooch.get_logger().setLevel("WARNING")
    store = pooch.create(folder, source.rstrip("/") + "/")
    store.load_registry(registry)
    # Worlds go last, since they are what makes a circuit appear in the list.
    names = sorted(store.registry, key=lambda name: name.startswith("worlds/"))
    with progress_bar("Downloading", len(names)) as advance:
        for name in names:
            try:
                store.fetch(name)
            except ValueError:
                raise LapwiseError(f"{store.get_url(name)} is not the pinned file, so it was not kept.") from None
            except OSError as error:
                raise LapwiseError(
                    f"{store.get_url(name)} could not be fetched ({error}). Run this again to continue."
                ) from None
            advance()
    return folder
