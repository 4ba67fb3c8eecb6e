# docker compose up bench                    the ladder
# docker compose run --rm bench run --quick  any other rosbench command
services:
  bench:
    build:
      context: .
      dockerfile: images/Dockerfile
      target: bench
      network: ${ROSBENCH_BUILD_NETWORK:-default}
      args:
        BASE: ${ROSBENCH_BASE:-ros:humble}
    # Without this, `up` would reuse an old image after a `git pull`.
    pull_policy: build
    command: run ${ROSBENCH_ARGS:-}
    # For perf, cpufreq and each trial's namespaces. The probes themselves run as nobody.
    privileged: true
    network_mode: none
    # Docker's 64 MB is too small for Fast DDS, wherever a trial cannot mount its own.
    shm_size: 1gb
    # Time to restore the governor after Ctrl-C.
    stop_grace_period: 30s
    volumes:
      - ./results:/rosbench/results
