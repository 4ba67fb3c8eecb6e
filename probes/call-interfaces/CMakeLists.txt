# Added only for a graph with services, so that no other build needs ROS's generators.
project(rosbench_calls C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # generated code is not linted

find_package(ament_cmake REQUIRED)
find_package(action_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
rosidl_generate_interfaces(rosbench_calls srv/AddTwoInts.srv srv/Echo.srv action/Sum.action
                           DEPENDENCIES action_msgs SKIP_INSTALL)

# Each RMW opens its type support by name, which finds a library that is already loaded.
add_library(rosbench_call_types INTERFACE)
target_link_libraries(rosbench_call_types INTERFACE
                      rosbench_calls__rosidl_typesupport_cpp
                      -Wl,--push-state,--no-as-needed
                      rosbench_calls__rosidl_typesupport_fastrtps_cpp
                      rosbench_calls__rosidl_typesupport_introspection_cpp
                      -Wl,--pop-state)
