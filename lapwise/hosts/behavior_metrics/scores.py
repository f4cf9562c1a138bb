"""Behavior Metrics' own metrics, under its names, computed from what they mean."""

import math
from typing import Any

import numpy as np
from numba import njit

from lapwise.core.trace import Trace

PASSING_M = 5.0  # A reference point counts as passed from this far away.
DEVIATION_BASE = 1000.0
SUBDIVISIONS = 4
SEARCH_M = 3.0  # How far along the driven path a nearer point is sought.


def host_scores(trace: Trace, reference: np.ndarray) -> dict[str, Any]:
    """`reference` is the perfect lap's points. As in the host, `lap_seconds` is absent unless a lap was completed."""
    path = np.ascontiguousarray(trace.xy)
    distance = float(np.hypot(*np.diff(path, axis=0).T).sum())
    seconds = math.floor(trace.t[-1]) - math.floor(trace.t[0])
    forward = np.roll(reference, -int(np.argmin(np.hypot(*(reference - path[0]).T))), axis=0)
    laps = forward, np.ascontiguousarray(np.roll(forward[::-1], 1, axis=0))
    (passed, lap_sample), lap = max(((_points_passed(path, lap), lap) for lap in laps), key=lambda found: found[0][0])
    deviations = DEVIATION_BASE ** np.minimum(_deviations(_smoothed(path), lap), 50)
    scores = {
        "completed_distance": distance,
        "average_speed": distance / seconds if seconds else 0.0,
        "percentage_completed": 100 * passed / len(reference),
        "position_deviation_mae": float(deviations.mean()) if len(deviations) else 0.0,
        "position_deviation_total_err": float(deviations.sum()),
        "experiment_total_simulated_time": seconds,
    }
    if passed > len(reference):
        scores["lap_seconds"] = math.floor(trace.t[lap_sample]) - math.floor(trace.t[0])
        home = 101 + np.flatnonzero(np.hypot(*(reference[101:] - reference[0]).T) <= 1)
        scores["circuit_diameter"] = float(
            np.hypot(*np.diff(reference[: home[0] + 1 if len(home) else None], axis=0).T).sum()
        )
    return scores


def _smoothed(path: np.ndarray) -> np.ndarray:
    """A cubic through the samples, since straight steps would cut the bends of a fast lap."""
    path = path[np.append(True, np.hypot(*np.diff(path, axis=0).T) > 1e-4)]
    if len(path) < 2:
        return path
    slopes, t = np.gradient(path, axis=0), np.arange(SUBDIVISIONS)[:, None, None] / SUBDIVISIONS
    curve = (
        path[:-1] + t * t * (3 - 2 * t) * np.diff(path, axis=0) + t * (1 - t) * ((1 - t) * slopes[:-1] - t * slopes[1:])
    )
    return np.vstack([curve.transpose(1, 0, 2).reshape(-1, 2), path[-1:]])


@njit(cache=True)
def _points_passed(path: np.ndarray, lap: np.ndarray) -> tuple[int, int]:
    """How many reference points were passed in order, and the sample that completed the first lap."""
    passed, lap_sample = 1, 0
    for sample in range(1, len(path)):
        for _ in range(len(lap)):
            target = lap[passed % len(lap)]
            if math.hypot(target[0] - path[sample, 0], target[1] - path[sample, 1]) >= PASSING_M:
                break
            passed += 1
            if passed == len(lap):
                lap_sample = sample
    return passed, lap_sample


@njit(cache=True)
def _deviations(path: np.ndarray, lap: np.ndarray) -> np.ndarray:
    """The distance to the driven path from each reference point in turn, until the path ends or is left behind."""
    distances: list[float] = []
    segment = lingering = 0
    while segment < len(path) - 1:
        x, y = lap[len(distances) % len(lap)]
        least, beyond, earlier = np.inf, 0.0, segment
        for other in range(max(0, segment - SUBDIVISIONS), len(path) - 1):
            dx, dy = path[other + 1, 0] - path[other, 0], path[other + 1, 1] - path[other, 1]
            share = ((x - path[other, 0]) * dx + (y - path[other, 1]) * dy) / max(dx * dx + dy * dy, 1e-18)
            share = min(max(share, 0.0), 1.0)
            distance = math.hypot(path[other, 0] + share * dx - x, path[other, 1] + share * dy - y)
            if distance < least:
                least, segment, beyond = distance, other, 0.0
            elif other > earlier:
                beyond += math.hypot(dx, dy)
                if beyond > SEARCH_M:
                    break
        lingering = lingering + 1 if segment <= earlier else 0
        if segment >= len(path) - 1 - SUBDIVISIONS or least > PASSING_M or lingering > len(lap):
            break
        distances.append(least)
    return np.array(distances)
