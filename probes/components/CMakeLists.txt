add_executable(probe-components main.cpp ${EVENT_QUEUE_RCL} ${EVENT_QUEUE_RCLCPP})
find_package(rclcpp_components REQUIRED)
target_link_libraries(probe-components PRIVATE
                      rosbench_core event_queue_core rclcpp_components::component)
