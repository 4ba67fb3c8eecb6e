"""The stack on rclpy, written the way applications are: default options and callbacks."""
