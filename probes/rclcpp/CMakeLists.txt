rosbench_add_probe(rclcpp SOURCES main.cpp ${EVENT_QUEUE_RCL} ${EVENT_QUEUE_RCLCPP} ROS rclcpp)
