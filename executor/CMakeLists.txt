cmake_minimum_required(VERSION 3.16)
project(event_queue_executor C CXX)

find_package(ament_cmake REQUIRED)
find_package(rclcpp REQUIRED)
find_package(Threads REQUIRED)
include(sources.cmake)

add_library(${PROJECT_NAME} SHARED ${EVENT_QUEUE_CORE} ${EVENT_QUEUE_RCL} ${EVENT_QUEUE_RCLCPP})
target_compile_features(${PROJECT_NAME} PUBLIC cxx_std_17)
target_compile_options(${PROJECT_NAME} PRIVATE -Wall -Wextra -Wpedantic)
target_include_directories(${PROJECT_NAME} PUBLIC
  $<BUILD_INTERFACE:${EVENT_QUEUE_INCLUDE_DIR}> $<INSTALL_INTERFACE:include/${PROJECT_NAME}>)
target_link_libraries(${PROJECT_NAME} PUBLIC rclcpp::rclcpp Threads::Threads)

install(DIRECTORY include/ DESTINATION include/${PROJECT_NAME})
install(TARGETS ${PROJECT_NAME} EXPORT ${PROJECT_NAME} LIBRARY DESTINATION lib)
ament_export_targets(${PROJECT_NAME} HAS_LIBRARY_TARGET)
ament_export_include_directories(include/${PROJECT_NAME})
ament_export_libraries(${PROJECT_NAME})
ament_export_dependencies(rclcpp Threads)

# A workspace that lacks the tests' packages still builds the library.
if(BUILD_TESTING)
  find_package(GTest QUIET)
  find_package(rclcpp_action QUIET)
  find_package(test_msgs QUIET)
  if(NOT GTest_FOUND)
    message(STATUS "Skipping the tests: GoogleTest (libgtest-dev) is not installed")
  else()
    add_executable(executor-tests
      ${EVENT_QUEUE_CORE_TESTS} ${EVENT_QUEUE_RCL_TESTS} ${EVENT_QUEUE_RCLCPP_TESTS})
    target_link_libraries(executor-tests PRIVATE ${PROJECT_NAME} GTest::gtest_main)
    if(rclcpp_action_FOUND AND test_msgs_FOUND)
      target_sources(executor-tests PRIVATE ${EVENT_QUEUE_ACTION_TESTS})
      target_link_libraries(executor-tests PRIVATE
        rclcpp_action::rclcpp_action test_msgs::test_msgs__rosidl_typesupport_cpp)
    else()
      message(STATUS "Skipping the action tests: they need rclcpp_action and test_msgs")
    endif()
    enable_testing()
    add_test(NAME executor-tests COMMAND executor-tests)
    set_tests_properties(executor-tests PROPERTIES ENVIRONMENT ROS_LOCALHOST_ONLY=1)
  endif()
endif()

ament_package()
