"""Builds a circuit round a line: paint, road, verges, walls and a start mark, plain or at random."""

from dataclasses import dataclass

import numpy as np

from lapwise.simulator.circuit import Circuit
from lapwise.simulator.layouts import BUILT_IN, random_line, rounded_polygon
from lapwise.simulator.line import Line
from lapwise.simulator.palettes import PLAIN_PALETTE, Material, random_palette
from lapwise.simulator.scene import Mesh, Palette
from lapwise.simulator.shapes import strip

WALL_HEIGHT_M = 0.5
LONGEST_PIECE_M = 3.0
SHARPEST_PIECE_RAD = 0.06


@dataclass(frozen=True)
class CrossSection:
    line_width_m: float = 0.11
    wall_left_m: float = 1.5
    wall_right_m: float = 1.5
    grass_m: float = 3.0  # Beyond the walls. Past it there is no ground.
    verge_m: float = 0.0  # A painted strip at the foot of each wall.
    # Gazebo shades some walls by height, because their edges take the normals of the faces above and below.
    wall_top_tilt_rad: float = 0.0
    wall_foot_tilt_rad: float = 0.0
    mark_rows: int = 2
    mark_square_m: float = 0.25


def built_in_circuit(name: str) -> Circuit:
    return build(name, rounded_polygon(np.array(BUILT_IN[name], float)), CrossSection(), PLAIN_PALETTE)


def random_circuit(seed: int) -> Circuit:
    rng = np.random.default_rng(seed)
    half_width = rng.uniform(1.1, 2.2)
    section = CrossSection(
        line_width_m=rng.uniform(0.09, 0.135),
        wall_left_m=max(1.1, half_width * rng.uniform(0.9, 1.1)),
        wall_right_m=max(1.1, half_width * rng.uniform(0.9, 1.1)),
        grass_m=rng.choice([1.0, rng.uniform(0.5, 3), 12.0]),
        verge_m=rng.choice([0, 0, 0.05, rng.uniform(0.05, 0.4)]),
        wall_top_tilt_rad=rng.choice([0, np.pi / 2, rng.uniform(0, np.pi / 2)]),
        wall_foot_tilt_rad=rng.choice([0, 0, rng.uniform(-1, 0)]),
        mark_rows=int(rng.integers(1, 4)),
        mark_square_m=rng.uniform(0.15, 0.4),
    )
    return build(f"random:{seed}", random_line(rng), section, random_palette(rng))


def build(name: str, line: Line, section: CrossSection, palette: Palette) -> Circuit:
    bend = np.abs(line.curvatures) / SHARPEST_PIECE_RAD
    pieces = np.cumsum(line.spacing * np.maximum(bend, 1 / LONGEST_PIECE_M)).astype(int)
    stations = np.append(np.flatnonzero(np.diff(pieces, prepend=-1)), 0)
    headings = line.headings[stations]
    leftward = np.column_stack([-np.sin(headings), np.cos(headings), np.zeros(len(stations))])
    centre = np.column_stack([line.points[stations], np.zeros(len(stations))])
    up = np.broadcast_to([0.0, 0.0, 1.0], centre.shape)

    def rail(left: float, height: float = 0.0) -> np.ndarray:
        return centre + left * leftward + height * up

    left, right, half = section.wall_left_m, -section.wall_right_m, section.line_width_m / 2
    floor = [
        (Material.GRASS, left + section.grass_m, right - section.grass_m, -0.004),
        (Material.ROAD, left, right, 0.0),
        (Material.LINE, half, -half, 0.002),
    ]
    if section.verge_m:
        floor += [(Material.VERGE, edge, edge - section.verge_m, 0.001) for edge in (left, right + section.verge_m)]
    strips = [(material, strip(rail(a, z), rail(b, z)), strip(up, up)) for material, a, b, z in floor]
    top, foot = section.wall_top_tilt_rad, section.wall_foot_tilt_rad

    def tilted(normal: np.ndarray, radians: float) -> np.ndarray:
        return np.asarray(np.cos(radians) * normal + np.sin(radians) * up)

    left_wall = strip(rail(left, WALL_HEIGHT_M), rail(left)), strip(tilted(-leftward, top), tilted(-leftward, foot))
    right_wall = strip(rail(right), rail(right, WALL_HEIGHT_M)), strip(tilted(leftward, foot), tilted(leftward, top))
    strips += [(Material.LEFT_WALL, *left_wall), (Material.RIGHT_WALL, *right_wall)]
    mark = _start_mark(line, section)
    strips.append((Material.MARK, mark, np.broadcast_to(up[0], mark.shape)))
    mesh = Mesh.clustered(
        np.concatenate([corners for _, corners, _ in strips]),
        np.concatenate([normals for _, _, normals in strips]),
        np.concatenate([np.full(len(corners), material) for material, corners, _ in strips]),
    )
    walls = np.vstack([np.hstack([base[:-1, :2], base[1:, :2]]) for base in (rail(left), rail(right))])
    return Circuit(name, line, line.pose_at(0), walls, mesh, palette)


def _start_mark(line: Line, section: CrossSection) -> np.ndarray:
    """A chequered band across the road, just ahead of the start; a single row is painted solid."""
    x, y, heading = line.pose_at(1.0)
    forward, leftward = (
        np.array([np.cos(heading), np.sin(heading), 0]),
        np.array([-np.sin(heading), np.cos(heading), 0]),
    )
    size = section.mark_square_m
    squares = []
    for row in range(section.mark_rows):
        for column, left in enumerate(np.arange(-section.wall_right_m, section.wall_left_m - size, size)):
            if section.mark_rows == 1 or (row + column) % 2:
                right_rail = (x, y, 0.0015) + left * leftward + np.outer([row, row + 1], size * forward)
                squares.append(strip(right_rail + size * leftward, right_rail))
    return np.concatenate(squares)
