"""Turns a Gazebo world into a circuit."""

from pathlib import Path

import numpy as np

from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Pose
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.collada_mesh import Surface, read_surfaces
from lapwise.simulator.line import Line
from lapwise.simulator.ribbon import trace_ribbon
from lapwise.simulator.scene import GAZEBO_SKY, Mesh, Palette, Part
from lapwise.simulator.world_file import model_folders, read_world, world_path

BUMPER_HEIGHT_M = 0.05  # Whatever crosses this height is a wall.
WIDEST_LINE_M = 0.5


def import_circuit(path: Path, asset_roots: list[Path]) -> Circuit:
    """Read a `.world` or `.launch`. Models are sought beside it, then in `GAZEBO_MODEL_PATH`, then under the roots."""
    source = world_path(path)
    world = read_world(source, model_folders(source, asset_roots))
    if world.start is None:
        raise LapwiseError(
            f"{source} includes no car with a camera, so it has no start pose. Include model://f1_renault."
        )
    surfaces = [surface for placed in world.visuals for surface in read_surfaces(placed)]
    line, traced = _find_line(surfaces, world.start, source)
    palette = Palette(
        ambient=255 * np.array([surface.emission + surface.ambient * world.ambient for surface in surfaces]),
        diffuse=255 * np.array([surface.diffuse * world.sunlight for surface in surfaces]),
        parts=_parts(surfaces, line, traced),
        visible=np.ones(len(surfaces), bool),
        sun=world.sun,
        sky=GAZEBO_SKY,
    )
    mesh = Mesh.clustered(
        np.concatenate([surface.corners for surface in surfaces]),
        np.concatenate([surface.normals for surface in surfaces]),
        np.repeat(np.arange(len(surfaces)), [len(surface.corners) for surface in surfaces]),
    )
    solid = [surface.corners for placed in world.collisions for surface in read_surfaces(placed)]
    return Circuit(path.stem, line, world.start, _slice(np.concatenate([np.empty((0, 3, 3)), *solid])), mesh, palette)


def _find_line(surfaces: list[Surface], start: Pose, source: Path) -> tuple[Line, int]:
    """The red paint's middle; failing that, the middle of the slimmest loop under the car: other paint, or the road."""

    def preference(index: int) -> tuple[bool, float]:
        return not np.allclose(surfaces[index].diffuse, (1, 0, 0), atol=0.02), _upward_area(surfaces[index])

    for index in sorted((index for index, surface in enumerate(surfaces) if not _is_wall(surface)), key=preference):
        line = trace_ribbon(surfaces[index].corners, start)
        if line is not None:
            return line, index
    raise LapwiseError(
        f"{source} has no closed line or road under the car. Start the car on the line, facing along it."
    )


def _parts(surfaces: list[Surface], line: Line, traced: int) -> np.ndarray:
    parts = np.array([Part.WALL if _is_wall(surface) else Part.OTHER for surface in surfaces])
    beside = np.array([line.pose_at(along, 0.5)[:2] for along in np.linspace(0, line.length, 16)])
    cover = [0 if _is_wall(surface) else _points_covered(surface, beside) for surface in surfaces]
    if _upward_area(surfaces[traced]) < WIDEST_LINE_M * line.length:
        parts[traced] = Part.LINE
    parts[np.argmax(cover)] = Part.ROAD
    return parts


def _is_wall(surface: Surface) -> bool:
    return bool(surface.corners[..., 2].max() > BUMPER_HEIGHT_M)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _upward_area(surface: Surface) -> float:
    a, b, c = surface.corners.transpose(1, 0, 2)
    return float(np.maximum(_cross(b - a, c - a), 0).sum() / 2)


def _points_covered(surface: Surface, points: np.ndarray) -> int:
    corners = surface.corners[..., :2]
    edges = np.roll(corners, -1, axis=1) - corners
    return sum(bool((_cross(edges, point - corners) > 0).all(axis=1).any()) for point in points)


def _slice(triangles: np.ndarray) -> np.ndarray:
    """Where the triangles cross bumper height, as segments."""
    start, end = triangles, np.roll(triangles, -1, axis=1)
    crossing = (start[..., 2] < BUMPER_HEIGHT_M) != (end[..., 2] < BUMPER_HEIGHT_M)  # Two edges, or none.
    start, end = start[crossing], end[crossing]
    share = (BUMPER_HEIGHT_M - start[:, 2:]) / (end[:, 2:] - start[:, 2:])
    return np.ascontiguousarray((start + share * (end - start))[:, :2]).reshape(-1, 4)
