"""Drops brains into a Behavior Metrics checkout, with experiments for its GUI and its script mode."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lapwise.brains import runtime
from lapwise.brains.brain_file import load_brain
from lapwise.core.episode import CARLA
from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_text, sha256_of, write_atomically
from lapwise.hosts.behavior_metrics import carla_brain, host_brain
from lapwise.hosts.behavior_metrics.experiments import (
    TEMPLATES,
    add_carla_experiment,
    add_experiments,
    brain_path,
    carla_brain_path,
    host_world,
)
from lapwise.simulator.towns.drivers import check_drives_in_towns
from lapwise.simulator.vehicles import F1, vehicle_for

MODELS = "models/gazebo/lapwise"
CARLA_MODELS = "models/CARLA/lapwise"
LEDGER = f"{MODELS}/installed.json"  # What was written, so that nothing else is ever replaced.
DEFAULT_CIRCUITS = ("simple_circuit", "many_curves", "montmelo_line")


class Installed(NamedTuple):
    """Paths within the host."""

    brains: list[str]
    gui_experiments: list[str]
    script_experiment: str | None
    carla_experiments: list[str]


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
            path, model, base = carla_brain_path(short), f"{CARLA_MODELS}/{short}.onnx", carla_brain.CarlaBrain
        else:
            vehicle_for(brain, only=F1)
            racers.append(short)
            path, model, base = brain_path(short), f"{MODELS}/{short}.onnx", host_brain.HostBrain
        files[model], files[path] = brain.content, _brain_source(path, model, package, base)
    worlds = [host_world(circuit, files) for circuit in circuits if racers]
    for_gui, for_script = add_experiments(racers, worlds, repetitions, files) if racers else ([], None)
    for_carla = [add_carla_experiment(short, files) for short in navigators]
    _write(host, files, ledger)
    return Installed([*map(brain_path, racers), *map(carla_brain_path, navigators)], for_gui, for_script, for_carla)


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
