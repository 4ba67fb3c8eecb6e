# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: zero-copy-full
description: Every transport and allocation between two processes, from 1 KiB to 8 MiB.
graph: frames-1k
duration_s: 2
optional: [governor]
dds: {shm_segment_bytes: 33554432, socket_buffer_bytes: 4194304}  # each transport gets room
columns: [page_faults_per_s, lost]
comparisons:
  - {of: fast-loaned-1k, to: fast-shm-1k}
  - {of: fast-loaned-1k, to: fast-shm-1k, metric: latency_p50_us}
  - {of: cyclone-loaned-1k, to: cyclone-shm-1k}
  - {of: cyclone-loaned-1k, to: cyclone-shm-1k, metric: latency_p50_us}
  - {of: fast-loaned-64k, to: fast-shm-64k}
  - {of: fast-loaned-64k, to: fast-shm-64k, metric: latency_p50_us}
  - {of: cyclone-loaned-64k, to: cyclone-shm-64k}
  - {of: cyclone-loaned-64k, to: cyclone-shm-64k, metric: latency_p50_us}
  - {of: fast-loaned-1m, to: fast-shm-1m}
  - {of: fast-loaned-1m, to: fast-shm-1m, metric: latency_p50_us}
  - {of: cyclone-loaned-1m, to: cyclone-shm-1m}
  - {of: cyclone-loaned-1m, to: cyclone-shm-1m, metric: latency_p50_us}
  - {of: fast-loaned-lidar, to: fast-shm-lidar}
  - {of: fast-loaned-lidar, to: fast-shm-lidar, metric: latency_p50_us}
  - {of: cyclone-loaned-lidar, to: cyclone-shm-lidar}
  - {of: cyclone-loaned-lidar, to: cyclone-shm-lidar, metric: latency_p50_us}
  - {of: fast-loaned-8m, to: fast-shm-8m}
  - {of: fast-loaned-8m, to: fast-shm-8m, metric: latency_p50_us}
  - {of: cyclone-loaned-8m, to: cyclone-shm-8m}
  - {of: cyclone-loaned-8m, to: cyclone-shm-8m, metric: latency_p50_us}

