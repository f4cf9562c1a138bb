"""The camera of Behavior Metrics' car."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from lapwise.brains.runtime import View
from lapwise.core.trace import Pose
from lapwise.simulator.rasteriser import rasterise
from lapwise.simulator.scene import Mesh, Palette


@dataclass(frozen=True)
class Camera:
    """Its place on the car and its optics. The defaults include the car's own rest pose, 0.0104 rad nose down."""

    forward_m: float = 0.451
    left_m: float = 0.04
    height_m: float = 0.0994
    pitch_rad: float = 0.0104
    frame_size: tuple[int, int] = (640, 480)
    field_of_view_rad: float = 1.57

    def frame(self, mesh: Mesh, palette: Palette, pose: Pose) -> np.ndarray:
        """The full RGB frame."""
        return self._render(mesh, palette, pose, (0, self.frame_size[1]), self.frame_size)

    def view(self, mesh: Mesh, palette: Palette, pose: Pose, view: View) -> np.ndarray:
        """What `view` makes of the full frame, without drawing the pixels that it would drop."""
        if view.blur:
            return view.apply(self.frame(mesh, palette, pose))
        rows = view.rows_of(self.frame_size[1])
        if view.interpolation == "linear":
            return view.recolour(self._render(mesh, palette, pose, rows, view.size))
        finer = self._render(mesh, palette, pose, rows, (2 * view.size[0], 2 * view.size[1]))
        return view.recolour(cv2.resize(finer, view.size, interpolation=cv2.INTER_AREA))

    def _render(
        self, mesh: Mesh, palette: Palette, pose: Pose, rows: tuple[int, int], size: tuple[int, int]
    ) -> np.ndarray:
        width, height = size
        focal = self.frame_size[0] / 2 / math.tan(self.field_of_view_rad / 2)
        scale_x, scale_y = width / self.frame_size[0], height / (rows[1] - rows[0])
        lens = [focal * scale_x, focal * scale_y, width / 2 - 0.5, (self.frame_size[1] / 2 - rows[0]) * scale_y - 0.5]
        cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
        x, y = pose.x + self.forward_m * cos - self.left_m * sin, pose.y + self.forward_m * sin + self.left_m * cos
        pixels = np.empty((height, width), np.uint32)
        rasterise(
            *(mesh.corners, mesh.normals, mesh.materials, mesh.clusters),
            *(palette.ambient, palette.diffuse, palette.visible, palette.sun, palette.sky),
            np.array([x, y, self.height_m, pose.yaw, self.pitch_rad]),
            np.array(lens),
            pixels,
        )
        return cv2.cvtColor(pixels.view(np.uint8).reshape(height, width, 4), cv2.COLOR_RGBA2RGB)
