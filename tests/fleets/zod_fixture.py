"""Writes a small dataset in the layout of the Zenseact Open Dataset."""

import json
from datetime import UTC, datetime

import h5py
import numpy as np

from lapwise.core.images import encode_image

KEYFRAME_S = 1_600_000_000.37
COUNTS = ("lane_instances", "vehicles", "vulnerable_vehicles", "pedestrians", "traffic_lights", "traffic_signs")
MOTIONS = (
    "velForward",
    "velLateral",
    "velDown",
    *(kind + axis for kind in ("acceleration", "angularRate") for axis in "XYZ"),
)


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def write_zod(root, count=12, first=0, speed_of=lambda number: 20.0):
    """Each car drives a circle whose curvature is its number in thousandths. The last two are for validation."""
    records = [_frame(root, number, speed_of(number)) for number in range(first, first + count)]
    (root / "trainval-frames-mini.json").write_text(json.dumps({"train": records[:-2], "val": records[-2:]}))


def _frame(root, number, speed):
    name = f"{number:06d}"
    folder, image = f"single_frames/{name}", f"single_frames/{name}/camera_front_blur/{name}_india_{number}.jpg"
    (root / image).parent.mkdir(parents=True)
    (root / image).write_bytes(encode_image(np.full((271, 481, 3), 10 * number % 250, np.uint8), ".jpg"))
    seconds = np.arange(-1.004, 10, 0.01)
    yaw = 2 + speed * seconds * number / 1000
    poses = np.tile(np.eye(4), (len(seconds), 1, 1))
    poses[:, :2, :2] = np.moveaxis([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]], 2, 0)
    poses[:, :2, 3] = np.cumsum(poses[:, :2, 0] * speed * 0.01, axis=0)
    with h5py.File(root / folder / "oxts.hdf5", "w") as file:
        file["poses"], file["timestamp"] = poses, KEYFRAME_S + seconds - 315_964_800 + 18
        for column, value in {
            "leapSeconds": -18,
            "posLat": 57.7,
            "posLon": 12.0,
            **dict.fromkeys(MOTIONS, 0.0),
        }.items():
            file[column] = np.full(len(seconds), value)
    metadata = {
        "frame_id": name,
        "time": iso(KEYFRAME_S),
        "country_code": ("SE", "GB")[number % 2],
        "scraped_weather": "cloudy",
        "collection_car": "india",
        "road_type": "highway" if speed > 15 else "city",
        "road_condition": "normal",
        "time_of_day": "day",
        "longitude": 12.0 - 12 * (number % 2),
        "latitude": 57.7 - number / 100,
        "solar_angle_elevation": 20.0,
        **{f"num_{kind}": 0 for kind in COUNTS},
    }
    (root / folder / "metadata.json").write_text(json.dumps(metadata))
    return {
        "id": name,
        **{f"{moment}_time": iso(KEYFRAME_S + late) for moment, late in (("start", -1), ("keyframe", 0), ("end", 1))},
        **{f"{part}_path": f"{folder}/{part}.json" for part in ("calibration", "ego_motion", "metadata")},
        "oxts_path": f"{folder}/oxts.hdf5",
        "vehicle_data_path": None,
        "annotations": {},
        "camera_frames": {"front_blur": [{"filepath": image, "time": iso(KEYFRAME_S), "height": 271, "width": 481}]},
        "lidar_frames": {},
    }
