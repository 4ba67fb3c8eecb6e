# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: service
description: A service with two integers.
services:
  ask: {type: rosbench_calls/AddTwoInts}
nodes:
  server:
    callbacks:
      - {serve: ask}
  client:
    callbacks:
      - {rate_hz: 1000, phase_ms: 0, call: ask}
