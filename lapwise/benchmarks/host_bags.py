"""Saves a run as the bag that Behavior Metrics would have left, for its `analyze_bag.py`."""

import math
from pathlib import Path

import numpy as np

from lapwise.benchmarks.lap_result import host_metrics
from lapwise.benchmarks.run import Run
from lapwise.core.results import Result
from lapwise.core.trace import Pose
from lapwise.hosts.behavior_metrics.bags import write_run
from lapwise.hosts.behavior_metrics.host_brain import SUDDENNESS_RANGES
from lapwise.simulator.simulation import CAMERA_MS


def save_host_bag(path: Path, run: Run, result: Result, title: str) -> None:
    row, trace, timing = result.row, result.trace, run.condition
    assert trace is not None
    metadata = {
        "world": f"{run.venue.name}.launch",
        "brain_path": f"{run.brain}.py",
        "robot_type": "f1",
        "experiment_name": title,
        "experiment_description": f"Lapwise, {run.simulator} simulator, condition {run.condition_name}",
        "experiment_timeout": run.venue.goal.seconds,
        "experiment_repetition": run.repetition,
        "lapwise": {key: row[key] for key in ("condition", "outcome")},
    }
    low, high = np.transpose(SUDDENNESS_RANGES)
    steps = np.diff(np.clip((trace.commands - low) / (high - low), 0, 1), axis=0)
    inference_s = 0.0 if math.isnan(row["inference_ms"]) else row["inference_ms"] / 1000
    cycle_s = timing.pilot_ms * timing.real_time_factor / 1000
    metrics = {
        **host_metrics(row),
        "suddenness_distance": float(np.hypot(*steps.T).mean()) if len(steps) else 0.0,
        "mean_inference_time": inference_s,
        "experiment_total_real_time": row["wall_seconds"],
        "gpu_inference": False,
        "frame_rate": 1000 / CAMERA_MS,
        "mean_brain_iterations_real_time": inference_s,
        "brain_iterations_frequency_real_time": 1 / inference_s if inference_s else 0.0,
        "target_brain_iterations_real_time": 1000 / timing.pilot_ms,
        "mean_brain_iterations_simulated_time": cycle_s,
        "brain_iterations_frequency_simulated_time": 1 / cycle_s,
        "target_brain_iterations_simulated_time": 1 / cycle_s,
        "real_time_factor": timing.real_time_factor,
        "real_time_update_rate": 1000 * timing.real_time_factor,
    }
    circuit = run.condition.circuit(run.venue.circuit())
    write_run(
        path, trace, metadata, metrics, run.camera().frame(circuit.mesh, circuit.palette, Pose(*trace.rows[0, 1:4]))
    )
