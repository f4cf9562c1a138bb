"""Circuits, camera, car, clocks and the expert."""
