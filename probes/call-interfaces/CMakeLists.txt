# Added only for a graph with services, so that no other build needs ROS's generators. It defines:
#   rosbench_call_types     to link, for C++
#   rosbench_call_bindings  to depend on, for Python. Its PYTHONPATH and LD_LIBRARY_PATH properties
#                           name the folders that an interpreter needs.
#   rosbench_calls__cpp     the C++ headers alone
project(rosbench_calls C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # generated code is not linted

set(interfaces srv/AddTwoInts.srv srv/Echo.srv action/Sum.action)
if(ROSBENCH_PORTABLE_ROS)
  include(portable.cmake)
else()
  find_package(ament_cmake REQUIRED)
  find_package(action_msgs REQUIRED)
  find_package(rosidl_default_generators REQUIRED)
  rosidl_generate_interfaces(rosbench_calls ${interfaces} DEPENDENCIES action_msgs SKIP_INSTALL)
endif()

# Each RMW opens its type support by name, which finds a library that is already loaded.
add_library(rosbench_call_types INTERFACE)
target_link_libraries(rosbench_call_types INTERFACE
                      rosbench_calls__rosidl_typesupport_cpp
                      -Wl,--push-state,--no-as-needed
                      rosbench_calls__rosidl_typesupport_fastrtps_cpp
                      rosbench_calls__rosidl_typesupport_introspection_cpp
                      -Wl,--pop-state)

add_custom_target(rosbench_call_bindings)
set_target_properties(rosbench_call_bindings PROPERTIES
                      PYTHONPATH ${CMAKE_CURRENT_BINARY_DIR}/rosidl_generator_py
                      LD_LIBRARY_PATH ${CMAKE_CURRENT_BINARY_DIR})
foreach(target IN ITEMS rosbench_calls__rosidl_typesupport_c__pyext  # Humble's name for the next
                        rosbench_calls_s__rosidl_typesupport_c
                        rosbench_calls__rosidl_typesupport_fastrtps_c
                        rosbench_calls__rosidl_typesupport_introspection_c)
  if(TARGET ${target})
    add_dependencies(rosbench_call_bindings ${target})
  endif()
endforeach()
