# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: rpc-calibration
description: rosbench's own call times, against ddsperf and against a server of known cost.
graph: service
optional: [governor]
comparisons:
  - {of: raw-cyclonedds, to: ddsperf, metric: round_trip_p50_us, at_least: 0.85, at_most: 1.15}
  - {of: busy, to: idle, metric: server_time_p50_us, by: difference, at_least: 1800, at_most: 2200}
  - {of: busy, to: idle, metric: request_leg_p50_us, by: difference, at_most: 200}
  - {of: busy, to: idle, metric: response_leg_p50_us, by: difference, at_most: 200}

variants:
  - name: raw-cyclonedds
    description: a round trip on Cyclone DDS at 1 kHz
    stack: cyclonedds
    parameters: {depth: 1}  # as ddsperf's
    governor: performance
  - {name: ddsperf, description: the same by Cyclone's own tool, extends: raw-cyclonedds, stack: ddsperf}
  - name: idle
    description: a service on rcl that replies at once
    extends: raw-cyclonedds
    stack: rcl
    parameters: {rate_hz: 100, depth: 10}
  - {name: busy, description: its server works for 2 ms, extends: idle, parameters: {work_us: 2000}}
