import json

import numpy as np
import pytest
from rosbags import rosbag2
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from lapwise.core.errors import LapwiseError
from lapwise.core.images import encode_image
from lapwise.datasets.loading import load_dataset
from tests.helpers import cli, column, shades, write_shade


def udacity_log(folder, *lines, prefix="D:\\My laps, 2017\\IMG\\", separator=", "):
    rows = []
    for number, (milliseconds, numbers) in enumerate(lines):
        names = [
            f"{side}_2017_01_02_03_04_{milliseconds // 1000:02d}_{milliseconds % 1000:03d}.jpg"
            for side in ("center", "left", "right")
        ]
        for offset, name in enumerate(names):
            write_shade(folder / "IMG" / name, 50 * number + 10 * offset, (64, 32))
        rows.append(separator.join([*(prefix + name for name in names), numbers]))
    (folder / "driving_log.csv").write_text("\n".join(rows))
    return load_dataset([folder])


@pytest.mark.parametrize(
    ("separator", "numbers", "labels"),
    [
        (", ", "-0.39, 1, 0, 7.8E-05", [-0.39, 1, 0, 7.8e-5]),
        (", ", "-0,08581576, 0,1286689, 0, 12,1822", [-0.08581576, 0.1286689, 0, 12.1822]),
        (",", "0,1,0,30,19", [0, 1, 0, 30.19]),
        (",", "-0,25,0,5,0,1,7,8E-05", [-0.25, 0.5, 0.1, 7.8e-5]),
        (";", "0,5;1;0;30,2", [0.5, 1, 0, 30.2]),
    ],
)
def test_udacity_numbers_in_any_locale(tmp_path, separator, numbers, labels):
    assert udacity_log(tmp_path, (0, numbers), separator=separator).labels.tolist() == [labels]


def test_a_udacity_row_with_two_readings_is_refused(tmp_path):
    with pytest.raises(LapwiseError, match=r"line 2: .* can be read as"):
        udacity_log(tmp_path, (0, "0,1,0,30"), (70, "0,1,0,1,5"), separator=",")


def test_udacity_sessions_split_and_convert_with_their_side_cameras(tmp_path):
    original = udacity_log(
        tmp_path / "log", *((time, f"0.{n}, 1, 0, 9") for n, time in enumerate((0, 70, 140, 9000, 9070)))
    )
    cli("data", "convert", tmp_path / "log", "--out", tmp_path / "ours")
    for dataset in (original, load_dataset([tmp_path / "ours"])):
        assert (dataset.controls.name, [len(episode) for episode in dataset.episodes]) == ("udacity", [3, 2])
        assert (shades(dataset), column(dataset, "steering")) == ([0, 50, 100, 150, 200], [0, 0.1, 0.2, 0.3, 0.4])
        last = dataset.episodes[1]
        assert [last.frames.frame(last.table[side][0])[0, 0, 0] for side in ("left_frame", "right_frame")] == [160, 170]


def test_controls_that_mean_different_things_are_not_mixed(tmp_path, recording):
    udacity_log(tmp_path, (0, "0, 1, 0, 9"))
    with pytest.raises(LapwiseError, match="positive to the left, but .* positive to the right"):  # noqa: RUF043
        load_dataset([recording, tmp_path])


def test_a_tub_obeys_its_manifest(tmp_path):
    def line(index):
        write_shade(tmp_path / "images" / f"{index}_cam.png", index)
        fields = {"_index": index, "_session_id": index >= 6, "_timestamp_ms": 50 * index, "cam": f"{index}_cam.png"}
        return json.dumps({**fields, "user/angle": index / 10, "user/throttle": -0.2}) + "\n"

    (tmp_path / "catalog_2.catalog").write_text("".join(map(line, range(4))))
    (tmp_path / "catalog_10.catalog").write_text("".join(map(line, range(4, 8))) + '{"_index": 8, "us')
    catalogue = {"paths": ["catalog_2.catalog", "catalog_10.catalog"], "deleted_indexes": [2]}
    (tmp_path / "manifest.json").write_text("\n".join(map(json.dumps, (["cam"], ["image_array"], {}, {}, catalogue))))
    dataset = load_dataset([tmp_path])
    assert shades(dataset) == [0, 1, 3, 4, 5, 6, 7] and column(dataset, "steering") == [n / 10 for n in shades(dataset)]
    assert [len(episode) for episode in dataset.episodes] == [2, 3, 2] and len(dataset.skipped) == 2


