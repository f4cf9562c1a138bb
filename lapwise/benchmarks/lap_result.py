"""A lap's result: its row, with our metrics and the host's, and its course for the maps."""

import math
from typing import Any

import numpy as np

from lapwise.core.results import Result
from lapwise.core.trace import Trace
from lapwise.hosts.behavior_metrics.scores import host_scores
from lapwise.reports.metrics import measure
from lapwise.simulator.line import Line

MAP_STRETCHES = 160
HOST_COLUMNS = (
    "completed_distance",
    "average_speed",
    "percentage_completed",
    "position_deviation_mae",
    "position_deviation_total_err",
    "lap_seconds",
    "circuit_diameter",
    "experiment_total_simulated_time",
)


def result_of(
    trace: Trace,
    line: Line,
    reverse: bool,
    perfect_lap: np.ndarray | None,
    labels: dict[str, Any],
    notes: dict[str, Any],
    whole: Trace | None = None,
) -> Result:
    """A row is `labels`, our metrics, the host's, then `notes`. The host's cover `whole`, which outlasts a crash."""
    host = host_scores(whole or trace, line.points if perfect_lap is None else perfect_lap)
    ours = measure(trace, line.reversed() if reverse else line)
    row = {**labels, **ours, **{f"host_{name}": host.get(name, math.nan) for name in HOST_COLUMNS}, **notes}
    return Result(row, _course(trace, line), trace)


def host_metrics(row: dict[str, Any]) -> dict[str, float]:
    """The host's metrics of a row, under its own names. It leaves out those that a run does not define."""
    return {name: row[f"host_{name}"] for name in HOST_COLUMNS if not math.isnan(row.get(f"host_{name}", math.nan))}


def _course(trace: Trace, line: Line) -> dict[str, Any]:
    """The mean speed and error on each of the line's stretches, or -1 where the car never was."""
    along, left = line.follow(trace.xy)
    steps = np.abs(np.diff(along))
    driven = np.append(0, np.cumsum(steps))
    samples = np.arange(0, driven[-1], line.length / MAP_STRETCHES / 4)
    stretch = (np.interp(samples, driven, along) / line.length % 1 * MAP_STRETCHES).astype(int) % MAP_STRETCHES
    visits = np.bincount(stretch, minlength=MAP_STRETCHES)

    def by_stretch(values: np.ndarray, digits: int) -> list[float]:
        totals = np.bincount(stretch, np.interp(samples, driven, values), MAP_STRETCHES)
        return list(np.where(visits, totals / np.maximum(visits, 1), -1).round(digits).tolist())

    return {
        "outline": line.points[np.arange(MAP_STRETCHES) * len(line.points) // MAP_STRETCHES].round(1).tolist(),
        "speed": by_stretch(np.append(0, steps / np.maximum(np.diff(trace.t), 1e-6)), 1),
        "error": by_stretch(np.abs(left), 3),
        "end": trace.xy[-1].round(2).tolist(),
    }
