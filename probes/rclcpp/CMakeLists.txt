rosbench_add_probe(rclcpp SOURCES main.cpp ROS rclcpp)
