# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: action
description: An action with two integers, accepted and finished at once.
services:
  ask: {type: rosbench_calls/Sum, timeout_ms: 500}  # also how long results are kept
nodes:
  server:
    callbacks:
      - {serve: ask}
  client:
    callbacks:
      - {rate_hz: 100, phase_ms: 0, call: ask}
parameters:
  rate_hz: nodes.client.callbacks.0.rate_hz
  clients: nodes.client.copies
  work_us: nodes.server.callbacks.0.work_us
  depth: services.ask.qos.depth
