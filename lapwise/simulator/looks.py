"""The variants in which Behavior Metrics ships its circuits, for any circuit."""

from dataclasses import replace
from typing import Literal

import numpy as np

from lapwise.simulator.circuit import Circuit
from lapwise.simulator.scene import Palette, Part

Look = Literal["standard", "white_line", "no_line", "no_walls", "no_line_no_walls", "white_road", "white_road_no_line"]
WHITE = 215.0  # White paint under Gazebo's default light.


def _repainted(palette: Palette, look: Look, white: float) -> Palette:
    ambient, diffuse, visible = palette.ambient.copy(), palette.diffuse.copy(), palette.visible.copy()
    line, road = palette.parts == Part.LINE, palette.parts == Part.ROAD
    for part, wanted in ((line, look == "white_line"), (road, "white_road" in look)):
        if wanted:
            ambient[part], diffuse[part] = white, 0
    if "no_line" in look:
        ambient[line], diffuse[line] = ambient[road][0], diffuse[road][0]
    if "no_walls" in look:
        visible[palette.parts == Part.WALL] = False
    return replace(palette, ambient=ambient, diffuse=diffuse, visible=visible)


def with_look(circuit: Circuit, look: Look, white: float = WHITE) -> Circuit:
    walls = np.empty((0, 4)) if "no_walls" in look else circuit.walls
    return replace(circuit, palette=_repainted(circuit.palette, look, white), walls=walls)
