"""A z-buffered triangle rasteriser.

A pixel's ray is linear in its column and row, and so is the ray's product with the plane through the eye and an edge.
Three such products give coverage, perspective-correct weights and inverse depth, and no triangle needs clipping.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from lapwise.simulator.scene import CLUSTER

NEAR_M = 0.02
SKY = 255  # In place of a material.
HAZE_SINE = 0.55  # Sine of the elevation by which the sky has its upper colour.


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def blank_canvas(
    width: int, height: int, sky: np.ndarray, eye: np.ndarray, lens: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pixels of sky, each packing red, green, blue and its material, and the inverse depth of each."""
    pixels = np.empty((height, width), np.uint32)
    _paint_sky(pixels, sky, lens[1], lens[3], eye[4])
    return pixels, np.full((height, width), 1 / lens[4], np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def rasterise(
    corners: np.ndarray,
    normals: np.ndarray,
    materials: np.ndarray,
    clusters: np.ndarray,
    ambient: np.ndarray,
    diffuse: np.ndarray,
    visible: np.ndarray,
    sun: np.ndarray,
    eye: np.ndarray,
    lens: np.ndarray,
    pixels: np.ndarray,
    nearness: np.ndarray,
) -> None:
    """Draw on a canvas. `eye` is x, y, z, yaw, pitch; `lens` is focal lengths and centre in pixels, then its reach."""
    height, width = pixels.shape
    focal_x, focal_y, centre_x, centre_y, far = lens[0], lens[1], lens[2], lens[3], lens[4]
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = math.cos(eye[3]), math.sin(eye[3]), math.cos(eye[4]), math.sin(eye[4])
    spread = 1.05 * max(centre_x + 1, width - centre_x) / focal_x
    slant = math.hypot(1, spread)
    seen = np.empty((3, 3))  # Each corner as (column * depth, row * depth, depth).
    planes = np.empty((3, 3))
    for cluster in range(len(clusters)):
        dx, dy, radius = clusters[cluster, 0] - eye[0], clusters[cluster, 1] - eye[1], clusters[cluster, 2] + 0.5
        ahead, aside = dx * cos_yaw + dy * sin_yaw, dy * cos_yaw - dx * sin_yaw
        if ahead - radius > far or abs(aside) - spread * ahead > radius * slant:
            continue
        for triangle in range(cluster * CLUSTER, min((cluster + 1) * CLUSTER, len(corners))):
            material = materials[triangle]
            if not visible[material]:
                continue
            for corner in range(3):
                dx, dy = corners[triangle, corner, 0] - eye[0], corners[triangle, corner, 1] - eye[1]
                ahead, rise = dx * cos_yaw + dy * sin_yaw, corners[triangle, corner, 2] - eye[2]
                depth = ahead * cos_pitch - rise * sin_pitch
                seen[corner, 0] = centre_x * depth - focal_x * (dy * cos_yaw - dx * sin_yaw)
                seen[corner, 1] = centre_y * depth - focal_y * (ahead * sin_pitch + rise * cos_pitch)
                seen[corner, 2] = depth
            top, bottom = _rows_covered(seen, width, height, far)
            if top <= bottom and _edge_planes(seen, planes):
                _fill(pixels, nearness, planes, top, bottom, normals, triangle, ambient, diffuse, material, sun)


@njit(inline="always")
def _pack(red: Any, green: Any, blue: Any, material: Any) -> np.uint32:
    return np.uint32(
        np.int32(min(red, np.float32(255)))
        | np.int32(min(green, np.float32(255))) << 8
        | np.int32(min(blue, np.float32(255))) << 16
        | np.int32(material & 255) << 24
    )


@njit(inline="always")
def _paint_sky(pixels: np.ndarray, sky: np.ndarray, focal_y: float, centre_y: float, pitch: float) -> None:
    for row in range(len(pixels)):
        sine = math.sin(math.atan((centre_y - row) / focal_y) - pitch)
        high = min(max(sine / HAZE_SINE, 0.0), 1.0)
        high *= 1.5 - 0.5 * high
        pixels[row] = _pack(
            sky[0, 0] + high * (sky[1, 0] - sky[0, 0]),
            sky[0, 1] + high * (sky[1, 1] - sky[0, 1]),
            sky[0, 2] + high * (sky[1, 2] - sky[0, 2]),
            SKY,
        )


@njit(inline="always")
def _rows_covered(seen: np.ndarray, width: int, height: int, far: float) -> tuple[int, int]:
    """The first and last row that a triangle may touch; the first is the greater if it is out of sight."""
    nearest, farthest = min(seen[0, 2], seen[1, 2], seen[2, 2]), max(seen[0, 2], seen[1, 2], seen[2, 2])
    off_left = max(seen[0, 0], seen[1, 0], seen[2, 0]) < 0
    off_right = (
        min(seen[0, 0] - width * seen[0, 2], seen[1, 0] - width * seen[1, 2], seen[2, 0] - width * seen[2, 2]) > 0
    )
    if farthest < NEAR_M or nearest > far or off_left or off_right:
        return 1, 0
    if nearest < NEAR_M:
        return 0, height - 1
    first, second, third = seen[0, 1] / seen[0, 2], seen[1, 1] / seen[1, 2], seen[2, 1] / seen[2, 2]
    return max(0, math.ceil(min(first, second, third))), min(height - 1, math.floor(max(first, second, third)))


@njit(inline="always")
def _edge_planes(seen: np.ndarray, planes: np.ndarray) -> bool:
    """Set `planes[corner] . (column, row, 1)` to that corner's weight over depth. False for a back face."""
    for corner in range(3):
        a, b = (corner + 1) % 3, (corner + 2) % 3
        planes[corner, 0] = seen[a, 1] * seen[b, 2] - seen[a, 2] * seen[b, 1]
        planes[corner, 1] = seen[a, 2] * seen[b, 0] - seen[a, 0] * seen[b, 2]
        planes[corner, 2] = seen[a, 0] * seen[b, 1] - seen[a, 1] * seen[b, 0]
    volume = seen[0, 0] * planes[0, 0] + seen[0, 1] * planes[0, 1] + seen[0, 2] * planes[0, 2]
    if volume > -1e-9:
        return False
    for corner in range(3):
        for term in range(3):
            planes[corner, term] /= volume
    return True


@njit(inline="always")
def _fill(
    pixels: np.ndarray,
    nearness: np.ndarray,
    planes: np.ndarray,
    top: int,
    bottom: int,
    normals: np.ndarray,
    triangle: int,
    ambient: np.ndarray,
    diffuse: np.ndarray,
    material: int,
    sun: np.ndarray,
) -> None:
    dimmest, brightest = 1.0, -1.0
    for corner in range(3):
        light = 0.0
        for axis in range(3):
            light += normals[triangle, corner, axis] * sun[axis]
        dimmest, brightest = min(dimmest, light), max(brightest, light)
    red, green, blue = (
        np.float32(ambient[material, 0]),
        np.float32(ambient[material, 1]),
        np.float32(ambient[material, 2]),
    )
    lit_red, lit_green = np.float32(diffuse[material, 0]), np.float32(diffuse[material, 1])
    lit_blue = np.float32(diffuse[material, 2])
    sun_x, sun_y, sun_z = np.float32(sun[0]), np.float32(sun[1]), np.float32(sun[2])
    even = max(brightest, 0.0)
    is_even = even - max(dimmest, 0.0) < 0.004  # Under one level of 255.
    colour = _pack(red + even * lit_red, green + even * lit_green, blue + even * lit_blue, material)
    for row in range(top, bottom + 1):
        left, right = 0.0, pixels.shape[1] - 1.0
        for corner in range(3):
            slope, weight = planes[corner, 0], planes[corner, 1] * row + planes[corner, 2]
            if slope > 0:
                left = max(left, -weight / slope)
            elif slope < 0:
                right = min(right, -weight / slope)
            elif weight < 0:
                right = -1.0
        if left > right:
            continue
        first, last = math.ceil(left), math.floor(right)
        span, span_nearness = pixels[row, first : last + 1], nearness[row, first : last + 1]
        near_0, near_step = _along_row(planes, row, first, 1.0, 1.0, 1.0)
        if is_even:
            for step in range(len(span)):
                near = near_0 + near_step * np.float32(np.int32(step))
                if near > span_nearness[step]:
                    span_nearness[step], span[step] = near, colour
            continue
        at = normals[triangle]
        x_0, x_step = _along_row(planes, row, first, at[0, 0], at[1, 0], at[2, 0])
        y_0, y_step = _along_row(planes, row, first, at[0, 1], at[1, 1], at[2, 1])
        z_0, z_step = _along_row(planes, row, first, at[0, 2], at[1, 2], at[2, 2])
        for step in range(len(span)):
            across = np.float32(np.int32(step))
            near, x, y, z = (
                near_0 + near_step * across,
                x_0 + x_step * across,
                y_0 + y_step * across,
                z_0 + z_step * across,
            )
            length = np.sqrt(x * x + y * y + z * z + np.float32(1e-12))
            lit = max((x * sun_x + y * sun_y + z * sun_z) / length, np.float32(0))
            if near > span_nearness[step]:
                span_nearness[step], span[step] = (
                    near,
                    _pack(red + lit * lit_red, green + lit * lit_green, blue + lit * lit_blue, material),
                )


@njit(inline="always")
def _along_row(
    planes: np.ndarray, row: int, column: int, a: float, b: float, c: float
) -> tuple[np.float32, np.float32]:
    """A quantity with these values at the corners, over depth: its value at a pixel, and its step to the next."""
    step = a * planes[0, 0] + b * planes[1, 0] + c * planes[2, 0]
    per_row = a * planes[0, 1] + b * planes[1, 1] + c * planes[2, 1]
    constant = a * planes[0, 2] + b * planes[1, 2] + c * planes[2, 2]
    return np.float32(step * column + per_row * row + constant), np.float32(step)
