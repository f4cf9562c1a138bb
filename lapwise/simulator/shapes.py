"""The triangles of strips and boxes, from which circuits, roads and towns are built."""

import math
from collections.abc import Iterable

import numpy as np
from numba import njit

from lapwise.core.polylines import at_distances, distances_along, headings_along, shifted_left
from lapwise.simulator.scene import CLUSTER, Mesh

LONGEST_PIECE_M, SHARPEST_PIECE_RAD = 8.0, 0.1

# A box's four sides and top: the outward normal, then its corners, anticlockwise from outside.
FACES = np.array(
    [
        [(1, 0, 0), (1, -1, 0), (1, 1, 0), (1, 1, 1), (1, -1, 1)],
        [(0, 1, 0), (1, 1, 0), (-1, 1, 0), (-1, 1, 1), (1, 1, 1)],
        [(-1, 0, 0), (-1, 1, 0), (-1, -1, 0), (-1, -1, 1), (-1, 1, 1)],
        [(0, -1, 0), (-1, -1, 0), (1, -1, 0), (1, -1, 1), (-1, -1, 1)],
        [(0, 0, 1), (-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)],
    ],
    np.float64,
)
EVERYWHERE = (0.0, 0.0, 1e9)


def strip(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Triangles between two rails, facing whoever has `left` on their left as the rails lead away."""
    return np.concatenate(
        [np.stack([left[:-1], right[:-1], right[1:]], axis=1), np.stack([left[:-1], right[1:], left[1:]], axis=1)]
    )


class Painter:
    """Lays flat bands along a polyline. Their edges are in metres to its left."""

    def __init__(self, points: np.ndarray, sharpest_piece_rad: float = SHARPEST_PIECE_RAD) -> None:
        self._points, self._along = points, distances_along(points)
        self._headings = np.unwrap(headings_along(points))
        effort = np.maximum(
            np.abs(np.diff(self._headings)) / sharpest_piece_rad, np.diff(self._along) / LONGEST_PIECE_M
        )
        self._stations = np.unique([0, *np.flatnonzero(np.diff(np.cumsum(effort).astype(int))) + 1, len(points) - 1])

    def band(self, left: float, right: float, height: float) -> np.ndarray:
        return strip(*(self._rail(self._along[self._stations], edge, height) for edge in (left, right)))

    def dashes(self, middle: float, width: float, height: float, length: float, period: float) -> np.ndarray:
        starts = np.arange((period - length) / 2, self._along[-1] - length, period)
        ends = np.column_stack([starts, starts + length]).ravel()
        triangles = strip(*(self._rail(ends, middle + side * width / 2, height) for side in (1, -1)))
        return triangles.reshape(2, -1, 3, 3)[:, ::2].reshape(-1, 3, 3) if len(starts) else np.empty((0, 3, 3))

    def _rail(self, along: np.ndarray, left: float, height: float) -> np.ndarray:
        headings = np.interp(along, self._along, self._headings)
        return np.column_stack(
            [shifted_left(at_distances(self._points, along), headings, left), np.full(len(along), height)]
        )


def fixed_mesh(floor: Iterable[tuple[int, np.ndarray]], boxes: np.ndarray) -> Mesh:
    """`floor` has a material for each array of flat triangles. `boxes` are rows as `box_triangles` takes them."""
    materials, bands = zip(*floor, strict=True)
    flat = np.concatenate(bands)
    corners, normals, box_materials = box_triangles(np.reshape(boxes, (-1, 8)))
    return Mesh.clustered(
        np.concatenate([flat, corners]),
        np.concatenate([np.broadcast_to([0.0, 0.0, 1.0], flat.shape), normals]),
        np.concatenate([np.repeat(materials, list(map(len, bands))), box_materials]),
    )


def moving_mesh(boxes: np.ndarray) -> Mesh:
    """A few boxes, drawn once, which are not worth sorting into clusters."""
    corners, normals, materials = box_triangles(boxes)
    return Mesh(corners, normals, materials, np.full((1 + len(corners) // CLUSTER, 3), EVERYWHERE))


@njit(cache=True, nogil=True)
def box_triangles(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Corners, normals and materials for rows of x, y, yaw, half length, half width, bottom, top and material."""
    count = len(boxes) * 2 * len(FACES)
    corners, normals = np.empty((count, 3, 3), np.float32), np.empty((count, 3, 3), np.float32)
    materials, triangle = np.empty(count, np.int32), 0
    for x, y, yaw, half_length, half_width, bottom, top, material in boxes:
        cos, sin = math.cos(yaw), math.sin(yaw)
        for face in range(len(FACES)):
            for half in range(2):
                for corner in range(3):
                    vertex = 1 + corner + half * (corner > 0)
                    ahead, left = FACES[face, vertex, 0] * half_length, FACES[face, vertex, 1] * half_width
                    corners[triangle, corner, 0] = x + ahead * cos - left * sin
                    corners[triangle, corner, 1] = y + ahead * sin + left * cos
                    corners[triangle, corner, 2] = bottom + FACES[face, vertex, 2] * (top - bottom)
                    normals[triangle, corner, 0] = FACES[face, 0, 0] * cos - FACES[face, 0, 1] * sin
                    normals[triangle, corner, 1] = FACES[face, 0, 0] * sin + FACES[face, 0, 1] * cos
                    normals[triangle, corner, 2] = FACES[face, 0, 2]
                materials[triangle], triangle = int(material), triangle + 1
    return corners, normals, materials
