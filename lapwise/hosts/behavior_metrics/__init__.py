"""JdeRobot's Behavior Metrics: installing into it, and running what its users bring."""
