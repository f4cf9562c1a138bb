"""Finds the middle of a closed ribbon of floor triangles, such as a painted line, by walking along it."""

import math

import numpy as np
from numba import njit

from lapwise.core.trace import Pose
from lapwise.simulator.line import Line

STEP_M = 0.2
LONGEST_GAP_M = 3.0  # Start marks interrupt the paint.
LONGEST_LAP_M = 20_000.0
WIDEST_RIBBON_M = 8.0
SMOOTHING_M = 0.15


def trace_ribbon(corners: np.ndarray, start: Pose) -> Line | None:
    """The ribbon's middle from `start` in its direction, or None if these triangles make no loop from there."""
    points = _walk(np.ascontiguousarray(corners[:, :, :2], np.float64), *start)
    return Line.through(points).smoothed(SMOOTHING_M) if len(points) else None


@njit(cache=True)
def _walk(triangles: np.ndarray, x: float, y: float, heading: float) -> np.ndarray:
    points = np.empty((int(LONGEST_LAP_M / STEP_M), 2))
    count, gap, width = 0, 0.0, 0.0
    nearby = triangles
    for step in range(len(points)):
        if step % 25 == 0:
            nearby = _within(triangles, x, y, 30 * STEP_M + WIDEST_RIBBON_M)
        cos, sin = math.cos(heading), math.sin(heading)
        right, left = _cross_section(nearby, x, y, cos, sin)
        width = width or left - right
        # A much narrower or wider cut is a ragged end or a crossing mark, whose middle is not the ribbon's.
        if 0.6 * width < left - right < 1.7 * width:
            x, y = x - sin * (left + right) / 2, y + cos * (left + right) / 2
            points[count, 0], points[count, 1] = x, y
            if count >= 2:
                heading = math.atan2(y - points[count - 2, 1], x - points[count - 2, 0])
            count, gap, width = count + 1, 0.0, 0.9 * width + 0.1 * (left - right)
        else:
            gap += STEP_M
            if gap > LONGEST_GAP_M:
                break
        if count > 50 and math.hypot(x - points[0, 0], y - points[0, 1]) < 1.5 * STEP_M:
            return points[:count]
        x, y = x + STEP_M * math.cos(heading), y + STEP_M * math.sin(heading)
    return points[:0]


@njit(cache=True)
def _within(triangles: np.ndarray, x: float, y: float, reach: float) -> np.ndarray:
    keep = np.empty(len(triangles), np.bool_)
    for index in range(len(triangles)):
        xs = triangles[index, 0, 0], triangles[index, 1, 0], triangles[index, 2, 0]
        ys = triangles[index, 0, 1], triangles[index, 1, 1], triangles[index, 2, 1]
        keep[index] = min(xs) - reach < x < max(xs) + reach and min(ys) - reach < y < max(ys) + reach
    return triangles[keep]


@njit(cache=True)
def _cross_section(triangles: np.ndarray, x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    """The unbroken stretch of ribbon nearest (x, y) on the line square to the heading, in metres to the left."""
    cuts = []
    for index in range(len(triangles)):
        low, high = np.inf, -np.inf
        for corner in range(3):
            ax, ay = triangles[index, corner, 0] - x, triangles[index, corner, 1] - y
            bx, by = triangles[index, corner - 1, 0] - x, triangles[index, corner - 1, 1] - y
            a_ahead, b_ahead = ax * cos + ay * sin, bx * cos + by * sin
            if (a_ahead < 0) != (b_ahead < 0):
                share = a_ahead / (a_ahead - b_ahead)
                left = (ay + share * (by - ay)) * cos - (ax + share * (bx - ax)) * sin
                low, high = min(low, left), max(high, left)
        if low <= high:
            cuts.append((low, high))
    cuts.sort()
    cuts.append((np.inf, np.inf))
    best, least = (0.0, 0.0), 0.6  # Paint further aside than this belongs to something else.
    low, high = cuts[0]
    for next_low, next_high in cuts[1:]:
        if next_low > high + 0.02:
            if max(low, -high) < least and high - low < WIDEST_RIBBON_M:
                best, least = (low, high), max(low, -high)
            low = next_low
        high = max(high, next_high)
    return best
