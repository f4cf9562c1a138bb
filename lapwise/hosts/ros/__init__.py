"""ROS 1, through rospy: driving, serving the built-in simulator, and laps on a live one."""
