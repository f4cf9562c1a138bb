"""Country roads at full scale, for brains that predict paths. Each is a loop of two lanes, about 3 km long."""

import math
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from lapwise.core.polylines import unit_vectors
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.line import Line
from lapwise.simulator.scene import GAZEBO_SKY, Palette, Part
from lapwise.simulator.shapes import Painter, fixed_mesh

Weather = Literal["normal", "wet", "snow"]

RADIUS_M = (380, 520)
WAVES = np.arange(3, 17)  # Bends to a lap.
WINDING = (0.0008, 0.002)  # Each wave's curvature, in radians a metre.
LANE_WIDTH_M = (3.4, 3.8)
PAINT_M, SHOULDER_M, TREE_EVERY_M = 0.18, 0.6, 35.0


class Material(IntEnum):
    GROUND = 0
    ROAD = 1
    LINE = 2
    TREE = 3


PARTS = np.array([Part.OTHER, Part.ROAD, Part.LINE, Part.OTHER])
# Each material's usual colour, then the sky's at the horizon.
COLOURS: dict[Weather, list[tuple[int, int, int]]] = {
    "normal": [(95, 125, 65), (85, 85, 90), (225, 225, 220), (45, 75, 40), (184, 196, 218)],
    "wet": [(60, 80, 55), (50, 53, 60), (135, 138, 140), (35, 50, 38), (140, 145, 152)],
    "snow": [(225, 228, 235), (155, 155, 160), (185, 185, 188), (70, 85, 80), (205, 208, 215)],
}


class Road(NamedTuple):
    circuit: Circuit  # Its line is the middle of the vehicle's own lane.
    lane_width_m: float


def random_road(seed: int, keeps_left: bool = False, winding: float | None = None) -> Road:
    rng = np.random.default_rng(seed)
    line, width = _random_line(rng, winding or rng.uniform(*WINDING)), rng.uniform(*LANE_WIDTH_M)
    painter = Painter(np.vstack([line.points[::10], line.points[:1]]), sharpest_piece_rad=0.04)
    middle = -width / 2 if keeps_left else width / 2
    west, south = line.points.min(axis=0) - 500
    floor = [
        (Material.GROUND, Painter(np.array([[west, south], [west + 3000, south]])).band(3000, 0, -0.05)),
        (Material.ROAD, painter.band(middle + width + SHOULDER_M, middle - width - SHOULDER_M, 0)),
        (Material.LINE, painter.dashes(middle, PAINT_M, 0.01, 4, 12)),
        *(
            (Material.LINE, painter.band(edge + PAINT_M / 2, edge - PAINT_M / 2, 0.01))
            for edge in (middle + width, middle - width)
        ),
    ]
    trees = [
        (
            *line.pose_at(along, middle + rng.choice([-1, 1]) * (width + rng.uniform(4, 14))),
            half,
            half,
            0,
            5 * half,
            Material.TREE,
        )
        for along in rng.uniform(0, line.length, int(line.length / TREE_EVERY_M))
        for half in [rng.uniform(0.4, 1.3)]
    ]
    mesh = fixed_mesh(floor, np.array(trees))
    return Road(Circuit(f"road:{seed}", line, line.pose_at(0), np.empty((0, 4)), mesh, road_palette(rng)), width)


def _random_line(rng: np.random.Generator, winding: float) -> Line:
    """A circle with waves in its radius, which cannot cross itself. It is driven either way round."""
    radius, angles = rng.uniform(*RADIUS_M), np.linspace(0, math.tau, 4000, endpoint=False)
    heights = np.minimum(winding * radius / WAVES**2, 0.08) * rng.uniform(0.4, 1.6, len(WAVES))
    waves = np.cos(angles[:, None] * WAVES + rng.uniform(0, math.tau, len(WAVES))) @ heights
    return Line.through(radius * np.exp(waves)[:, None] * unit_vectors(angles * rng.choice([-1, 1])))


def road_palette(rng: np.random.Generator, weather: Weather = "normal") -> Palette:
    usual = np.array(COLOURS[weather])
    *colours, horizon = np.clip(
        usual * rng.normal(1, 0.07) * rng.normal(1, 0.05, (5, 1)) + rng.normal(0, 4, (5, 3)), 0, 255
    )
    sunlit, bearing = np.zeros((len(Material), 3)), rng.uniform(0, math.tau)
    sunlit[Material.TREE] = 0.6 * colours[Material.TREE]
    sky = np.array([horizon, GAZEBO_SKY[1] if weather == "normal" else 0.85 * horizon])
    sun = np.array([math.cos(bearing), math.sin(bearing), 1]) / math.sqrt(2)
    return Palette(np.array(colours), sunlit, PARTS, np.ones(len(Material), bool), sun, sky)
