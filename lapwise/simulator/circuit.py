"""A circuit: a line to follow, walls to avoid and a scene to look at."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lapwise.core.trace import Pose
from lapwise.simulator.line import Line
from lapwise.simulator.scene import Mesh, Palette


@dataclass(frozen=True, eq=False)
class Circuit:
    name: str
    line: Line
    start: Pose
    walls: np.ndarray  # Segments on the floor, as rows of x0, y0, x1, y1.
    mesh: Mesh
    palette: Palette

    def reversed(self) -> "Circuit":
        return replace(self, line=self.line.reversed(), start=self.start._replace(yaw=self.start.yaw + np.pi))

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in (self.line.points, self.walls, self.mesh.corners, self.palette.ambient, self.palette.diffuse):
            digest.update(np.round(array, 3).tobytes())
        return digest.hexdigest()[:16]
