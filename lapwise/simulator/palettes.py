"""Colours for built circuits: one plain set, and random ones that cover Gazebo's range of lighting."""

from enum import IntEnum

import numpy as np

from lapwise.simulator.scene import GAZEBO_SKY, Palette, Part


class Material(IntEnum):
    LINE = 0
    ROAD = 1
    VERGE = 2
    MARK = 3
    GRASS = 4
    LEFT_WALL = 5
    RIGHT_WALL = 6


PARTS = np.array([Part.LINE, Part.ROAD, Part.OTHER, Part.OTHER, Part.OTHER, Part.WALL, Part.WALL])


def _palette(ambient: list[np.ndarray], wall_light: np.ndarray, sun: np.ndarray, sky: np.ndarray) -> Palette:
    diffuse = np.zeros((len(Material), 3))
    diffuse[Material.LEFT_WALL :] = wall_light
    visible = np.ones(len(Material), bool)
    return Palette(np.clip(ambient, 0, 255), diffuse, PARTS, visible, sun / np.linalg.norm(sun), np.clip(sky, 0, 255))


PLAIN_PALETTE = _palette(
    list(np.array([[210, 35, 35], [56, 53, 54], [200] * 3, [215] * 3, [70, 110, 40], [120] * 3, [120] * 3])),
    np.full(3, 200.0),
    np.array([0.5, -0.5, 1.0]),
    GAZEBO_SKY,
)


def random_palette(rng: np.random.Generator) -> Palette:
    def grey(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high) + rng.normal(0, 3, 3)

    red = rng.uniform(150, 270)
    line = np.array([red, 0, 0]) + np.array([0, 1, 1]) * grey(-10, 0.45 * red)
    grass = rng.uniform((40, 70, 10), (110, 150, 70))
    wall = grey(-20, 60) if rng.random() < 0.6 else grey(60, 290)
    other_wall = wall if rng.random() < 0.7 else grey(0, 255)
    verge = grey(100, 255) if rng.random() < 0.7 else grass
    bearing = rng.uniform(0, 2 * np.pi)
    return _palette(
        [line, grey(30, 90), verge, grey(170, 255), grass, wall, other_wall],
        np.full(3, rng.uniform(80, 260)),
        np.array([np.cos(bearing), np.sin(bearing), rng.uniform(0.5, 1.8)]),
        GAZEBO_SKY + rng.normal(0, 10, (2, 1)) + rng.normal(0, 5, (2, 3)),
    )
