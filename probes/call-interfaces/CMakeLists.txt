# Added only for a graph with services, because ROS's generators are slow. Beside the targets of
# rosbench_export_interfaces it defines rosbench_calls__cpp: the C++ headers alone.
project(rosbench_calls C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # generated code is not linted

set(interfaces srv/AddTwoInts.srv srv/Echo.srv action/Sum.action)
if(ROSBENCH_PORTABLE_ROS)
  set(dependencies action_msgs builtin_interfaces service_msgs unique_identifier_msgs)
  include(../cmake/PortableInterfaces.cmake)
else()
  find_package(ament_cmake REQUIRED)
  find_package(action_msgs REQUIRED)
  find_package(rosidl_default_generators REQUIRED)
  rosidl_generate_interfaces(rosbench_calls ${interfaces} DEPENDENCIES action_msgs SKIP_INSTALL)
endif()
rosbench_export_interfaces(rosbench_call)
