"""Metrics: pure functions of a trace and the line that it should have followed."""

import math
from typing import Any

import numpy as np

from lapwise.core.results import Result
from lapwise.core.trace import Trace, wrap_angle
from lapwise.hosts.behavior_metrics.scores import host_scores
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


def measure(trace: Trace, line: Line, length: float | None = None, start_m: float | None = None) -> dict[str, float]:
    """The metric columns of `runs.csv`. What a run does not define, such as an unfinished lap's time, is NaN.

    A route is the `length` of its line that begins at `start_m`.
    """
    (along, left), length = line.follow(trace.xy, start_m), length or line.length
    progress, elapsed = along - along[0], trace.t - trace.t[0]
    seconds, distance = float(elapsed[-1]), float(progress.max())
    headings = np.interp(along / line.spacing % len(line.points), *_unwrapped_headings(line))
    orientation_total = float(np.trapezoid(np.degrees(np.abs(wrap_angle(trace.yaw - headings))), elapsed))
    turn_rates = trace.commands[1:, 1]

    def per_second(total: float) -> float:
        return total / seconds if seconds else math.nan

    return {
        "completed_distance": distance,
        "percentage_completed": 100 * distance / length,
        "lap_seconds": _first_crossing(elapsed, progress, length),
        "average_speed": per_second(distance),
        "orientation_mae_deg": per_second(orientation_total),
        "orientation_total_deg_s": orientation_total,
        "position_mae_m": per_second(float(np.trapezoid(np.abs(left), elapsed))),
        "position_max_m": float(np.abs(left).max()),
        "steering_change_rad_s2": per_second(float(np.abs(np.diff(turn_rates)).sum())),
        "driven_seconds": seconds,
    }


def _unwrapped_headings(line: Line) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(len(line.points) + 1), np.unwrap(np.append(line.headings, line.headings[0]))


def _first_crossing(elapsed: np.ndarray, progress: np.ndarray, length: float) -> float:
    after = int(np.argmax(progress >= length))
    return (
        float(np.interp(length, progress[after - 1 : after + 1], elapsed[after - 1 : after + 1])) if after else math.nan
    )
