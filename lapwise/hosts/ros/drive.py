"""Drives whatever publishes Behavior Metrics' topics, with the host's own timing."""

import math
import time
from collections import deque
from typing import Any

from lapwise.brains.brain_file import BrainFile
from lapwise.brains.runtime import Pilot
from lapwise.core.bags import message_pixels
from lapwise.core.progress import console
from lapwise.core.trace import STOP, Command
from lapwise.hosts.behavior_metrics.facts import CAMERA_TOPIC, MOTORS_TOPIC
from lapwise.hosts.ros.node import IMAGE_BUFFER_BYTES, join, twist
from lapwise.simulator.car import TakenPhoto
from lapwise.simulator.simulation import Timing
from lapwise.simulator.vehicles import F1, vehicle_for


def drive_ros(
    brain: BrainFile, seconds: float = math.inf, camera: str = CAMERA_TOPIC, motors: str = MOTORS_TOPIC
) -> None:
    """Drive until interrupted or for `seconds`, and leave the car stopped."""
    vehicle_for(brain, only=F1)
    pilot, ros, timing = Pilot(brain.runtime()), join(), Timing()
    latest: deque[tuple[int, Any]] = deque([(0, None)], maxlen=1)
    subscriber = ros.rospy.Subscriber(
        camera,
        ros.Image,
        lambda message: latest.append((latest[0][0] + 1, message)),
        queue_size=1,
        buff_size=IMAGE_BUFFER_BYTES,
        tcp_nodelay=True,
    )
    publisher = ros.rospy.Publisher(motors, ros.Twist, queue_size=1, tcp_nodelay=True)
    console.print(f"{brain.name} is driving from {camera} to {motors}. Ctrl-C stops the car.")
    command, next_cycle = STOP, time.monotonic()
    next_publish, end = next_cycle, next_cycle + seconds
    try:
        while (now := time.monotonic()) < end and not ros.rospy.is_shutdown():
            count, message = latest[0]
            if now >= next_cycle:
                next_cycle = now + timing.pilot_ms / 1000
                if message is not None:  # A camera that stamps nothing is followed by its count of frames.
                    stamp = message.header.stamp.to_sec() or count
                    command = Command(*pilot.command(stamp, TakenPhoto(message_pixels(message)).view))
            if now >= next_publish:
                next_publish = now + timing.publisher_ms / 1000
                publisher.publish(twist(ros, command))
            time.sleep(max(0, min(next_cycle, next_publish) - time.monotonic()))
    finally:
        publisher.publish(twist(ros, STOP))
        time.sleep(0.2)  # rospy sends from another thread, and has no flush.
        subscriber.unregister()
