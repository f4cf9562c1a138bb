import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Pose
from lapwise.datasets.gps import CAMERA_AXES, Mounting
from lapwise.datasets.loading import load_dataset
from lapwise.datasets.readers import gps_video
from lapwise.datasets.road_rollouts import poses_of
from lapwise.simulator.vehicles import CAR
from tests.drives import ROAD, STONES, true_track, write_track, write_video

TRACK = true_track(24)
ASKEW = replace(CAR.camera, pitch_rad=math.radians(3), frame_size=(640, 360), field_of_view_rad=math.radians(80))


def check_episode(episode, first=0, row=100):
    """Its labels are the true paths, and its frames those of a level camera at the same moments."""
    true = TRACK.paths_by_time()[first:, :, :2]
    # Fixes miss the quick wobbles of the heading.
    assert np.nanmean(np.abs(episode.table["path"][:200] - true[:200])) < 0.5
    level = replace(CAR.camera, sway_rad=0)
    drawn = [
        level.frame(ROAD.mesh, ROAD.palette, Pose(*poses_of(TRACK)[first + row + late]), STONES)
        for late in (-20, 0, 20)
    ]
    early, on_time, late = (np.abs(one.astype(int) - episode.frames.frame(row))[150:330].mean() for one in drawn)
    assert on_time < min(early, late, 6)


@pytest.fixture(scope="module")
def askew(tmp_path_factory):
    folder = tmp_path_factory.mktemp("askew")
    write_video(folder / "drive.mp4", TRACK, ASKEW, yaw_deg=-2, first=60)
    write_track(folder / "drive.csv", TRACK)
    (folder / "drive.yaml").write_text("starts_at_s: 3\nfield_of_view_deg: 80\n")
    return folder


def test_a_crooked_camera_is_found_and_levelled_from_its_video_alone(askew):
    assert np.degrees(gps_video.read(askew / "drive.mp4").images.mounting) == pytest.approx([3, -2], abs=0.5)
    (episode,) = load_dataset([askew]).episodes
    check_episode(episode, first=60)


def test_a_video_and_a_track_that_may_not_line_up_are_refused(askew, tmp_path):
    shutil.copy(askew / "drive.mp4", tmp_path)
    with pytest.raises(LapwiseError, match="no track beside it"):
        load_dataset([tmp_path / "drive.mp4"])
    shutil.copy(askew / "drive.csv", tmp_path / "logger.csv")
    with pytest.raises(LapwiseError, match="starts_at_s"):
        load_dataset([tmp_path])


def test_a_playlist_in_a_videos_clothes_opens_nothing(askew, tmp_path):
    shutil.copy(askew / "drive.mp4", tmp_path / "other.bin")
    shutil.copy(askew / "drive.csv", tmp_path)
    (tmp_path / "drive.mp4").write_text("ffconcat version 1.0\nfile other.bin\n")
    with pytest.raises(LapwiseError, match="not a readable video"):
        load_dataset([tmp_path])


def test_a_video_beside_another_kind_of_dataset_is_left_alone(askew, recording, tmp_path):
    shutil.copytree(recording, tmp_path / "data")
    shutil.copy(askew / "drive.mp4", tmp_path / "data")
    assert load_dataset([tmp_path]).controls.name == "twist"


def test_a_comma2k19_segment_is_levelled_by_its_poses(tmp_path):
    camera = replace(CAR.camera, pitch_rad=0.06, frame_size=(582, 436))
    write_video(tmp_path / "video.hevc", TRACK, camera, yaw_deg=1, codec="libx265", format="hevc")
    to_ecef = Rotation.from_euler("xyz", [0.5, -1, 2])
    rotations = to_ecef.as_matrix() @ TRACK.rotations @ Mounting(0.06, math.radians(1)).rotation @ CAMERA_AXES
    (tmp_path / "global_pose").mkdir()
    for name, values in {
        "frame_times": TRACK.times + 500,
        "frame_positions": to_ecef.apply(TRACK.positions) + 4e6,
        "frame_orientations": np.roll(Rotation.from_matrix(rotations).as_quat(), 1, axis=1),
    }.items():
        with (tmp_path / "global_pose" / name).open("wb") as file:
            np.save(file, values)
    (episode,) = load_dataset([tmp_path]).episodes
    check_episode(episode)
