"""Getting what a suite needs: ROS, system packages and compiled probes."""
