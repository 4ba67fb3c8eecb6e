find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)

add_library(rosbench_core STATIC
  src/clock.cpp src/control.cpp src/garbage.cpp src/join.cpp src/load.cpp src/node.cpp
  src/node_calls.cpp src/once.cpp src/probe.cpp src/recorder.cpp src/session.cpp src/spinner.cpp
  src/table.cpp src/transforms.cpp)
target_include_directories(rosbench_core PUBLIC include)
target_link_libraries(rosbench_core PUBLIC Threads::Threads PRIVATE nlohmann_json::nlohmann_json)

if(ROSBENCH_TESTS)
  find_package(GTest REQUIRED)
  add_executable(core-tests
    test/calls_test.cpp test/control_test.cpp test/garbage_test.cpp test/join_test.cpp
    test/mailbox_test.cpp test/node_test.cpp test/pool_test.cpp test/recorder_test.cpp
    test/session_test.cpp test/table_test.cpp)
  target_link_libraries(core-tests PRIVATE rosbench_core nlohmann_json::nlohmann_json GTest::gtest_main)
  target_compile_definitions(core-tests PRIVATE
    ROSBENCH_CONTROL_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/test/control-vectors.json")

  find_package(benchmark REQUIRED)
  add_executable(recording-benchmark bench/recording.cpp)
  target_include_directories(recording-benchmark PRIVATE test)
  target_link_libraries(recording-benchmark PRIVATE rosbench_core benchmark::benchmark_main)
endif()
