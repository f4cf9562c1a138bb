"""ROS bags with a camera and `cmd_vel`. Each frame takes the command nearest to it in time."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.core.bags import message_pixels, open_bag
from lapwise.core.episode import TWIST, Skipped
from lapwise.core.errors import LapwiseError
from lapwise.datasets.recording import Record, Recording, file_stamp
from lapwise.hosts.behavior_metrics.facts import CAMERA_TOPIC

NAMES = ("*.bag", "metadata.yaml")
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
COMMAND_TYPES = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
FURTHEST_COMMAND_S = 0.25


class BagImages:
    def __init__(self, path: Path, topic: str, times_ns: list[int]) -> None:
        self._path, self._topic, self._times_ns = path, topic, times_ns

    def __len__(self) -> int:
        return len(self._times_ns)

    def name(self, index: int) -> str:
        return f"{self._path}#{index}"

    def read(self, index: int) -> np.ndarray | None:
        return next(self.readers(self._times_ns[index]))()

    def readers(self, start_ns: int | None = None) -> Iterator[Callable[[], np.ndarray | None]]:
        with open_bag(self._path) as bag:
            for connection, _, raw in bag.messages(bag.topics[self._topic].connections, start_ns):
                yield partial(message_pixels, bag.deserialize(raw, connection.msgtype))

    def fault(self, index: int) -> str:
        return "broken image, or an encoding other than rgb8, bgr8, rgba8, bgra8 and mono8"

    def stamp(self) -> str:
        return " ".join(file_stamp(str(path)) for path in (self._path, *sorted(self._path.glob("*"))))


def read(path: Path) -> Recording:
    path = path if path.suffix.lower() == ".bag" else path.parent
    with open_bag(path) as bag:
        camera = _topic(path, bag, IMAGE_TYPES, "camera", CAMERA_TOPIC)
        motors = _topic(path, bag, COMMAND_TYPES, "cmd_vel", "cmd_vel")
        times_ns = [time for _, time, _ in bag.messages(bag.topics[camera].connections)]
        commands = []
        for connection, time, raw in bag.messages(bag.topics[motors].connections):
            message = bag.deserialize(raw, connection.msgtype)
            twist = getattr(message, "twist", message)
            commands.append((time / 1e9, twist.linear.x, twist.angular.z))
    times, table = np.array(times_ns) / 1e9, np.array(commands)
    nearest = table[np.searchsorted((table[1:, 0] + table[:-1, 0]) / 2, times)].tolist()
    recording = Recording(path, "rosbag", TWIST, BagImages(path, camera, times_ns))
    for index, (time, (sent, v, w)) in enumerate(zip(times.tolist(), nearest, strict=True)):
        if abs(sent - time) <= FURTHEST_COMMAND_S:
            recording.records.append(Record(f"frame {index}", [v, w], index, time))
        else:
            recording.skipped.append(Skipped(recording.images.name(index), f"no command within {FURTHEST_COMMAND_S} s"))
    return recording


def _topic(path: Path, bag: Any, types: tuple[str, str], what: str, usual_ending: str) -> str:
    found = [name for name, topic in bag.topics.items() if topic.msgtype in types and topic.msgcount]
    found = [name for name in found if name.removesuffix("/compressed") not in set(found) - {name}]
    found = [name for name in found if name.endswith(usual_ending)] or found
    if len(found) != 1:
        problem = (
            f"several {what} topics ({', '.join(found)}). Keep one with 'rosbag filter'"
            if found
            else f"no {what} topic"
        )
        raise LapwiseError(f"{path} has {problem}.")
    return str(found[0])
