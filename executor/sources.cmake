# The three layers' files. rosbench's probes build them too, on a ROS that may have no ament.
set(EVENT_QUEUE_INCLUDE_DIR ${CMAKE_CURRENT_LIST_DIR}/include)
set(EVENT_QUEUE_CORE src/core/dispatcher.cpp src/core/event_queue.cpp src/core/relay.cpp)
set(EVENT_QUEUE_RCL
  src/rcl/engine.cpp src/rcl/rcl_executor.cpp src/rcl/wait_set.cpp src/rcl/watcher.cpp)
set(EVENT_QUEUE_RCLCPP
  src/rclcpp/binding.cpp src/rclcpp/executor.cpp src/rclcpp/loans.cpp src/rclcpp/registry.cpp
  src/rclcpp/waitables.cpp)
set(EVENT_QUEUE_CORE_TESTS test/dispatcher_test.cpp test/event_queue_test.cpp test/relay_test.cpp)
set(EVENT_QUEUE_RCL_TESTS test/rcl_executor_test.cpp)
set(EVENT_QUEUE_RCLCPP_TESTS
  test/destruction_test.cpp test/entities_test.cpp test/messages_test.cpp test/spinning_test.cpp
  test/timers_test.cpp)
set(EVENT_QUEUE_ACTION_TESTS test/actions_test.cpp)
set(EVENT_QUEUE_LIFECYCLE_TESTS test/lifecycle_test.cpp)
foreach(layer CORE RCL RCLCPP CORE_TESTS RCL_TESTS RCLCPP_TESTS ACTION_TESTS LIFECYCLE_TESTS)
  list(TRANSFORM EVENT_QUEUE_${layer} PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
endforeach()
