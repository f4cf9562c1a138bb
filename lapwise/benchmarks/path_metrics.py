"""How far predicted paths lie from the true ones. All are shaped (path, point, axis), in metres."""

import numpy as np

from lapwise.core.paths import PLAN_SECONDS


def path_errors(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Means over the paths that are known to their end: Frechet distance, and average and final displacement."""
    whole = np.isfinite(true).all(axis=(1, 2))
    if not whole.any():
        return dict.fromkeys(("frechet", "ade", "fde"), np.nan)
    true, predicted = true[whole], predicted[whole]
    misses = np.linalg.norm(predicted - true, axis=-1)
    return {
        "frechet": float(frechet_distances(true, predicted).mean()),
        "ade": float(misses.mean()),
        "fde": float(misses[:, -1].mean()),
    }


def frechet_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The discrete Frechet distance of each pair: the shortest leash with which both can be walked to their ends."""
    leash = np.full((second.shape[1] + 1, len(first)), np.inf)
    leash[0] = 0
    for point in np.swapaxes(first, 0, 1):
        apart, before = np.linalg.norm(second - point[:, None], axis=-1).T, np.minimum(leash[:-1], leash[1:])
        leash[0] = np.inf
        for other in range(second.shape[1]):
            leash[other + 1] = np.maximum(apart[other], np.minimum(before[other], leash[other]))
    return np.asarray(leash[-1])


def at_constant_velocity(speeds: np.ndarray) -> np.ndarray:
    return np.asarray(speeds[:, None, None] * PLAN_SECONDS[:, None] * [1, 0])
