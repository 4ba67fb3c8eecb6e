# The go command knows what is stale, so it always runs.
rosbench_find_go()
add_custom_target(probe-go-benchmark ALL
  COMMAND env CGO_ENABLED=0 ${ROSBENCH_GO_COMMAND} test -c -vet=off
          -o ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/probe-go-benchmark
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
