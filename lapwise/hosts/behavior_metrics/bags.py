"""The bags that Behavior Metrics leaves after a run, and its reference laps: read and written."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.core.bags import open_bag, yaw_of
from lapwise.core.errors import LapwiseError
from lapwise.core.files import atomic_path
from lapwise.core.trace import Trace
from lapwise.hosts.behavior_metrics.facts import CLOCK_TOPIC, ODOMETRY_TOPIC
from lapwise.simulator.line import Line

TIPPED_RAD = 0.2
FIRST_SECOND = 1  # A bag cannot hold time zero.


@dataclass(frozen=True)
class HostRun:
    trace: Trace
    metadata: dict[str, Any]  # Empty for a run that crashed.
    tipped_at: int | None  # The first sample in which the car is not upright.


def read_run(path: Path) -> HostRun:
    rows, clock, metadata = [], [], {}
    with open_bag(path) as bag:
        wanted = [link for link in bag.connections if link.topic in (ODOMETRY_TOPIC, "/metadata")]
        for link, received, raw in bag.messages(wanted) if wanted else ():
            message = bag.deserialize(raw, link.msgtype)
            if link.topic == "/metadata":
                metadata = _parsed_metadata(path, message.data)
                continue
            pose, twist, stamp = message.pose.pose, message.twist.twist, message.header.stamp
            tilt = 2 * math.asin(min(1, math.hypot(pose.orientation.x, pose.orientation.y)))
            place = pose.position.x, pose.position.y, yaw_of(pose.orientation)
            rows.append(
                (stamp.sec + stamp.nanosec / 1e9, *place, twist.linear.x, twist.angular.z, tilt, received / 1e9)
            )
        if not rows:
            raise LapwiseError(f"{path} has no {ODOMETRY_TOPIC} messages, so it holds no driven path.")
        table = np.array(rows)
        if not np.ptp(table[:, 0]):  # Unstamped: take the simulator's clock at each arrival, or the arrival itself.
            links = [link for link in bag.connections if link.topic == CLOCK_TOPIC]
            for link, received, raw in bag.messages(links) if links else ():
                tick = bag.deserialize(raw, link.msgtype).clock
                clock.append((received / 1e9, tick.sec + tick.nanosec / 1e9))
            table[:, 0] = np.interp(table[:, -1], *np.transpose(clock)) if clock else table[:, -1]
    table = table[np.isfinite(table[:, :4]).all(axis=1)]
    tipped = np.flatnonzero(table[:, 6] > TIPPED_RAD)
    return HostRun(Trace(table[:, :6]), metadata, int(tipped[0]) if len(tipped) else None)


def _parsed_metadata(path: Path, text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise LapwiseError(f"{path} has a /metadata message that is not a JSON object.") from None


def write_run(
    path: Path, trace: Trace, metadata: dict[str, Any], metrics: dict[str, Any], first_image: np.ndarray
) -> None:
    with _writer(path) as (make, write):
        for row in trace.rows.tolist():
            write(CLOCK_TOPIC, row[0], make("rosgraph_msgs/Clock", clock=_time(make, row[0])))
            write(ODOMETRY_TOPIC, row[0], _odometry(make, *row))
        end, (height, width, _) = float(trace.t[-1]), first_image.shape
        write("/metadata", end, make("std_msgs/String", data=json.dumps(metadata)))
        write("/experiment_metrics", end, make("std_msgs/String", data=json.dumps(metrics)))
        layout = {"height": height, "width": width, "encoding": "8UC3", "is_bigendian": 0, "step": 3 * width}
        write(
            "/first_image",
            end,
            make("sensor_msgs/Image", header=_header(make, 0), data=first_image.reshape(-1), **layout),
        )


def write_reference_lap(line: Line, path: Path) -> None:
    with _writer(path) as (make, write):
        for index, ((x, y), heading) in enumerate(zip(line.points.tolist(), line.headings.tolist(), strict=True)):
            write(ODOMETRY_TOPIC, index / 100, _odometry(make, index / 100, x, y, heading, 0, 0))


@contextmanager
def _writer(path: Path) -> Iterator[tuple[Callable[..., Any], Callable[[str, float, Any], None]]]:
    """A function that makes a message of a named type, and one that writes it to a topic at a time."""
    from rosbags import rosbag1, typesys  # Slow to import, and most commands write no bag.

    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC)
    links: dict[str, Any] = {}

    def make(kind: str, *values: Any, **fields: Any) -> Any:
        return store.types[kind.replace("/", "/msg/")](*values, **fields)

    with atomic_path(path) as scratch, rosbag1.Writer(scratch) as bag:

        def write(topic: str, seconds: float, message: Any) -> None:
            if topic not in links:
                links[topic] = bag.add_connection(topic, message.__msgtype__, typestore=store)
            bag.write(
                links[topic], round((FIRST_SECOND + seconds) * 1e9), store.serialize_ros1(message, message.__msgtype__)
            )

        yield make, write


def _time(make: Callable[..., Any], seconds: float) -> Any:
    return make("builtin_interfaces/Time", *divmod(round((FIRST_SECOND + seconds) * 1e9), 10**9))


def _header(make: Callable[..., Any], seconds: float) -> Any:
    return make("std_msgs/Header", 0, _time(make, seconds), "odom")


def _odometry(make: Callable[..., Any], seconds: float, x: float, y: float, yaw: float, v: float, w: float) -> Any:
    facing = make("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
    pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0), facing)
    twist = make("geometry_msgs/Twist", make("geometry_msgs/Vector3", v, 0, 0), make("geometry_msgs/Vector3", 0, 0, w))
    return make(
        "nav_msgs/Odometry",
        _header(make, seconds),
        "xf1",
        make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )
