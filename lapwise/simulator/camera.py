"""A vehicle's camera. The defaults are those of Behavior Metrics' car."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from pydantic import Field

from lapwise.brains.runtime import View
from lapwise.core.settings import Settings
from lapwise.core.trace import Pose
from lapwise.simulator.rasteriser import blank_canvas, rasterise
from lapwise.simulator.scene import Mesh, Palette

# A cab rocks at its own rate and, by half as much, at a slower one that never falls into step with it.
SLOW_SWAY_RATIO = 0.37

Classes = np.ndarray | None  # An RGBA colour for each of 256 materials, the last of which is the sky.


@dataclass(frozen=True)
class Camera:
    """Its place on the car and its optics. The defaults include the car's own rest pose, 0.0104 rad nose down."""

    forward_m: float = 0.451
    left_m: float = 0.04
    height_m: float = 0.0994
    pitch_rad: float = 0.0104
    frame_size: tuple[int, int] = (640, 480)
    field_of_view_rad: float = 1.57
    reach_m: float = 15.0
    sway_rad: float = 0.0  # The furthest that the cab pitches either way.
    sway_hz: float = 1.5

    def at(self, seconds: float) -> "Camera":
        """As the cab holds it at that time."""
        if not self.sway_rad:
            return self
        phase = math.tau * self.sway_hz * seconds
        sway = self.sway_rad * (2 * math.sin(phase) + math.sin(SLOW_SWAY_RATIO * phase)) / 3
        return replace(self, pitch_rad=self.pitch_rad + sway, sway_rad=0.0)

    @property
    def focal_length(self) -> float:
        return self.frame_size[0] / 2 / math.tan(self.field_of_view_rad / 2)

    def frame(self, mesh: Mesh, palette: Palette, pose: Pose, *moving: Mesh, classes: Classes = None) -> np.ndarray:
        """The full RGB frame. Given `classes`, three channels of segmentation follow."""
        rows = 0, self.frame_size[1]
        return _channels(self._render((mesh, *moving), palette, pose, rows, self.frame_size), classes, self.frame_size)

    def view(
        self, mesh: Mesh, palette: Palette, pose: Pose, view: View, *moving: Mesh, classes: Classes = None
    ) -> np.ndarray:
        """What `view` makes of the full frame, without drawing the pixels that it would drop."""
        if view.blur:
            return view.apply(self.frame(mesh, palette, pose, *moving))
        fineness = 1 if view.interpolation == "linear" else 2
        size = fineness * view.size[0], fineness * view.size[1]
        pixels = self._render((mesh, *moving), palette, pose, view.rows_of(self.frame_size[1]), size)
        return view.recolour(_channels(pixels, classes, view.size))

    def _render(
        self, meshes: tuple[Mesh, ...], palette: Palette, pose: Pose, rows: tuple[int, int], size: tuple[int, int]
    ) -> np.ndarray:
        (width, height), focal = size, self.focal_length
        scale_x, scale_y = width / self.frame_size[0], height / (rows[1] - rows[0])
        centre = width / 2 - 0.5, (self.frame_size[1] / 2 - rows[0]) * scale_y - 0.5
        lens = np.array([focal * scale_x, focal * scale_y, *centre, self.reach_m])
        cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
        x, y = pose.x + self.forward_m * cos - self.left_m * sin, pose.y + self.forward_m * sin + self.left_m * cos
        eye = np.array([x, y, self.height_m, pose.yaw, self.pitch_rad])
        pixels, nearness = blank_canvas(width, height, palette.sky, eye, lens)
        for mesh in meshes:
            rasterise(
                *(mesh.corners, mesh.normals, mesh.materials, mesh.clusters),
                *(palette.ambient, palette.diffuse, palette.visible, palette.sun),
                *(eye, lens, pixels, nearness),
            )
        return pixels.view(np.uint8).reshape(height, width, 4)


class CameraMove(Settings):
    camera_shift_m: float = Field(0, ge=-1, le=1)  # To the left.
    camera_raise_m: float = Field(0, ge=-0.08, le=5)
    camera_pitch_rad: float = Field(0, ge=-0.5, le=0.5)  # Further down.

    def camera(self, camera: Camera) -> Camera:
        return replace(
            camera,
            left_m=camera.left_m + self.camera_shift_m,
            height_m=camera.height_m + self.camera_raise_m,
            pitch_rad=camera.pitch_rad + self.camera_pitch_rad,
        )


def _channels(pixels: np.ndarray, classes: Classes, size: tuple[int, int]) -> np.ndarray:
    layers = [pixels] if classes is None else [pixels, classes.take(pixels[..., 3], axis=0)]
    if pixels.shape[1::-1] != size:
        layers = [cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in layers]
    rgbs = [cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB) for layer in layers]
    return rgbs[0] if classes is None else cv2.merge(rgbs)
