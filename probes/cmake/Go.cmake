# rosbench_find_go(), in a folder that has a go.mod. It sets ROSBENCH_GO_COMMAND: the go command, with
# the shared build cache. That downloads nothing, and ignores the user's own settings of Go.
function(rosbench_find_go)
  find_program(ROSBENCH_GO go REQUIRED)
  set(ROSBENCH_GO_CACHE ${CMAKE_BINARY_DIR}/go-build CACHE PATH "Go's build cache")
  set(ROSBENCH_GO_COMMAND
      env -u GOROOT -u GOOS -u GOARCH -u GOEXPERIMENT GOENV=off GOWORK=off GOPROXY=off
      GOTOOLCHAIN=local "GOFLAGS=-trimpath -buildvcs=false" GOCACHE=${ROSBENCH_GO_CACHE}
      ${ROSBENCH_GO} PARENT_SCOPE)
endfunction()
