# docker compose up bench                    the ladder
# docker compose run --rm bench run --quick  any other rosbench command
# docker compose up ros1                     the ROS 1 arms of the rpc suite
x-build: &build
  context: .
  dockerfile: images/Dockerfile
  network: ${ROSBENCH_BUILD_NETWORK:-default}

x-service: &service
  # Without this, `up` would reuse an old image after a `git pull`.
  pull_policy: build
  # For perf, cpufreq and each trial's namespaces. The probes themselves run as nobody.
  privileged: true
  network_mode: none
  # Time to restore the governor after Ctrl-C.
  stop_grace_period: 30s
  volumes:
    - ./results:/rosbench/results

services:
  bench:
    <<: *service
    # A name to build on, as examples/edge_detector does. It is never pulled.
    image: rosbench
    build:
      <<: *build
      target: bench
      args:
        BASE: ${ROSBENCH_BASE:-ros:humble}
    command: run ${ROSBENCH_ARGS:-}
    # Docker's 64 MB is too small for Fast DDS, wherever a trial cannot mount its own.
    shm_size: 1gb

  ros1:
    <<: *service
    # It starts only when it is named, so that two benchmarks never run at once.
    profiles: [ros1]
    build:
      <<: *build
      target: ros1
      args:
        BASE: ${ROSBENCH_ROS1_BASE:-debian:bookworm-slim}
    command: run rpc ${ROSBENCH_ARGS:-}
