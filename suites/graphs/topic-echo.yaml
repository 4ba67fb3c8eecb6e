# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: topic-echo
description: A payload of any size on one topic, answered on another.
services:
  ask: {type: sensor_msgs/Image, size_bytes: 16}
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
