summary: ROS 2's C++ client library
ros_packages: [rclcpp, geometry_msgs, nav_msgs, sensor_msgs]
