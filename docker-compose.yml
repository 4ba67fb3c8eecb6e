# docker compose up bench                    the ladder
# SUITE=rpc docker compose up bench          another suite, or a suite file in this folder
# docker compose run --rm bench run --quick  any other rosbench command
# docker compose up ros1                     the ROS 1 arms of the rpc suite
x-service: &service
  # Older releases cannot read the variable, and so they print the sentence.
  x-needs: rosbench needs Compose 2.18 or later. Install the docker compose plugin${NOTHING:+}
  # For perf, cpufreq and each trial's namespaces. The probes themselves run as nobody.
  privileged: true
  network_mode: none
  # It reaps what a user's nodes leave behind.
  init: true
  # Time to restore the governor after Ctrl-C or `docker compose stop`.
  stop_grace_period: 30s
  # A path from this folder means the same inside as outside.
  working_dir: /work
  volumes:
    # The short form takes `mine` for a volume, splits a name at a colon, and makes a missing folder.
    - type: bind
      source: ${ROSBENCH_FOLDER:-.}
      target: /work
      bind: {create_host_path: false}
    # The host's saved settings are in here, where ./bench finds them too.
    - ./results:/rosbench/results

services:
  bench:
    <<: *service
    extends:
      file: compose/images.yml
      service: bench${ROSBENCH_IMAGE:+-ready}
    command: run ${ROSBENCH_ARGS:-}
    environment:
      ROSBENCH_SUITE: ${SUITE:-}
      ROSBENCH_IMAGE: ${ROSBENCH_IMAGE:-rosbench}
      # rosbench then refuses to write where only this container would have the file.
      ROSBENCH_MOUNTED: ${ROSBENCH_FOLDER:-.}
    # Docker's 64 MB is too small for Fast DDS, wherever a trial cannot mount its own.
    shm_size: ${ROSBENCH_SHM_SIZE:-1gb}

  ros1:
    <<: *service
    extends:
      file: compose/images.yml
      service: ros1${ROSBENCH_ROS1_IMAGE:+-ready}
    # It starts only when it is named, so that two benchmarks never run at once.
    profiles: [ros1]
    command: run ${ROSBENCH_ARGS:-}
    environment:
      ROSBENCH_SUITE: ${SUITE:-rpc}
      ROSBENCH_IMAGE: ${ROSBENCH_ROS1_IMAGE:-rosbench-ros1}
      ROSBENCH_MOUNTED: ${ROSBENCH_FOLDER:-.}
