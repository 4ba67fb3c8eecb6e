cmake_minimum_required(VERSION 3.22)
project(edge_detector CXX)

find_package(ament_cmake REQUIRED)
find_package(rclcpp REQUIRED)
find_package(rclcpp_components REQUIRED)
find_package(sensor_msgs REQUIRED)

add_library(filters SHARED src/filters.cpp)
ament_target_dependencies(filters rclcpp rclcpp_components sensor_msgs)
rclcpp_components_register_node(filters PLUGIN edge_detector::Blur EXECUTABLE blur)
rclcpp_components_register_node(filters PLUGIN edge_detector::Edges EXECUTABLE edges)

install(TARGETS filters LIBRARY DESTINATION lib)
install(PROGRAMS scripts/detector.py DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(performance test/test_performance.py TIMEOUT 600)
endif()

ament_package()
