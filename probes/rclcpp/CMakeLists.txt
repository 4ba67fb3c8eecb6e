rosbench_add_ros_objects(rclcpp-stack rclcpp
                         standard_stack.cpp ${EVENT_QUEUE_RCL} ${EVENT_QUEUE_RCLCPP})
rosbench_add_probe(rclcpp SOURCES main.cpp $<TARGET_OBJECTS:rclcpp-stack> ROS rclcpp)
rosbench_use_messages(probe-rclcpp)

if(ROSBENCH_CALLS)
  rosbench_add_probe(rclcpp-calls SOURCES calls_main.cpp $<TARGET_OBJECTS:rclcpp-stack> ROS rclcpp)
  rosbench_use_messages(probe-rclcpp-calls)
  rosbench_link_ros(probe-rclcpp-calls rclcpp_action)
  target_link_libraries(probe-rclcpp-calls PRIVATE rosbench_call_types)
endif()
