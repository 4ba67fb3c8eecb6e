rosbench_add_ros_objects(rcl-stack rcl rcl_stack.cpp wait_set_loop.cpp ${EVENT_QUEUE_RCL})
rosbench_add_probe(rcl SOURCES main.cpp $<TARGET_OBJECTS:rcl-stack> ROS rcl)

if(ROSBENCH_CALLS)
  rosbench_add_probe(rcl-calls SOURCES calls_main.cpp actions.cpp $<TARGET_OBJECTS:rcl-stack> ROS rcl)
  rosbench_link_ros(probe-rcl-calls rcl_action)
  target_link_libraries(probe-rcl-calls PRIVATE rosbench_call_types)
endif()
