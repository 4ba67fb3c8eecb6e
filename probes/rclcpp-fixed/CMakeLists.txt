add_subdirectory(../interfaces interfaces EXCLUDE_FROM_ALL)
rosbench_add_probe(rclcpp-fixed SOURCES main.cpp ${EVENT_QUEUE_RCL} ${EVENT_QUEUE_RCLCPP} ROS rclcpp)
# Each RMW opens its type support by name, which finds a library that is already loaded.
target_link_libraries(probe-rclcpp-fixed PRIVATE
                      rosbench_interfaces__rosidl_typesupport_cpp
                      -Wl,--push-state,--no-as-needed
                      rosbench_interfaces__rosidl_typesupport_fastrtps_cpp
                      rosbench_interfaces__rosidl_typesupport_introspection_cpp
                      -Wl,--pop-state)
