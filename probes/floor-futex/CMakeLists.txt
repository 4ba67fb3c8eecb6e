rosbench_add_probe(floor-futex SOURCES main.cpp)
if(ROSBENCH_TESTS)
  target_sources(core-tests PRIVATE test/ring_test.cpp)
endif()
