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
parameters:
  rate_hz: nodes.client.callbacks.0.rate_hz
  size_bytes: services.ask.size_bytes
  clients: nodes.client.copies
  work_us: nodes.server.callbacks.0.work_us
  depth: services.ask.qos.depth
