"""Towns: lanes, junctions, lights and traffic, for brains that follow routes."""