def test_a_bag_matches_commands_to_frames_by_time(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    image, twist, vector = (
        store.types[name] for name in ("sensor_msgs/msg/Image", "geometry_msgs/msg/Twist", "geometry_msgs/msg/Vector3")
    )
    header = store.types["std_msgs/msg/Header"](0, store.types["builtin_interfaces/msg/Time"](0, 0), "")
    with Writer(tmp_path / "laps.bag") as bag:
        camera, motors = (
            bag.add_connection(topic, kind.__msgtype__, typestore=store)
            for topic, kind in (("/eye", image), ("/cmd_vel", twist))
        )
        for number, ms in enumerate((1000, 1050, 1100, 2000, 5000, 5050)):
            frame = image(header, 48, 64, "bgr8", 0, 192, np.tile(np.uint8([0, 0, number]), 48 * 64))
            bag.write(camera, ms * 10**6, store.serialize_ros1(frame, image.__msgtype__))
        for ms in (1010, 1090, 4990, 5070):
            bag.write(
                motors, ms * 10**6, store.serialize_ros1(twist(vector(ms, 0, 0), vector(0, 0, 0.5)), twist.__msgtype__)
            )
    dataset = load_dataset([tmp_path / "laps.bag"])
    assert shades(dataset) == [0, 1, 2, 4, 5] and [len(episode) for episode in dataset.episodes] == [3, 2]
    assert np.delete(column(dataset, "v"), 1).tolist() == [1010, 1090, 4990, 5070]
    assert [entry.reason for entry in dataset.skipped] == ["no command within 0.25 s"]


@pytest.mark.parametrize(
    ("sample", "rows", "frames", "episodes", "steering"),
    [
        ("udacity/adrianklei", 30, 30, 1, (-0.564277, 0)),
        ("udacity/alexeyyy", 30, 30, 1, (-0.749177, 0.716841)),
        ("udacity/briantoliveira", 30, 30, 3, (-1, 0)),  # Its last row comes after a further pause of a minute.
        ("udacity/marzahl-course-data", 60, 0, 0, (0, 0.578461)),
        ("udacity/issue170-decimal-comma", 2, 0, 0, None),
        ("donkey-tub-v2/cl3m3nt", 15, 15, 3, None),
        ("donkey-tub-v2/donkeycar-tests", 40, 40, 1, None),
    ],
)
def test_real_samples(reference, sample, rows, frames, episodes, steering):
    dataset = load_dataset([reference / "samples" / sample])
    assert (len(dataset.labels), dataset.frame_count, len(dataset.episodes)) == (rows, frames, episodes)
    low, high = dataset.labels[:, 0].min(), dataset.labels[:, 0].max()
    assert (low, high) == pytest.approx(steering, abs=1e-6) if steering else -1 <= low <= high <= 1


def test_a_ros_2_bag_with_a_compressed_camera(tmp_path):
    store = get_typestore(Stores.LATEST)

    def make(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    header = make("std_msgs/Header", make("builtin_interfaces/Time", 0, 0), "")
    encoded = np.frombuffer(encode_image(np.full((48, 64, 3), 70, np.uint8)), np.uint8)
    twist = make("geometry_msgs/Twist", make("geometry_msgs/Vector3", 3, 0, 0), make("geometry_msgs/Vector3", 0, 0, -1))
    messages = {"/eye/compressed": make("sensor_msgs/CompressedImage", header, "png", encoded), "/cmd_vel": twist}
    with rosbag2.Writer(tmp_path / "laps", version=9) as bag:
        for topic, message in messages.items():
            link = bag.add_connection(topic, message.__msgtype__, typestore=store)
            bag.write(link, 10**9, store.serialize_cdr(message, message.__msgtype__))
    dataset = load_dataset([tmp_path / "laps"])
    assert (shades(dataset), dataset.labels.tolist()) == ([70], [[3, -1]])
