# The harness configures this once for each ROS prefix; see docs/probe-contract.md.
cmake_minimum_required(VERSION 3.22)
project(rosbench_probes C CXX)

set(ROSBENCH_STACKS floor CACHE STRING "The stacks to build, each a folder here")
set(ROSBENCH_PORTABLE_ROS "" CACHE PATH "The portable ROS prefix; empty for an installed ROS")
option(ROSBENCH_TESTS "Build the core's tests and its microbenchmark" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wpedantic)

include(cmake/AddProbe.cmake)
add_subdirectory(core)
foreach(stack IN LISTS ROSBENCH_STACKS)
  add_subdirectory(${stack})
endforeach()
