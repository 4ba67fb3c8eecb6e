# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: recording
description: What a bag recorder and a log line per callback add to the navigation pipeline.
graph: pipeline
optional: [governor, allocator]
comparisons:
  - {of: apart-sqlite3, to: apart-roomy, by: difference}
  - {of: apart-mcap, to: apart-roomy, by: difference}
  - {of: apart-logging, to: apart-roomy, by: difference}
  - {of: tuned-sqlite3, to: tuned, by: difference}
  - {of: tuned-mcap, to: tuned, by: difference}
  - {of: tuned-logging, to: tuned, by: difference}
  - {of: tuned-mcap, to: tuned-sqlite3, metric: cpu_percent.process.ros2-bag}
  - {of: rcl-logging, to: rcl, by: difference}

variants:
  - name: apart
    description: five processes with ROS 2's defaults
    stack: rclcpp
    governor: performance
    may_lose: true  # an image does not fit Fast DDS's own segment
  - name: apart-roomy
    description: a segment that holds the images, so that resending them hides nothing
    extends: apart
    shm_segment_bytes: auto
    may_lose: false
  - {name: apart-sqlite3, description: recorded to SQLite, extends: apart-roomy, record: sqlite3}
  - {name: apart-mcap, description: recorded to MCAP, extends: apart-roomy, record: mcap}
  - name: apart-logging
    description: a log line per callback
    extends: apart-roomy
    log_per_callback: true

  - name: tuned
    description: one process with zero-copy, the event queue and tcmalloc
    extends: apart-roomy
    layout: single
    intra_process: true
    executor: event-queue
    allocator: tcmalloc
  - name: tuned-sqlite3
    description: recorded to SQLite
    extends: tuned
    record: sqlite3
    shm_segment_bytes: auto
  - {name: tuned-mcap, description: recorded to MCAP, extends: tuned-sqlite3, record: mcap}
  - name: tuned-logging
    description: a log line per callback
    extends: tuned
    log_per_callback: true

  - {name: rcl, description: the tuned pipeline on rcl, extends: tuned, stack: rcl}
  - name: rcl-logging
    description: a log line per callback, to the console only
    extends: rcl
    log_per_callback: true
