# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: ladder-rcl
description: The ladder's questions on rcl, ROS 2's C layer, which runs where rclcpp is absent.
graph: pipeline
optional: [governor, allocator, rmw]
published_source: the nearest rclcpp rung of "Is ROS 2 fit for mass production?" (2025)
published_hardware: a Horizon RDK X5 (8 x Cortex-A55) with Humble
columns: [lost, pool_hit_percent, timer_lateness_p50_us]
comparisons:
  - {of: rcl-event-queue, to: rcl-tcmalloc}
  - {of: rcl-pooled, to: rcl-event-queue}
  - {of: rcl-pooled, to: floor-pooled}
  - {of: rcl-coalesced, to: rcl-pooled}
  - {of: rcl-coalesced, to: floor-coalesced}

variants:
  - name: rcl-processes
    description: five processes on stock Fast DDS, with the performance governor
    stack: rcl
    layout: per-node
    executor: single-threaded
    rmw: rmw_fastrtps_cpp
    governor: performance
    may_lose: true  # an image does not fit Fast DDS's own segment
    published: {cpu_percent: 37.2}

  - name: rcl-larger-segment
    description: a shared-memory segment that holds the images
    extends: rcl-processes
    shm_segment_bytes: auto
    may_lose: false

  - name: rcl-threads
    description: one process, with a thread and a wait set for each node
    extends: rcl-larger-segment
    layout: single
    executor: thread-per-node
    published: {cpu_percent: 26.7}

  - name: rcl-handoff
    description: messages handed over by pointer inside the process
    extends: rcl-threads
    intra_process: true
    published: {cpu_percent: 16.0}

  - name: rcl-one-waitset
    description: one wait set on one thread
    extends: rcl-handoff
    executor: single-threaded
    published: {cpu_percent: 6.9}

  - name: rcl-tcmalloc
    description: tcmalloc_minimal preloaded
    extends: rcl-one-waitset
    allocator: tcmalloc
    published: {cpu_percent: 6.3}

  - name: rcl-cyclonedds
    description: Cyclone DDS in place of Fast DDS
    extends: rcl-tcmalloc
    rmw: rmw_cyclonedds_cpp
    published: {cpu_percent: 3.8}

  - name: rcl-event-queue
    description: the event-queue executor
    extends: rcl-cyclonedds
    executor: event-queue

  - name: rcl-pooled
    description: subscribers hand image buffers back for reuse, which changes node code
    extends: rcl-event-queue
    pooled: true

  - name: rcl-coalesced
    description: timers may run 2.6 ms late, so that the three share one wake-up
    extends: rcl-pooled
    timer_slack_us: 2600

  - name: floor
    description: the same graph and payload writes with no middleware
    extends: rcl-coalesced
    stack: floor
    pooled: false
    timer_slack_us: null

  - name: floor-pooled
    description: the floor, reusing its buffers
    extends: floor
    pooled: true

  - name: floor-coalesced
    description: the pooled floor, with the same timer slack
    extends: floor-pooled
    timer_slack_us: 2600
