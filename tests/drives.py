"""Simulated driving, saved as real vehicles save it."""

import math
from dataclasses import replace

import av
import numpy as np
import pymap3d

from lapwise.core.trace import Pose
from lapwise.datasets.road_rollouts import drive, poses_of, speed_limits
from lapwise.simulator.roads import Material, random_road
from lapwise.simulator.shapes import moving_mesh
from lapwise.simulator.vehicles import CAR

ROAD = random_road(3).circuit
# A real roadside has detail for optical flow to follow.
STONES = moving_mesh(
    np.array(
        [
            (*ROAD.line.pose_at(along, left), 0.25, 0.25, 0, height, Material.TREE)
            for along, left, height in np.random.default_rng(0).uniform(
                (0, -14, 0.3), (ROAD.line.length, 16, 1), (1500, 3)
            )
            if not -3 < left < 7
        ]
    )
)


def true_track(seconds):
    return drive(ROAD.line, speed_limits(ROAD.line), round(seconds * 20), False, np.random.default_rng(0))[0]


def write_video(path, track, camera=CAR.camera, yaw_deg=0.0, first=0, codec="libx264", **options):
    camera = replace(camera, sway_rad=0)
    with av.open(str(path), "w", **options) as video:
        quick = {"preset": "ultrafast", "crf": "18", "g": "20", "x265-params": "log-level=none"}
        stream = video.add_stream(codec, 20, quick)
        stream.width, stream.height = camera.frame_size
        for x, y, yaw in poses_of(track)[first:]:
            frame = camera.frame(ROAD.mesh, ROAD.palette, Pose(x, y, yaw + math.radians(yaw_deg)), STONES)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        video.mux(stream.encode())


def write_track(path, track):
    east, north, up = track.positions[::4].T
    rows = np.column_stack([track.times[::4], *pymap3d.enu2geodetic(east, north, up, 48, 9, 0)[:2]])
    np.savetxt(path, rows, "%.8f", ",", header="time,latitude,longitude", comments="")
