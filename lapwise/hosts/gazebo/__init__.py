"""Gazebo 11, stepped in lockstep without ROS."""
