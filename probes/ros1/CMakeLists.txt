# A ROS 2 in the environment has packages of the same names, so nothing here searches it.
rosbench_add_probe(ros1 SOURCES links.cpp main.cpp services.cpp sockets.cpp topics.cpp watchdog.cpp)
foreach(library roscpp roscpp_serialization rosconsole rostime xmlrpcpp)
  find_library(ROS1_${library} ${library} REQUIRED NO_DEFAULT_PATH
               PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  target_link_libraries(probe-ros1 PRIVATE ${ROS1_${library}})
endforeach()

# The .srv files are valid in both generations. Their headers are made now, for clang-tidy too.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/include)
foreach(service AddTwoInts Echo)
  set(definition ${PROJECT_SOURCE_DIR}/call-interfaces/srv/${service}.srv)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${definition})
  execute_process(
    COMMAND /usr/bin/python3 -I -B /usr/lib/gencpp/gen_cpp.py ${definition}
            -p rosbench_calls -o ${generated}/rosbench_calls -e /usr/share/gencpp
    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
target_include_directories(probe-ros1 SYSTEM PRIVATE ${generated})
