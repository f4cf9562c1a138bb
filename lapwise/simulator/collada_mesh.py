"""Reads a COLLADA mesh into triangles by material, coloured as Gazebo colours them."""

import io
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import collada
import cv2
import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.files import read_bytes
from lapwise.core.images import decode_image
from lapwise.simulator.world_file import PlacedMesh

LARGEST_MESH_MB, MOST_TRIANGLES = 200, 3_000_000
LEAST_COUNTED = 100  # Each copy of a geometry costs as much time as that many triangles.
DEFAULT_AMBIENT = (0.4, 0.4, 0.4)  # What Gazebo assumes of a material that states none.


@dataclass(frozen=True)
class Surface:
    """Triangles of one material. Colours are fractions of white; a texture counts as its mean colour."""

    corners: np.ndarray
    normals: np.ndarray
    ambient: np.ndarray
    diffuse: np.ndarray
    emission: np.ndarray


def read_surfaces(placed: PlacedMesh) -> list[Surface]:
    path = placed.path
    if path.suffix.lower() != ".dae":
        raise LapwiseError(f"{path} is not a COLLADA mesh. Export the circuit's meshes as .dae.")
    try:
        document = collada.Collada(
            io.BytesIO(read_bytes(path, LARGEST_MESH_MB)),
            ignore=[collada.common.DaeUnsupportedError, collada.DaeBrokenRefError],
            aux_file_loader=lambda name: (path.parent / name).read_bytes() if (path.parent / name).is_file() else b"",
        )
    except (collada.DaeError, RecursionError) as error:
        raise LapwiseError(f"{path} is not a readable COLLADA mesh: {error}") from None
    groups: dict[Any, list[tuple[np.ndarray, np.ndarray]]] = {}
    triangles = 0
    for geometry in document.scene.objects("geometry") if document.scene else []:
        triangles += LEAST_COUNTED + sum(map(len, geometry.original.primitives))
        if triangles > MOST_TRIANGLES:
            raise LapwiseError(f"{path} has over {MOST_TRIANGLES:,} triangles, with its copies. Simplify the mesh.")
        for primitive in geometry.primitives():
            shapes = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if isinstance(shapes, collada.triangleset.BoundTriangleSet) and len(shapes):
                groups.setdefault(shapes.material, []).append((shapes.vertex[shapes.vertex_index], _normals(shapes)))
    linear, shift = placed.transform[:3, :3] * (document.assetInfo.unitmeter or 1), placed.transform[:3, 3]
    surfaces = []
    for material, parts in groups.items():
        corners, normals = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        normals = normals @ np.linalg.inv(linear)
        normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-12)
        unlit_white = Surface(corners @ linear.T + shift, normals, np.ones(3), np.ones(3), np.zeros(3))
        surfaces.append(unlit_white if material is None else _coloured(unlit_white, material.effect))
    return surfaces


def _coloured(surface: Surface, effect: Any) -> Surface:
    ambient = np.array(effect.ambient[:3] if isinstance(effect.ambient, tuple) else DEFAULT_AMBIENT)
    emission = np.array(effect.emission[:3] if isinstance(effect.emission, tuple) else (0, 0, 0))
    if isinstance(effect.diffuse, collada.material.Map):
        # JdeRobot's own meshes name textures that do not exist, and Gazebo draws them all the same.
        texture = _mean_colour(effect.diffuse.sampler.surface.image.data or b"")
        return replace(surface, ambient=ambient * texture, diffuse=texture, emission=emission * texture)
    return replace(surface, ambient=ambient, diffuse=np.array((effect.diffuse or (1, 1, 1))[:3]), emission=emission)


@cache
def _mean_colour(encoded: bytes) -> np.ndarray:
    image = decode_image(encoded)
    return np.full(3, 0.5) if image is None else np.array(cv2.mean(image)[:3]) / 255


def _normals(shapes: Any) -> np.ndarray:
    if shapes.normal is None:
        a, b, c = shapes.vertex[shapes.vertex_index].transpose(1, 0, 2)
        return np.repeat(np.cross(b - a, c - a)[:, None], 3, axis=1)
    if not np.array_equal(shapes.normal_index, shapes.vertex_index):
        return np.asarray(shapes.normal[shapes.normal_index])
    # Gazebo merges such vertices by position and keeps the first one's normal, which is what shades its walls.
    _, first, merged = np.unique(shapes.vertex, axis=0, return_index=True, return_inverse=True)
    return np.asarray(shapes.normal[first[merged][shapes.vertex_index]])
