"""What a town looks like to the host's two cameras: in colour, and by class in CARLA's palette."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numba import njit

from lapwise.brains.runtime import SHOWN_CLASSES, View
from lapwise.core.polylines import shifted_left
from lapwise.core.trace import Pose
from lapwise.simulator.camera import Camera
from lapwise.simulator.scene import GAZEBO_SKY, Mesh, Palette
from lapwise.simulator.shapes import Painter, fixed_mesh, moving_mesh
from lapwise.simulator.towns.lights import STOP_LINE_M, Lights, lit_lanes
from lapwise.simulator.towns.network import HALF_LENGTH_M, HALF_WIDTH_M
from lapwise.simulator.towns.town import Town

CAMERA = Camera(1.5, 0, 2.4, math.radians(15), (288, 200), math.pi / 2, reach_m=70)
SHOULDER_M, PAVEMENT_M = 0.3, 4.0
LAMP_M, LOWEST_LAMP_M = 0.5, 1.9  # Larger than life, to show in a frame of 288 columns.
PAINTS = 8
CLASSES = {
    **SHOWN_CLASSES,
    "sidewalk": (244, 35, 232),
    "building": (70, 70, 70),
    "pole": (153, 153, 153),
    "terrain": (152, 251, 152),
    "sky": (70, 130, 180),
}


class Material(IntEnum):
    ROAD = 0
    RED = 1  # The three lamps are numbered as the lights' states are.
    GREEN = 2
    YELLOW = 3
    MIDDLE_LINE = 4
    STOP_LINE = 5
    HOUSING = 6
    POLE = 7
    PAVEMENT = 8
    GROUND = 9
    BUILDING = 10
    GLASS = 11
    PAINT = 12  # The first of several.


# Each material's class, its usual colour, and the share of that which depends on the sun.
SURFACES = [
    ("road", (85, 85, 90), 0),
    ("traffic_light", (255, 30, 25), 0),
    ("traffic_light", (30, 255, 110), 0),
    ("traffic_light", (255, 205, 20), 0),
    ("road_line", (220, 190, 70), 0),
    ("road_line", (225, 225, 225), 0),
    ("traffic_light", (35, 35, 30), 0),
    ("pole", (120, 120, 120), 0.4),
    ("sidewalk", (165, 160, 150), 0),
    ("terrain", (90, 125, 65), 0),
    ("building", (215, 185, 160), 0.5),
    ("car", (45, 55, 70), 0.4),
    *[("car", (150, 150, 150), 0.45)] * PAINTS,
]
IS_SHOWN = np.array([name in SHOWN_CLASSES for name, _, _ in SURFACES])
_NAMES = [name for name, _, _ in SURFACES] + ["sky"] * (256 - len(SURFACES))
CLASS_COLOURS = np.array([(*CLASSES[name], 0) for name in _NAMES], np.uint8)
MASKED_CLASS_COLOURS = np.array([(*SHOWN_CLASSES.get(name, (0, 0, 0)), 0) for name in _NAMES], np.uint8)


@dataclass(frozen=True, eq=False)
class Scenery:
    """A town in one set of colours."""

    mesh: Mesh
    lamps: np.ndarray  # Rows of x, y and yaw, in the lights' order.
    colours: Palette

    @classmethod
    def of(cls, town: Town, rng: np.random.Generator) -> Self:
        colours = np.array([colour for _, colour, _ in SURFACES]) * rng.uniform(0.75, 1.2, (len(SURFACES), 1))
        colours[Material.ROAD] *= rng.uniform(0.6, 1.6)
        colours[Material.PAINT :] = rng.uniform(0, 255, (PAINTS, 1)) + rng.normal(0, 50, (PAINTS, 3))
        colours = np.clip(colours + rng.normal(0, 4, colours.shape), 0, 255)
        sunlit = colours * np.array([[share] for _, _, share in SURFACES])
        bearing = rng.uniform(0, math.tau)
        sun = np.array([math.cos(bearing), math.sin(bearing), 1]) / math.sqrt(2)
        everything = np.ones(len(SURFACES), bool)
        return cls(
            *_built(town), Palette(colours - sunlit, sunlit, np.zeros(len(SURFACES)), everything, sun, GAZEBO_SKY)
        )

    @cached_property
    def masked_colours(self) -> Palette:
        """With the hidden classes black. Those that lie under everything need no drawing at all."""
        own, shown = self.colours, IS_SHOWN[:, None]
        visible = np.array([name not in ("sidewalk", "terrain") for name, _, _ in SURFACES])
        return replace(own, ambient=own.ambient * shown, diffuse=own.diffuse * shown, visible=visible, sky=0 * own.sky)


@dataclass(frozen=True, eq=False)
class TownPhoto:
    scenery: Scenery
    lights: Lights
    seconds: float
    poses: np.ndarray  # Of all vehicles, the camera's own first.

    def frame(self) -> np.ndarray:
        """RGB, then segmentation."""
        return CAMERA.frame(self.scenery.mesh, self.scenery.colours, self.pose, self._moving(), classes=CLASS_COLOURS)

    def view(self, view: View) -> np.ndarray:
        mesh, pose, moving = self.scenery.mesh, self.pose, self._moving()
        if not view.segmentation:
            return CAMERA.view(mesh, self.scenery.colours, pose, view, moving)
        return CAMERA.view(mesh, self.scenery.masked_colours, pose, view, moving, classes=MASKED_CLASS_COLOURS)

    @property
    def pose(self) -> Pose:
        return Pose(*self.poses[0].tolist())

    def _moving(self) -> Mesh:
        states = self.lights.states(self.seconds)
        return moving_mesh(_moving_boxes(self.poses.astype(np.float64), self.scenery.lamps, states, CAMERA.reach_m))


def empty_street(town: Town, pose: Pose | None = None) -> TownPhoto:
    rng = np.random.default_rng(0)
    poses = np.array([pose or town.lanes[0].pose_at(0)])
    return TownPhoto(Scenery.of(town, rng), Lights.at_random_phases(town, rng), 0, poses)


@lru_cache(maxsize=4)
def _built(town: Town) -> tuple[Mesh, np.ndarray]:
    floor, boxes, lamps = [], [], []
    for lane in town.lanes:
        painter, half = Painter(lane.points), lane.width / 2
        floor.append((Material.ROAD, painter.band(half + 0.05, -half - SHOULDER_M, 0)))
        floor.append((Material.PAVEMENT, painter.band(half, -half - PAVEMENT_M, -0.02)))
        if lane.junction is None:
            floor.append((Material.MIDDLE_LINE, painter.dashes(half - 0.02, 0.14, 0.01, 3, 7)))
    for lane in (town.lanes[number] for number in lit_lanes(town)):
        line = np.array([lane.pose_at(lane.length - STOP_LINE_M - back)[:2] for back in (0.5, 0)])
        floor.append((Material.STOP_LINE, Painter(line).band(lane.width / 2 - 0.2, -lane.width / 2, 0.01)))
        yaw = lane.headings[-1]
        ((x, y),) = shifted_left(lane.points[-1:], yaw, -lane.width / 2 - 0.7)
        lamps.append((x, y, yaw))
        boxes.append((x, y, yaw, 0.07, 0.07, 0.0, LOWEST_LAMP_M, Material.POLE))
        boxes.append((x, y, yaw, 0.12, LAMP_M / 2 + 0.06, LOWEST_LAMP_M, LOWEST_LAMP_M + 3 * LAMP_M, Material.HOUSING))
    points = np.concatenate([lane.points for lane in town.lanes])
    (west, south), (east, north) = points.min(axis=0) - 200, points.max(axis=0) + 200
    ground = Painter(np.array([[west, south], [east, south]]))
    floor.append((Material.GROUND, ground.band(north - south, 0, -0.05)))
    return fixed_mesh(floor, np.array(boxes + _buildings(town, points))), np.reshape(lamps, (-1, 3))


def _buildings(town: Town, road_points: np.ndarray) -> list[tuple[float, ...]]:
    """Beside the lanes, wherever they keep off every pavement. They hide the traffic round corners."""
    from scipy.spatial import KDTree  # Laps on circuits should not wait for it.

    rng, roads, boxes = np.random.default_rng(0), KDTree(road_points), []
    for lane in town.lanes:
        for along in np.arange(6, lane.length, 16) if lane.junction is None else ():
            x, y, yaw = lane.pose_at(along)
            half, kerb = rng.uniform(3.5, 6), lane.width / 2 + SHOULDER_M + PAVEMENT_M
            (middle,) = shifted_left(np.array([[x, y]]), np.array(yaw), -kerb - 1.5 * half)
            if roads.query(middle)[0] > kerb + math.sqrt(2) * half:
                boxes.append((*middle, yaw, half, half, 0, rng.uniform(4, 14), Material.BUILDING))
    return boxes


@njit(cache=True, nogil=True)
def _moving_boxes(poses: Any, lamps: Any, states: Any, reach_m: float) -> np.ndarray:
    """The lit lamps, and a body and a cabin for each other vehicle, as far as they lie ahead of the camera."""
    boxes, count = np.empty((len(lamps) + 2 * len(poses), 8)), 0
    own_x, own_y, cos, sin = poses[0, 0], poses[0, 1], math.cos(poses[0, 2]), math.sin(poses[0, 2])
    for number in range(len(lamps)):
        x, y, yaw = lamps[number]
        ahead, aside = (x - own_x) * cos + (y - own_y) * sin, (y - own_y) * cos - (x - own_x) * sin
        if abs(aside) - 2 < ahead < reach_m + 2:
            bottom = LOWEST_LAMP_M + LAMP_M * (0, 2, 0, 1)[states[number]]
            x, y = x - 0.13 * math.cos(yaw), y - 0.13 * math.sin(yaw)
            boxes[count] = x, y, yaw, 0.01, LAMP_M / 2, bottom, bottom + LAMP_M, float(states[number])
            count += 1
    for number in range(1, len(poses)):
        x, y, yaw = poses[number]
        ahead, aside = (x - own_x) * cos + (y - own_y) * sin, (y - own_y) * cos - (x - own_x) * sin
        if abs(aside) - 6 < ahead < reach_m + 5:
            paint, glass = float(Material.PAINT.value + number % PAINTS), float(Material.GLASS.value)
            boxes[count] = x, y, yaw, HALF_LENGTH_M, HALF_WIDTH_M, 0.15, 0.95, paint
            boxes[count + 1] = x - 0.3 * math.cos(yaw), y - 0.3 * math.sin(yaw), yaw, 1.3, 0.8, 0.95, 1.45, glass
            count += 2
    return boxes[:count]
