"""Names and numbers that Behavior Metrics fixes."""

from typing import NamedTuple

CAMERA_TOPIC, ODOMETRY_TOPIC, MOTORS_TOPIC, CLOCK_TOPIC = (
    "/F1ROS/cameraL/image_raw",
    "/F1ROS/odom",
    "/F1ROS/cmd_vel",
    "/clock",
)
TIMEOUT_MARGIN = 1.1  # What the host allows over `explicit_seconds` when an experiment sets no timeout.


class HostCircuit(NamedTuple):
    perfect_lap: str
    explicit_seconds: int  # The lap time of its explicit brain.


HOST_CIRCUITS = {
    "simple_circuit": HostCircuit("lap-simple-circuit.bag", 75),
    "many_curves": HostCircuit("lap-many-curves.bag", 151),
    "montmelo_line": HostCircuit("lap-montmelo.bag", 122),
    "montreal_line": HostCircuit("lap-montreal.bag", 248),
    "nurburgring_line": HostCircuit("lap-nurburgring.bag", 88),
}