variants:
  - {name: fast-udp-1k, stack: rclcpp-fixed, transport: udp, governor: performance}
  - {name: fast-udp-pre-1k, extends: fast-udp-1k, allocation: preallocated}
  - {name: fast-shm-1k, extends: fast-udp-1k, transport: shared-memory}
  - {name: fast-shm-pre-1k, extends: fast-shm-1k, allocation: preallocated}
  - {name: fast-sharing-1k, extends: fast-udp-1k, transport: data-sharing}
  - {name: fast-sharing-pre-1k, extends: fast-sharing-1k, allocation: preallocated}
  - {name: fast-loaned-1k, extends: fast-sharing-1k, allocation: loaned}
  - {name: cyclone-udp-1k, extends: fast-udp-1k, rmw: rmw_cyclonedds_cpp}
  - {name: cyclone-udp-pre-1k, extends: cyclone-udp-1k, allocation: preallocated}
  - {name: cyclone-shm-1k, extends: cyclone-udp-1k, transport: shared-memory}
  - {name: cyclone-shm-pre-1k, extends: cyclone-shm-1k, allocation: preallocated}
  - {name: cyclone-loaned-1k, extends: cyclone-shm-1k, allocation: loaned}
  - {name: zenoh-tcp-1k, extends: fast-udp-1k, rmw: rmw_zenoh_cpp, transport: tcp}
  - {name: zenoh-tcp-pre-1k, extends: zenoh-tcp-1k, allocation: preallocated}
  - {name: zenoh-shm-1k, extends: zenoh-tcp-1k, transport: shared-memory}
  - {name: zenoh-shm-pre-1k, extends: zenoh-shm-1k, allocation: preallocated}
  - {name: floor-1k, extends: fast-udp-1k, stack: floor}

  - {name: fast-udp-64k, extends: fast-udp-1k, graph: frames-64k}
  - {name: fast-udp-pre-64k, extends: fast-udp-pre-1k, graph: frames-64k}
  - {name: fast-shm-64k, extends: fast-shm-1k, graph: frames-64k}
  - {name: fast-shm-pre-64k, extends: fast-shm-pre-1k, graph: frames-64k}
  - {name: fast-sharing-64k, extends: fast-sharing-1k, graph: frames-64k}
  - {name: fast-sharing-pre-64k, extends: fast-sharing-pre-1k, graph: frames-64k}
  - {name: fast-loaned-64k, extends: fast-loaned-1k, graph: frames-64k}
  - {name: cyclone-udp-64k, extends: cyclone-udp-1k, graph: frames-64k}
  - {name: cyclone-udp-pre-64k, extends: cyclone-udp-pre-1k, graph: frames-64k}
  - {name: cyclone-shm-64k, extends: cyclone-shm-1k, graph: frames-64k}
  - {name: cyclone-shm-pre-64k, extends: cyclone-shm-pre-1k, graph: frames-64k}
  - {name: cyclone-loaned-64k, extends: cyclone-loaned-1k, graph: frames-64k}
  - {name: zenoh-tcp-64k, extends: zenoh-tcp-1k, graph: frames-64k}
  - {name: zenoh-tcp-pre-64k, extends: zenoh-tcp-pre-1k, graph: frames-64k}
  - {name: zenoh-shm-64k, extends: zenoh-shm-1k, graph: frames-64k}
  - {name: zenoh-shm-pre-64k, extends: zenoh-shm-pre-1k, graph: frames-64k}
  - {name: floor-64k, extends: floor-1k, graph: frames-64k}

  - {name: fast-udp-1m, extends: fast-udp-1k, graph: frames-1m}
  - {name: fast-udp-pre-1m, extends: fast-udp-pre-1k, graph: frames-1m}
  - {name: fast-shm-1m, extends: fast-shm-1k, graph: frames-1m}
  - {name: fast-shm-pre-1m, extends: fast-shm-pre-1k, graph: frames-1m}
  - {name: fast-sharing-1m, extends: fast-sharing-1k, graph: frames-1m}
  - {name: fast-sharing-pre-1m, extends: fast-sharing-pre-1k, graph: frames-1m}
  - {name: fast-loaned-1m, extends: fast-loaned-1k, graph: frames-1m}
  - {name: cyclone-udp-1m, extends: cyclone-udp-1k, graph: frames-1m}
  - {name: cyclone-udp-pre-1m, extends: cyclone-udp-pre-1k, graph: frames-1m}
  - {name: cyclone-shm-1m, extends: cyclone-shm-1k, graph: frames-1m}
  - {name: cyclone-shm-pre-1m, extends: cyclone-shm-pre-1k, graph: frames-1m}
  - {name: cyclone-loaned-1m, extends: cyclone-loaned-1k, graph: frames-1m}
  - {name: zenoh-tcp-1m, extends: zenoh-tcp-1k, graph: frames-1m}
  - {name: zenoh-tcp-pre-1m, extends: zenoh-tcp-pre-1k, graph: frames-1m}
  - {name: zenoh-shm-1m, extends: zenoh-shm-1k, graph: frames-1m}
  - {name: zenoh-shm-pre-1m, extends: zenoh-shm-pre-1k, graph: frames-1m}
  - {name: floor-1m, extends: floor-1k, graph: frames-1m}

  - {name: fast-udp-lidar, extends: fast-udp-1k, graph: frames-lidar}
  - {name: fast-udp-pre-lidar, extends: fast-udp-pre-1k, graph: frames-lidar}
  - {name: fast-shm-lidar, extends: fast-shm-1k, graph: frames-lidar}
  - {name: fast-shm-pre-lidar, extends: fast-shm-pre-1k, graph: frames-lidar}
  - {name: fast-sharing-lidar, extends: fast-sharing-1k, graph: frames-lidar}
  - {name: fast-sharing-pre-lidar, extends: fast-sharing-pre-1k, graph: frames-lidar}
  - {name: fast-loaned-lidar, extends: fast-loaned-1k, graph: frames-lidar}
  - {name: cyclone-udp-lidar, extends: cyclone-udp-1k, graph: frames-lidar}
  - {name: cyclone-udp-pre-lidar, extends: cyclone-udp-pre-1k, graph: frames-lidar}
  - {name: cyclone-shm-lidar, extends: cyclone-shm-1k, graph: frames-lidar}
  - {name: cyclone-shm-pre-lidar, extends: cyclone-shm-pre-1k, graph: frames-lidar}
  - {name: cyclone-loaned-lidar, extends: cyclone-loaned-1k, graph: frames-lidar}
  - {name: zenoh-tcp-lidar, extends: zenoh-tcp-1k, graph: frames-lidar}
  - {name: zenoh-tcp-pre-lidar, extends: zenoh-tcp-pre-1k, graph: frames-lidar}
  - {name: zenoh-shm-lidar, extends: zenoh-shm-1k, graph: frames-lidar}
  - {name: zenoh-shm-pre-lidar, extends: zenoh-shm-pre-1k, graph: frames-lidar}
  - {name: floor-lidar, extends: floor-1k, graph: frames-lidar}

  - {name: fast-udp-8m, extends: fast-udp-1k, graph: frames-8m}
  - {name: fast-udp-pre-8m, extends: fast-udp-pre-1k, graph: frames-8m}
  - {name: fast-shm-8m, extends: fast-shm-1k, graph: frames-8m}
  - {name: fast-shm-pre-8m, extends: fast-shm-pre-1k, graph: frames-8m}
  - {name: fast-sharing-8m, extends: fast-sharing-1k, graph: frames-8m}
  - {name: fast-sharing-pre-8m, extends: fast-sharing-pre-1k, graph: frames-8m}
  - {name: fast-loaned-8m, extends: fast-loaned-1k, graph: frames-8m}
  - {name: cyclone-udp-8m, extends: cyclone-udp-1k, graph: frames-8m}
  - {name: cyclone-udp-pre-8m, extends: cyclone-udp-pre-1k, graph: frames-8m}
  - {name: cyclone-shm-8m, extends: cyclone-shm-1k, graph: frames-8m}
  - {name: cyclone-shm-pre-8m, extends: cyclone-shm-pre-1k, graph: frames-8m}
  - {name: cyclone-loaned-8m, extends: cyclone-loaned-1k, graph: frames-8m}
  - {name: zenoh-tcp-8m, extends: zenoh-tcp-1k, graph: frames-8m}
  - {name: zenoh-tcp-pre-8m, extends: zenoh-tcp-pre-1k, graph: frames-8m}
  - {name: zenoh-shm-8m, extends: zenoh-shm-1k, graph: frames-8m}
  - {name: zenoh-shm-pre-8m, extends: zenoh-shm-pre-1k, graph: frames-8m}
  - {name: floor-8m, extends: floor-1k, graph: frames-8m}
