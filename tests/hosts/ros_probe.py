"""A ROS node that prints the speed of each command that it hears. A node lasts as long as its process."""

from lapwise.hosts.ros.node import join

if __name__ == "__main__":
    ros = join()
    ros.rospy.Subscriber("/F1ROS/cmd_vel", ros.Twist, lambda message: print(message.linear.x, flush=True))
    ros.rospy.spin()
