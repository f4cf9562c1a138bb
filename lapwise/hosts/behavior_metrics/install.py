"""Drops brains into a Behavior Metrics checkout, with experiments for its GUI and its script mode."""

import hashlib
import json
import math
import re
import tempfile
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from lapwise.brains import runtime
from lapwise.brains.brain_file import load_brain
from lapwise.core.episode import CARLA
from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text, sha256_of, write_atomically
from lapwise.hosts.behavior_metrics import carla_brain, facts, host_brain
from lapwise.hosts.behavior_metrics.bags import write_reference_lap
from lapwise.simulator.catalogue import INSTALLED_ASSETS, asset_roots, find_world, is_generated, load_circuit
from lapwise.simulator.towns.drivers import check_drives_in_towns
from lapwise.simulator.vehicles import F1, vehicle_for

MODELS = "models/gazebo/lapwise"
CARLA_MODELS = "models/CARLA/lapwise"
LEDGER = f"{MODELS}/installed.json"  # What was written, so that nothing else is ever replaced.
DEFAULT_CIRCUITS = ("simple_circuit", "many_curves", "montmelo_line")
SLOWEST_LAP_M_S = 5.0
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), trim_blocks=True, keep_trailing_newline=True
)


class Installed(NamedTuple):
    """Paths within the host."""

    brains: list[str]
    gui_experiments: list[str]
    script_experiment: str | None
    carla_experiments: list[str]


class World(NamedTuple):
    launch: str
    perfect_lap: str
    timeout: int


def install(
    brains: Sequence[str | Path],
    into: str | Path,
    name: str | None = None,
    circuits: Sequence[str] = DEFAULT_CIRCUITS,
    repetitions: int = 3,
) -> Installed:
    """Everything is checked before anything is written. A brain installed again under its name replaces itself."""
    host = _host_folder(Path(into))
    if name is not None and len(brains) > 1:
        raise LapwiseError("--name names one brain. Install these one at a time, or leave it out.")
    ledger = _read_ledger(host)
    package, files = _runtime_package()
    racers: list[str] = []
    navigators: list[str] = []
    base: type
    for brain in map(load_brain, brains):
        short = _claim_name(name or brain.name, racers + navigators, ledger["names"])
        if brain.description.controls == CARLA.name:
            check_drives_in_towns(brain)
            navigators.append(short)
            path, model, base = _carla_brain_path(short), f"{CARLA_MODELS}/{short}.onnx", carla_brain.CarlaBrain
        else:
            vehicle_for(brain, only=F1)
            racers.append(short)
            path, model, base = _brain_path(short), f"{MODELS}/{short}.onnx", host_brain.HostBrain
        files[model], files[path] = brain.content, _brain_source(path, model, package, base)
    worlds = [_world(circuit, files) for circuit in circuits if racers]
    for_gui, for_script = _add_experiments(racers, worlds, repetitions, files) if racers else ([], None)
    for_carla = [_add_carla_experiment(short, files) for short in navigators]
    _write(host, files, ledger)
    return Installed([*map(_brain_path, racers), *map(_carla_brain_path, navigators)], for_gui, for_script, for_carla)


def _brain_source(path: str, model: str, package: str, base: type) -> bytes:
    imported = {"package": package, "module": base.__module__.rpartition(".")[2], "base": base.__name__}
    template = TEMPLATES.get_template("brain.py.jinja")
    return template.render(depth=path.count("/"), runtimes=MODELS, model=model, **imported).encode()


def _host_folder(folder: Path) -> Path:
    for candidate in (folder, folder / "behavior_metrics"):
        if (candidate / "driver_gazebo.py").is_file():
            return candidate
    raise LapwiseError(f"{folder} is not Behavior Metrics. Give --into the folder that holds driver_gazebo.py.")


def _read_ledger(host: Path) -> dict[str, dict[str, str]]:
    try:
        stored = json.loads(read_text(host / LEDGER)) if (host / LEDGER).exists() else {"names": {}, "files": {}}
        return {part: dict(stored[part]) for part in ("names", "files")}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise LapwiseError(f"{host / LEDGER} is damaged. Restore or delete it.") from None


def _runtime_package() -> tuple[str, dict[str, bytes]]:
    """Named by its content, so that a newer Lapwise leaves the runtime of earlier brains in place."""
    sources = {"__init__.py": b""}
    for path in (Path(str(module.__file__)) for module in (runtime, host_brain, carla_brain)):
        sources[path.name] = re.sub(rb"(?m)^from lapwise[\w.]*\.", b"from .", path.read_bytes())
    package = f"lapwise_runtime_{hashlib.sha256(b''.join(sources.values())).hexdigest()[:8]}"
    return package, {f"{MODELS}/{package}/{file}": source for file, source in sources.items()}


def _claim_name(name: str, in_this_call: list[str], owners: dict[str, str]) -> str:
    """Letters and digits only, because the host keys results by what follows the file name's last underscore."""
    short = re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name))
    if not short:
        raise LapwiseError(f"The name '{name}' has no letters from A to Z, and no digits. Choose another with --name.")
    if short in in_this_call or (owners.setdefault(short, name) != name and name != short):
        raise LapwiseError(
            f"'{name}' would be installed as '{short}', as '{owners[short]}' is. Give it another --name."
        )
    return short


def _brain_path(name: str) -> str:
    return f"brains/gazebo/f1/brain_f1_lapwise_{name}.py"


def _carla_brain_path(name: str) -> str:
    return f"brains/CARLA/brain_carla_lapwise_{name}.py"


def _add_carla_experiment(name: str, files: dict[str, bytes]) -> str:
    path, template = f"configs/CARLA/lapwise-{name}.yml", TEMPLATES.get_template("carla.yml.jinja")
    values = {"brain_path": _carla_brain_path(name), "model": f"lapwise/{name}.onnx", "title": f"Lapwise {name}"}
    files[path] = template.render(path=path, **values).encode()
    return path


def _world(circuit: str, files: dict[str, bytes]) -> World:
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


def _add_experiments(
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
            brain_path=_brain_path(name),
            world=first.launch,
            perfect_lap=first.perfect_lap,
        )
        for name in names
    ]
    for_script = add(
        f"configs/gazebo/lapwise-script-{'-'.join(names)[:150]}.yml",
        script=True,
        title="Lapwise comparison",
        brain_path=[_brain_path(name) for name in names],
        models=[f"lapwise/{name}.onnx" for name in names],
        world=[world.launch for world in worlds],
        perfect_lap=[world.perfect_lap for world in worlds],
        timeouts=[world.timeout for world in worlds],
        repetitions=repetitions,
    )
    return for_gui, for_script


def _write(host: Path, files: dict[str, bytes], ledger: dict[str, dict[str, str]]) -> None:
    hashes = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    for path, new in hashes.items():
        if (host / path).exists() and sha256_of(host / path) not in (new, ledger["files"].get(path)):
            raise LapwiseError(
                f"{host / path} was written or changed by somebody else, so nothing was installed. "
                "Move it, or choose another --name."
            )
    for path, content in files.items():
        write_atomically(host / path, content)
    ledger["files"].update(hashes)
    write_atomically(host / LEDGER, json.dumps(ledger, indent=1) + "\n")
