# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: zero-copy
description: What shared memory and loans save between two processes, on a lidar frame.
graph: frames-lidar
duration_s: 2
optional: [governor]
dds: {shm_segment_bytes: 33554432, socket_buffer_bytes: 4194304}  # each transport gets room
columns: [page_faults_per_s, lost]
comparisons:
  - {of: fast-shm, to: fast-udp}
  - {of: fast-preallocated, to: fast-shm}
  - {of: fast-loaned, to: fast-shm}
  - {of: fast-loaned, to: fast-shm, metric: latency_p50_us}
  - {of: cyclone-shm, to: cyclone-udp}
  - {of: cyclone-preallocated, to: cyclone-shm}
  - {of: cyclone-loaned, to: cyclone-shm}
  - {of: cyclone-loaned, to: cyclone-shm, metric: latency_p50_us}
  - {of: cyclone-loaned, to: cyclone-preallocated}
  - {of: zenoh-shm, to: zenoh-tcp}
  - {of: fast-loaned, to: floor}
  - {of: fast-loaned-1k, to: fast-shm-1k, metric: latency_p50_us}
  - {of: fast-loaned-8m, to: fast-shm-8m, metric: latency_p50_us}
  - {of: fast-loaned-8m, to: fast-loaned-1k, metric: latency_p50_us}
claims:
  - says: A lidar frame takes 216 us from the heap, and 125 us from a preallocated shared pool.
    of: fast-loaned
    to: fast-shm
    metric: latency_p50_us
    ratio: 0.579
    source: an article on Go against C++, whose figures contradict each other

variants:
  - name: fast-udp
    description: Fast DDS over UDP, with messages on the heap
    stack: rclcpp-fixed
    transport: udp
    governor: performance
  - name: fast-shm
    description: Fast DDS's shared-memory transport
    extends: fast-udp
    transport: shared-memory
  - name: fast-preallocated
    description: each end reuses one message
    extends: fast-shm
    allocation: preallocated
  - name: fast-loaned
    description: loans at both ends, on data sharing
    extends: fast-shm
    transport: data-sharing
    allocation: loaned

  - name: cyclone-udp
    description: Cyclone DDS over UDP, with messages on the heap
    extends: fast-udp
    rmw: rmw_cyclonedds_cpp
  - name: cyclone-shm
    description: iceoryx, with its daemon counted
    extends: cyclone-udp
    transport: shared-memory
  - name: cyclone-preallocated
    description: each end reuses one message
    extends: cyclone-shm
    allocation: preallocated
  - name: cyclone-loaned
    description: loans at both ends, on iceoryx
    extends: cyclone-shm
    allocation: loaned

  - name: zenoh-tcp
    description: Zenoh over TCP, with its router counted
    extends: fast-udp
    rmw: rmw_zenoh_cpp
    transport: tcp
  - name: zenoh-shm
    description: Zenoh's shared memory, which has no loans
    extends: zenoh-tcp
    transport: shared-memory

  - name: floor
    description: the same writes in one process, with no middleware
    extends: fast-udp
    stack: floor

  - {name: fast-shm-1k, extends: fast-shm, graph: frames-1k}
  - {name: fast-loaned-1k, extends: fast-loaned, graph: frames-1k}
  - {name: fast-shm-8m, extends: fast-shm, graph: frames-8m}
  - {name: fast-loaned-8m, extends: fast-loaned, graph: frames-8m}
  - {name: cyclone-loaned-8m, extends: cyclone-loaned, graph: frames-8m}
