"""Finds a circuit by whatever users call it."""

import os
from pathlib import Path

from lapwise.core.errors import LapwiseError, suggest
from lapwise.core.files import cache_folder
from lapwise.simulator.builder import built_in_circuit, random_circuit
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.layouts import BUILT_IN
from lapwise.simulator.roads import random_road

INSTALLED_ASSETS = Path("/opt/jderobot/share/jderobot/gazebo")
JDEROBOT_CIRCUITS = ("simple_circuit", "many_curves", "montmelo_line", "montreal_line", "nurburgring_line")
CARLA_TOWNS = ("Town01", "Town02")
WORLD_SUFFIXES = (".world", ".launch")


def fetched_assets() -> Path:
    return cache_folder() / "jderobot"


def fetched_towns() -> Path:
    return cache_folder() / "carla"


def is_town(name: str) -> bool:
    return name in CARLA_TOWNS or name.startswith("town:") or name.lower().endswith(".xodr")


def asset_roots() -> list[Path]:
    """Folders that may hold JdeRobot's `launch`, `worlds` and `models`, in order of preference."""
    chosen = os.environ.get("LAPWISE_ASSETS")
    return [*([Path(chosen)] if chosen else []), INSTALLED_ASSETS, fetched_assets()]


def jderobot_worlds() -> dict[str, Path]:
    return {path.stem: path for root in reversed(asset_roots()) for path in sorted(root.glob("worlds/*.world"))}


def available_circuits() -> dict[str, str]:
    """Each name, and where its circuit comes from."""
    return {
        **dict.fromkeys(BUILT_IN, "built in"),
        "random:SEED": "a different one for each whole number",
        **dict.fromkeys(JDEROBOT_CIRCUITS, "not here yet: run 'lapwise circuits fetch'"),
        **{name: str(path) for name, path in jderobot_worlds().items()},
        "road:SEED": "a country road at full scale, for brains that predict paths",
        "town:SEED": "a different town for each whole number",
        **dict.fromkeys(CARLA_TOWNS, "not here yet: run 'lapwise circuits fetch'"),
        **{path.stem: str(path) for path in sorted(fetched_towns().glob("*.xodr"))},
    }


def find_world(name: str) -> Path:
    """The `.world` or `.launch` file for a JdeRobot name or a path."""
    if name.endswith(WORLD_SUFFIXES):
        if not Path(name).is_file():
            raise LapwiseError(f"There is no file {name}.")
        return Path(name)
    worlds = jderobot_worlds()
    if name in worlds:
        return worlds[name]
    if name in JDEROBOT_CIRCUITS:
        raise LapwiseError(
            f"JdeRobot's circuit '{name}' is not on this machine. Run 'lapwise circuits fetch', "
            "or set LAPWISE_ASSETS to the folder that holds its 'worlds' and 'models'."
        )
    known = {*BUILT_IN, *JDEROBOT_CIRCUITS, *worlds, *CARLA_TOWNS, "random:SEED", "road:SEED", "town:SEED"}
    raise LapwiseError(f"There is no circuit '{name}'. {suggest(name, known)}")


def is_generated(name: str) -> bool:
    return name in BUILT_IN or name.startswith(("random:", "road:"))


def check_generated(name: str) -> None:
    if name not in BUILT_IN and not name.partition(":")[2].isdecimal():
        raise LapwiseError(f"'{name}' needs a whole number as its seed, as in {name.partition(':')[0]}:7.")


def load_circuit(name: str) -> Circuit:
    """A built-in name, `random:SEED`, `road:SEED`, a JdeRobot name, or a `.world` or `.launch` path."""
    if is_town(name):
        raise LapwiseError(f"'{name}' is a town, and this needs a circuit.")
    if name in BUILT_IN:
        return built_in_circuit(name)
    if is_generated(name):
        check_generated(name)
        kind, _, seed = name.partition(":")
        return random_road(int(seed)).circuit if kind == "road" else random_circuit(int(seed))
    from lapwise.simulator.importer import import_circuit  # Only imported circuits need COLLADA.

    return import_circuit(find_world(name), asset_roots())
