# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: topic-round-trip
description: A numbered string on one topic, answered on another.
services:
  ask: {type: std_msgs/String}
nodes:
  server:
    callbacks:
      - {serve: ask}
  client:
    callbacks:
      - {rate_hz: 1000, phase_ms: 0, call: ask}
parameters:
  rate_hz: nodes.client.callbacks.0.rate_hz
  clients: nodes.client.copies
  work_us: nodes.server.callbacks.0.work_us
  depth: services.ask.qos.depth
