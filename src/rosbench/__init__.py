"""A reproducible benchmark suite for ROS 2."""

__version__ = "0.1.0"
