# Where the services of docker-compose.yml get their images. This is no overlay.
x-build: &build
  context: ..
  dockerfile: images/Dockerfile
  network: ${ROSBENCH_BUILD_NETWORK:-default}

services:
  bench:
    # A name to build on, as examples/edge_detector does. It is never pulled.
    image: rosbench
    # Without this, `up` would reuse an old image after a `git pull`.
    pull_policy: build
    build:
      <<: *build
      args:
        BASE: ${ROSBENCH_BASE:-}
        # Not the shell's ROS_DISTRO, which any sourced ROS sets.
        ROS_DISTRO: ${ROSBENCH_DISTRO:-humble}
        REVISION: ${ROSBENCH_REVISION:-}
        SOURCE: ${ROSBENCH_SOURCE:-}

  bench-ready:
    image: ${ROSBENCH_IMAGE:-}

  ros1:
    image: rosbench-ros1
    pull_policy: build
    build:
      <<: *build
      args:
        BASE: ${ROSBENCH_ROS1_BASE:-debian:bookworm-slim}
        SERVICE: ros1
        REVISION: ${ROSBENCH_REVISION:-}
        SOURCE: ${ROSBENCH_SOURCE:-}

  ros1-ready:
    image: ${ROSBENCH_ROS1_IMAGE:-}
