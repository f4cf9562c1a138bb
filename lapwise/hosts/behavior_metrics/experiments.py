"""The experiments that run installed brains in Behavior Metrics. Each joins `files`, under its path in the host."""

import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from lapwise.core.errors import LapwiseError
from lapwise.hosts.behavior_metrics import facts
from lapwise.hosts.behavior_metrics.bags import write_reference_lap
from lapwise.simulator.catalogue import INSTALLED_ASSETS, asset_roots, find_world, is_generated, load_circuit

SLOWEST_LAP_M_S = 5.0
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), trim_blocks=True, keep_trailing_newline=True
)


class World(NamedTuple):
    launch: str
    perfect_lap: str
    timeout: int


def brain_path(name: str) -> str:
    return f"brains/gazebo/f1/brain_f1_lapwise_{name}.py"


def carla_brain_path(name: str) -> str:
    return f"brains/CARLA/brain_carla_lapwise_{name}.py"


def add_carla_experiment(name: str, files: dict[str, bytes]) -> str:
    path, template = f"configs/CARLA/lapwise-{name}.yml", TEMPLATES.get_template("carla.yml.jinja")
    values = {"brain_path": carla_brain_path(name), "model": f"lapwise/{name}.onnx", "title": f"Lapwise {name}"}
    files[path] = template.render(path=path, **values).encode()
    return path


def host_world(circuit: str, files: dict[str, bytes]) -> World:
    """A circuit as the host names it. One that it has no reference lap for gets one, added to `files`."""
    if is_generated(circuit):
        raise LapwiseError(
            f"Behavior Metrics has no world for '{circuit}'. Give one of its circuits, or a .launch file."
        )
    stem = Path(circuit).stem
    launches = [root / "launch" / f"{circuit}.launch" for root in asset_roots()[:-1]]
    if circuit.endswith(".launch"):
        launches = [find_world(circuit)]
    elif circuit not in facts.HOST_CIRCUITS:
        launches.append(find_world(circuit).resolve().parent.parent / "launch" / f"{stem}.launch")
    launch = next((path.resolve() for path in launches if path.is_file()), None)
    if stem in facts.HOST_CIRCUITS:
        known = facts.HOST_CIRCUITS[stem]
        timeout = math.ceil(facts.TIMEOUT_MARGIN * known.explicit_seconds)
        return World(
            str(launch or INSTALLED_ASSETS / "launch" / f"{stem}.launch"),
            f"./perfect_bags/{known.perfect_lap}",
            timeout,
        )
    if launch is None:
        raise LapwiseError(f"Behavior Metrics starts a circuit from a .launch file, and '{circuit}' has none.")
    line, bag = load_circuit(str(launch)).line, f"perfect_bags/lap-lapwise-{stem}.bag"
    with tempfile.TemporaryDirectory() as scratch:
        write_reference_lap(line, Path(scratch, "lap.bag"))
        files[bag] = Path(scratch, "lap.bag").read_bytes()
    return World(str(launch), f"./{bag}", math.ceil(line.length / SLOWEST_LAP_M_S))


def add_experiments(
    names: list[str], worlds: list[World], repetitions: int, files: dict[str, bytes]
) -> tuple[list[str], str]:
    def add(path: str, **values: Any) -> str:
        files[path] = TEMPLATES.get_template("experiment.yml.jinja").render(facts=facts, path=path, **values).encode()
        return path

    first = worlds[0]
    # Given a title but no timeout, the host looks the circuit up in a table of its own, and fails on any other.
    is_known = Path(first.launch).stem in facts.HOST_CIRCUITS
    for_gui = [
        add(
            f"configs/gazebo/lapwise-{name}.yml",
            title=f"Lapwise {name}" if is_known else None,
            brain_path=brain_path(name),
            world=first.launch,
            perfect_lap=first.perfect_lap,
        )
        for name in names
    ]
    for_script = add(
        f"configs/gazebo/lapwise-script-{'-'.join(names)[:150]}.yml",
        script=True,
        title="Lapwise comparison",
        brain_path=[brain_path(name) for name in names],
        models=[f"lapwise/{name}.onnx" for name in names],
        world=[world.launch for world in worlds],
        perfect_lap=[world.perfect_lap for world in worlds],
        timeouts=[world.timeout for world in worlds],
        repetitions=repetitions,
    )
    return for_gui, for_script
