"""Experiments, the lap runner and its metrics."""
