rosbench_add_probe(floor-socket SOURCES main.cpp)
if(ROSBENCH_TESTS)
  target_sources(core-tests PRIVATE test/frames_test.cpp)
endif()
