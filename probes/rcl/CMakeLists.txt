# An installed rcl brings rmw with it.
set(rmw $<$<BOOL:${ROSBENCH_PORTABLE_ROS}>:rmw>)

rosbench_add_ros_objects(rcl-stack rcl rcl_stack.cpp wait_set_loop.cpp ${EVENT_QUEUE_RCL})
rosbench_add_probe(rcl SOURCES main.cpp playing_stack.cpp $<TARGET_OBJECTS:rcl-stack> ROS rcl)
rosbench_use_messages(probe-rcl)
target_link_libraries(probe-rcl PRIVATE ${rmw})

if(ROSBENCH_CALLS)
  rosbench_add_probe(rcl-calls SOURCES calls_main.cpp actions.cpp $<TARGET_OBJECTS:rcl-stack> ROS rcl)
  rosbench_use_messages(probe-rcl-calls)
  rosbench_link_ros(probe-rcl-calls rcl_action)
  target_link_libraries(probe-rcl-calls PRIVATE rosbench_call_types ${rmw})
endif()

# These need only the messages' headers, so core-tests still runs without ROS.
if(ROSBENCH_TESTS)
  rosbench_add_ros_objects(pattern-tests rcl ../ros/test/pattern_test.cpp)
  target_sources(core-tests PRIVATE $<TARGET_OBJECTS:pattern-tests>)
endif()
