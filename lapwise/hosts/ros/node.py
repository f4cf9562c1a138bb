"""Finds rospy, which comes with ROS rather than from PyPI, and joins the running master."""

import importlib
import logging
import os
import socket
import sys
import warnings
from functools import cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from lapwise.core.errors import LapwiseError
from lapwise.core.trace import Command

ROS_FOLDERS = ("/opt/ros/noetic/lib/python3/dist-packages", "/usr/lib/python3/dist-packages")
MESSAGES = {
    "Image": "sensor_msgs.msg",
    "Odometry": "nav_msgs.msg",
    "Twist": "geometry_msgs.msg",
    "Clock": "rosgraph_msgs.msg",
    "Empty": "std_srvs.srv",
}
IMAGE_BUFFER_BYTES = 2**24  # With rospy's small default, frames queue up in the socket and arrive late.


@cache
def join() -> Any:
    """Become a node. Gives `rospy`, and the message types by name."""
    master = urlsplit(os.environ.setdefault("ROS_MASTER_URI", "http://localhost:11311"))
    if master.hostname in ("localhost", "127.0.0.1") and "ROS_IP" not in os.environ:
        os.environ.setdefault("ROS_HOSTNAME", "localhost")  # Otherwise rospy listens on every interface.
    ros = _import_ros()
    try:
        socket.create_connection((master.hostname, master.port or 11311), timeout=5).close()
    except (OSError, ValueError):
        raise LapwiseError(
            f"No ROS master answers at {master.geturl()}. Start one with 'roscore', or 'rosmaster --core', "
            "or set ROS_MASTER_URI."
        ) from None
    ros.rospy.init_node("lapwise", argv=[], anonymous=True, disable_signals=True, disable_rostime=True)
    return ros


def twist(ros: Any, command: Command) -> Any:
    message = ros.Twist()
    message.linear.x, message.angular.z = command
    return message


def _import_ros() -> Any:
    # Last on the path, so that they lend only what this environment lacks: they hold builds for another Python.
    sys.path += [folder for folder in ROS_FOLDERS if folder not in sys.path]
    try:
        with warnings.catch_warnings(action="ignore"):
            rospy, rosgraph = importlib.import_module("rospy"), importlib.import_module("rosgraph")
            types = {name: getattr(importlib.import_module(module), name) for name, module in MESSAGES.items()}
    except ImportError as error:
        raise LapwiseError(
            f"ROS is missing ({error}). Run 'source /opt/ros/noetic/setup.bash', or on Debian or Ubuntu 'apt install "
            "python3-rospy python3-rosmaster python3-sensor-msgs python3-nav-msgs python3-std-srvs'."
        ) from None
    # Noetic's logger searches the stack for ever under Python 3.11, at the first message.
    rosgraph.roslogging.RospyLogger.findCaller = logging.Logger.findCaller
    try:
        importlib.import_module("netifaces")
    except ImportError:  # Noetic's is compiled for Python 3.8. It is only asked which addresses are local.
        rosgraph.network._local_addrs = ["127.0.0.1"]
    return SimpleNamespace(rospy=rospy, **types)
