"""What the camera can see: triangles, and a palette that colours them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

CLUSTER = 16  # Triangles that are culled together.
CELL_M = 4.0


class Part(IntEnum):
    """What a material stands for, so that a look can be changed on any circuit."""

    OTHER = 0
    LINE = 1
    ROAD = 2
    WALL = 3


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles, anticlockwise from the side that shows, stored in clusters of neighbours."""

    corners: np.ndarray  # (triangle, corner, xyz)
    normals: np.ndarray  # (triangle, corner, xyz)
    materials: np.ndarray  # A row of the palette for each triangle.
    clusters: np.ndarray  # (cluster, [x, y, radius])

    @classmethod
    def clustered(cls, corners: np.ndarray, normals: np.ndarray, materials: np.ndarray) -> Self:
        low, high = _bounds(corners)
        cell = np.floor((low + high) / (2 * CELL_M))
        is_large = np.hypot(*(high - low).T) > 2 * CELL_M  # Kept apart, or they would widen every cluster.
        order = np.lexsort((cell[:, 0], cell[:, 1], cell[:, 0] // 4, cell[:, 1] // 4, is_large))
        starts = np.arange(0, len(order), CLUSTER)
        low, high = np.minimum.reduceat(low[order], starts), np.maximum.reduceat(high[order], starts)
        return cls(
            corners[order].astype(np.float32),
            normals[order].astype(np.float32),
            materials[order].astype(np.int32),
            np.column_stack([(low + high) / 2, np.hypot(*(high - low).T) / 2]).astype(np.float64),
        )


def _bounds(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b, c = (corners[:, corner, :2] for corner in range(3))
    return np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)


@dataclass(frozen=True, eq=False)
class Palette:
    """A surface shows `ambient + diffuse * max(0, normal . sun)`, in levels of 0-255, a row a material."""

    ambient: np.ndarray
    diffuse: np.ndarray
    parts: np.ndarray
    visible: np.ndarray
    sun: np.ndarray  # Unit vector towards the sun.
    sky: np.ndarray  # The colour at the horizon, and the colour high up.

    def __post_init__(self) -> None:
        for name in ("ambient", "diffuse", "sun", "sky"):  # One layout, so that the renderer compiles once.
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float64))


GAZEBO_SKY = np.array([[184.0, 196.0, 218.0], [98.0, 114.0, 174.0]])
