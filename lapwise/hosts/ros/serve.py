"""The built-in simulator on Behavior Metrics' topics and services."""

import math
import threading
import time
from typing import Any

from lapwise.core.progress import console
from lapwise.core.trace import STOP, Command, Pose
from lapwise.hosts.behavior_metrics.facts import CAMERA_TOPIC, CLOCK_TOPIC, MOTORS_TOPIC, ODOMETRY_TOPIC
from lapwise.hosts.ros.node import join, twist
from lapwise.simulator.car import BuiltInCar
from lapwise.simulator.circuit import Circuit
from lapwise.simulator.simulation import CAMERA_MS, TICK_MS, is_sane


class Server:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._car, self._ros = circuit, BuiltInCar(circuit), join()
        self._lock = threading.Lock()
        self._now_ms, self._command, self._paused = 0, STOP, False
        self._pose, self._crashed = circuit.start, False
        self._car.drive(STOP, 1)  # Compile before anybody is listening.
        self._car.photograph().frame()
        rospy, ros = self._ros.rospy, self._ros
        self._clock, self._odometry, self._camera = (
            rospy.Publisher(topic, kind, queue_size=1, tcp_nodelay=True)
            for topic, kind in ((CLOCK_TOPIC, ros.Clock), (ODOMETRY_TOPIC, ros.Odometry), (CAMERA_TOPIC, ros.Image))
        )
        rospy.Subscriber(MOTORS_TOPIC, ros.Twist, self._obey, queue_size=1, tcp_nodelay=True)
        rospy.Service("/gazebo/pause_physics", ros.Empty, lambda _: self._pause(True))
        rospy.Service("/gazebo/unpause_physics", ros.Empty, lambda _: self._pause(False))
        rospy.Service("/gazebo/reset_world", ros.Empty, lambda _: self._reset())

    def run(self, real_time_factor: float = 1) -> None:
        console.print(f"Serving {self._circuit.name} on {CAMERA_TOPIC}, {ODOMETRY_TOPIC} and {MOTORS_TOPIC}.")
        due = time.monotonic()
        while not self._ros.rospy.is_shutdown():
            # A busy machine slows the simulation, as it does Gazebo, instead of making it rush to catch up.
            due = max(due + TICK_MS / 1000 / real_time_factor, time.monotonic() - TICK_MS / 1000)
            time.sleep(max(0, due - time.monotonic()))
            with self._lock:
                if not self._paused:
                    self._tick()

    def _tick(self) -> None:
        self._now_ms += TICK_MS
        if not self._crashed:
            self._pose, self._crashed = self._car.drive(self._command, TICK_MS)
            if self._crashed:
                console.print("The car hit a wall, and stays there until /gazebo/reset_world is called.")
        stamp = self._ros.rospy.Time(self._now_ms // 1000, self._now_ms % 1000 * 10**6)
        self._clock.publish(stamp)
        if self._now_ms % CAMERA_MS == 0:
            self._odometry.publish(self._odometry_message(stamp, self._pose))
            frame = self._car.photograph().frame()
            height, width, _ = frame.shape
            image = self._ros.Image(height=height, width=width, encoding="rgb8", step=3 * width, data=frame.tobytes())
            image.header.stamp = stamp
            self._camera.publish(image)

    def _odometry_message(self, stamp: Any, pose: Pose) -> Any:
        message = self._ros.Odometry(child_frame_id="xf1")
        message.header.stamp, message.header.frame_id = stamp, "odom"
        place = message.pose.pose
        place.position.x, place.position.y = pose.x, pose.y
        place.orientation.z, place.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
        message.twist.twist = twist(self._ros, STOP if self._crashed else self._command)
        return message

    def _obey(self, message: Any) -> None:
        command = Command(message.linear.x, message.angular.z)
        self._command = command if is_sane(command) else STOP

    def _pause(self, paused: bool) -> list[Any]:
        self._paused = paused
        return []  # rospy's empty response.

    def _reset(self) -> list[Any]:
        with self._lock:
            self._pose, self._crashed, self._command = self._car.place(self._circuit.start), False, STOP
        return []
