"""The car of a live simulator, driven by that simulator's clock so that the ordinary runner can lap it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lapwise.core.bags import message_pixels, yaw_of
from lapwise.core.errors import LapwiseError
from lapwise.core.trace import STOP, Command, Pose
from lapwise.hosts.behavior_metrics.facts import CAMERA_TOPIC, CLOCK_TOPIC, MOTORS_TOPIC, ODOMETRY_TOPIC
from lapwise.hosts.ros.node import IMAGE_BUFFER_BYTES, join, twist
from lapwise.simulator.car import BuiltInCar, TakenPhoto
from lapwise.simulator.circuit import Circuit

PATIENCE_S = 15  # Of wall time, for a simulator that has gone quiet.
STALE_S = 0.25  # Of simulated time, after which the camera counts as lost.
ELSEWHERE_M = 2.0


@contextmanager
def live_car(circuit: Circuit) -> Iterator["LiveCar"]:
    car = LiveCar(circuit)
    try:
        yield car
    finally:
        car.close()


class LiveCar:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._ros, self._news = circuit, join(), threading.Condition()
        self._ghost = BuiltInCar(circuit)  # Carries each odometry sample on to the moment wanted, and feels the walls.
        self._samples: deque[tuple[float, Pose, Command]] = deque(maxlen=2000)
        self._image: Any = None
        self._clock = self._now = self._image_time = 0.0
        self._command = STOP
        rospy, ros = self._ros.rospy, self._ros
        self._motors = rospy.Publisher(MOTORS_TOPIC, ros.Twist, queue_size=1, tcp_nodelay=True)
        self._subscribers = [
            rospy.Subscriber(
                topic, kind, self._noting(note), queue_size=1, buff_size=IMAGE_BUFFER_BYTES, tcp_nodelay=True
            )
            for topic, kind, note in (
                (CLOCK_TOPIC, ros.Clock, self._note_clock),
                (ODOMETRY_TOPIC, ros.Odometry, self._note_odometry),
                (CAMERA_TOPIC, ros.Image, self._note_image),
            )
        ]

    def place(self, pose: Pose) -> Pose:
        """A live simulator only offers its own start."""
        self._call("/gazebo/unpause_physics")
        self._await(lambda: bool(self._samples and self._image and self._motors.get_num_connections()))
        self._motors.publish(twist(self._ros, STOP))
        self._await_frames(2)
        self._call("/gazebo/reset_world")
        self._await_frames(4)
        self._now, start = self._clock, self._samples[-1][1]
        if math.dist(start[:2], self._circuit.start[:2]) > ELSEWHERE_M:
            raise LapwiseError(
                f"The live simulator starts its car at {start.x:.1f},{start.y:.1f}, which is not the start of "
                f"{self._circuit.name}. Give --circuit the circuit that it is running."
            )
        return start

    def drive(self, command: Command, milliseconds: int) -> tuple[Pose, bool]:
        if self._command == STOP and self._clock > self._now + STALE_S:
            self._now = self._clock  # The car stood while its brain was loading, which is no part of the lap.
        if command != self._command:
            self._command = command
            self._motors.publish(twist(self._ros, command))
        self._now += milliseconds / 1000
        self._await(lambda: self._clock >= self._now - 1e-6)
        with self._news:
            while len(self._samples) > 1 and self._samples[1][0] <= self._now:
                self._samples.popleft()
            stamp, pose, velocity = self._samples[0]
        self._ghost.place(pose)
        return self._ghost.drive(velocity, round(1000 * min(max(self._now - stamp, 0), STALE_S)))

    def photograph(self) -> TakenPhoto:
        pixels = message_pixels(self._image) if self._clock < self._image_time + STALE_S else None
        return TakenPhoto(np.zeros((3, 3, 3), np.uint8) if pixels is None else pixels)  # The host's placeholder.

    def close(self) -> None:
        self._motors.publish(twist(self._ros, STOP))
        time.sleep(0.2)  # rospy sends from another thread, and has no flush.
        for link in (*self._subscribers, self._motors):
            link.unregister()

    def _noting(self, note: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(message: Any) -> None:
            with self._news:
                note(message)
                self._news.notify_all()

        return receive

    def _note_clock(self, message: Any) -> None:
        self._clock = max(self._clock, message.clock.to_sec())

    def _note_odometry(self, message: Any) -> None:
        place, velocity = message.pose.pose, message.twist.twist
        pose = Pose(place.position.x, place.position.y, yaw_of(place.orientation))
        stamp = message.header.stamp.to_sec()
        # Without /use_sim_time, Gazebo's plugins stamp with another clock than /clock.
        stamp = stamp if abs(stamp - self._clock) < 1 else self._clock
        self._samples.append((stamp, pose, Command(velocity.linear.x, velocity.angular.z)))

    def _note_image(self, message: Any) -> None:
        self._image, self._image_time = message, self._clock

    def _await(self, ready: Callable[[], bool]) -> None:
        with self._news:
            if not self._news.wait_for(ready, PATIENCE_S):
                raise LapwiseError(
                    f"The simulator has been silent for {PATIENCE_S} s. It must publish {CLOCK_TOPIC}, "
                    f"{ODOMETRY_TOPIC} and {CAMERA_TOPIC}, and listen to {MOTORS_TOPIC}."
                )

    def _await_frames(self, count: int) -> None:
        for _ in range(count):
            seen = self._image
            self._await(lambda seen=seen: self._image is not seen)  # type: ignore[misc]

    def _call(self, service: str) -> None:
        rospy = self._ros.rospy
        try:
            rospy.wait_for_service(service, PATIENCE_S)
            rospy.ServiceProxy(service, self._ros.Empty)()
        except (rospy.ROSException, rospy.ServiceException):
            raise LapwiseError(
                f"No simulator offers {service}. Launch Gazebo's circuit, or run 'lapwise serve'."
            ) from None
