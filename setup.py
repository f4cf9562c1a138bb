"""A shim for catkin and older tools. The metadata is in pyproject.toml."""

from setuptools import setup

setup()
