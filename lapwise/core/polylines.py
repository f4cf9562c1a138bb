"""Distances, points and headings along a polyline."""

import numpy as np


def distances_along(points: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(np.hypot.reduce(np.diff(points, axis=0), axis=1))])


def interpolated(at: np.ndarray, known_at: np.ndarray, rows: np.ndarray, outside: float | None = None) -> np.ndarray:
    """`np.interp` for each column of `rows`."""
    return np.stack([np.interp(at, known_at, column, outside, outside) for column in rows.T], axis=-1)


def at_distances(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    return interpolated(distances, distances_along(points), points)


def headings_along(points: np.ndarray) -> np.ndarray:
    steps = np.gradient(points, axis=0)
    return np.asarray(np.arctan2(steps[:, 1], steps[:, 0]))


def unit_vectors(headings: np.ndarray | float) -> np.ndarray:
    return np.stack([np.cos(headings), np.sin(headings)], axis=-1)


def shifted_left(points: np.ndarray, headings: np.ndarray, metres: np.ndarray | float) -> np.ndarray:
    return np.asarray(points + unit_vectors(headings + np.pi / 2) * np.reshape(metres, (-1, 1)))
