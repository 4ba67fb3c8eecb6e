# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: service-echo
description: A service with a payload of any size, both ways.
services:
  ask: {type: rosbench_calls/Echo, size_bytes: 16}
nodes:
  server:
    callbacks:
      - {serve: ask}
  client:
    callbacks:
      - {rate_hz: 1000, phase_ms: 0, call: ask}
