# Portable ROS has no wheel of tf2_msgs, so its generators make the one message that probes send.
project(tf2_msgs C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # generated code is not linted

set(interfaces msg/TFMessage.msg)
set(dependencies builtin_interfaces geometry_msgs std_msgs)
include(../cmake/PortableInterfaces.cmake)
rosbench_export_interfaces(portable_tf2)
