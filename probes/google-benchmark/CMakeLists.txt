# Generated code fits only its own release of a library, so all come from the system's packages.
find_package(benchmark REQUIRED)
find_library(PROTOBUF_LITE protobuf-lite REQUIRED NO_DEFAULT_PATH
             PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})

# The code is made now, for clang-tidy too. Only what changed is copied, so that it compiles once.
set(fresh ${CMAKE_CURRENT_BINARY_DIR}/fresh)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${fresh} ${generated})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sensors.fbs sensors.proto)
execute_process(COMMAND /usr/bin/protoc --cpp_out=${fresh} sensors.proto
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND /usr/bin/flatc --cpp --gen-mutable -o ${fresh} sensors.fbs
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(name sensors.pb.h sensors.pb.cc sensors_generated.h)
  configure_file(${fresh}/${name} ${generated}/${name} COPYONLY)
endforeach()

# clang-tidy reads the compilation database, and this code is not rosbench's.
add_library(sensors-protobuf OBJECT ${generated}/sensors.pb.cc)
set_target_properties(sensors-protobuf PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

rosbench_add_probe(google-benchmark
                   SOURCES main.cpp allocation.cpp measure.cpp serialization.cpp submission.cpp)
target_include_directories(probe-google-benchmark SYSTEM PRIVATE ${generated})
target_link_libraries(probe-google-benchmark PRIVATE
                      sensors-protobuf ${PROTOBUF_LITE} benchmark::benchmark)
target_compile_definitions(probe-google-benchmark PRIVATE
                           ROSBENCH_GOOGLE_BENCHMARK="${benchmark_VERSION}")
rosbench_link_ros(probe-google-benchmark rcl sensor_msgs)
if(ROSBENCH_PORTABLE_ROS)
  target_include_directories(probe-google-benchmark SYSTEM PRIVATE ${ROSBENCH_PORTABLE_ROS}/include)
  target_link_libraries(probe-google-benchmark PRIVATE
                        fastcdr rmw rosidl_runtime_c rosidl_typesupport_fastrtps_cpp)
else()
  rosbench_link_ros(probe-google-benchmark rosidl_typesupport_fastrtps_cpp)
endif()
