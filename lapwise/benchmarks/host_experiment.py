"""Reads a Behavior Metrics experiment, in list or single form, as the settings of one of ours."""

from pathlib import Path
from typing import Any

from lapwise.core.errors import LapwiseError
from lapwise.core.progress import console
from lapwise.hosts.behavior_metrics.facts import HOST_CIRCUITS, TIMEOUT_MARGIN

REAL_TIME_RATE = 1000


def translate_host_experiment(values: dict[str, Any], path: Path) -> dict[str, Any]:
    def setting(key: str, default: Any = None) -> Any:
        found = values["Behaviors"]
        for part in key.split("."):
            found = found.get(part) if isinstance(found, dict) else None
        return default if found is None else found

    def listed(key: str, count: int | None = None) -> list[Any]:
        """One value for each of `count` brains or worlds. A single one serves them all."""
        found = setting(key)
        if count is None and not found:
            raise LapwiseError(f"{path} has no Behaviors.{key}.")
        if isinstance(found, list) and len(found) < (count or 0):
            raise LapwiseError(f"{path}: Behaviors.{key} has {len(found)} entries where {count} are needed.")
        return found[:count] if isinstance(found, list) else [found] * (count or 1)

    if setting("Robot.Type", "f1") != "f1":
        raise LapwiseError(f"{path} is for the robot type '{setting('Robot.Type')}', and only 'f1' can be run.")
    brains, worlds = listed("Robot.BrainPath"), listed("Simulation.World")
    parameters, rate = setting("Robot.Parameters", {}), setting("Simulation.RealTimeUpdateRate") or REAL_TIME_RATE
    if not isinstance(parameters, dict) or not isinstance(rate, int | float):
        raise LapwiseError(f"{path}: Parameters must hold 'key: value' lines, and RealTimeUpdateRate must be a number.")
    parameters = {key: value for key, value in parameters.items() if key != "Model"}
    by_world = zip(
        worlds, listed("Experiment.Timeout", len(worlds)), listed("Stats.PerfectLap", len(worlds)), strict=True
    )
    return {
        "name": setting("Experiment.Name", path.stem),
        "brains": [
            {"brain": str(in_host(brain, path) or brain), "model": model, "parameters": parameters}
            for brain, model in zip(brains, listed("Robot.Parameters.Model", len(brains)), strict=True)
        ],
        "circuits": [_circuit(str(world), timeout, perfect_lap, path) for world, timeout, perfect_lap in by_world],
        "repetitions": setting("Experiment.Repetitions", 1),
        "common": {"pilot_ms": setting("Robot.PilotTimeCycle", 50), "real_time_factor": rate / REAL_TIME_RATE},
    }


def _circuit(world: str, timeout: Any, perfect_lap: Any, experiment: Path) -> dict[str, Any]:
    name = Path(world).stem
    if timeout is None and name in HOST_CIRCUITS:
        timeout = TIMEOUT_MARGIN * HOST_CIRCUITS[name].explicit_seconds
    reference = in_host(perfect_lap, experiment) if perfect_lap else None
    if perfect_lap and not reference:
        console.print(
            f"{perfect_lap} is not here, so the host's metrics for {name} take the circuit's line as the perfect lap."
        )
    return {"circuit": str(in_host(world, experiment) or name), "timeout": timeout, "perfect_lap": reference}


def in_host(relative: Any, experiment: Path) -> Path | None:
    """The host's paths start from its own folder, which lies above its experiments."""
    candidates = (folder / str(relative) for folder in (*experiment.absolute().parents, Path.cwd()))
    return next((candidate for candidate in candidates if candidate.is_file()), None)
