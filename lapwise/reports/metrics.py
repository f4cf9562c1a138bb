"""Metrics: pure functions of a trace and the line that it should have followed, and how the tables show them."""

import math
from typing import NamedTuple

import numpy as np

from lapwise.core.trace import Trace, wrap_angle
from lapwise.simulator.line import Line


class Metric(NamedTuple):
    title: str
    unit: str
    digits: int
    counts_failures: bool = False


METRICS = {
    "lap_seconds": Metric("Lap time", "s", 2),
    "completed_distance": Metric("Completed distance", "m", 1, counts_failures=True),
    "percentage_completed": Metric("Completed", "%", 1, counts_failures=True),
    "average_speed": Metric("Average speed", "m/s", 2),
    "orientation_mae_deg": Metric("Orientation MAE", "deg", 2),
    "orientation_total_deg_s": Metric("Orientation total", "deg s", 0),
    "position_mae_m": Metric("Position error", "m", 3),
    "steering_change_rad_s2": Metric("Steering change", "rad/s2", 2),
    "inference_ms": Metric("Inference", "ms", 2),
}
HEADLINES = list(METRICS)[:7]  # As many as a terminal or the plots have room for.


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
