rosbench_add_probe(rclcpp-lifecycle SOURCES main.cpp)
rosbench_link_ros(probe-rclcpp-lifecycle rclcpp_lifecycle)
