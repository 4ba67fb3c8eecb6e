# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: imu
description: An Imu message at 1 kHz, from one node to another.
topics:
  # Deep, so that a subscriber that is held up is late, and loses nothing.
  imu: {type: sensor_msgs/Imu, qos: {depth: 1000}}
nodes:
  talker:
    callbacks:
      - {rate_hz: 1000, phase_ms: 0, publish: imu}
  listener:
    callbacks:
      - {trigger: imu}
parameters:
  rate_hz: nodes.talker.callbacks.0.rate_hz
  garbage_bytes: [nodes.talker.callbacks.0.garbage_bytes, nodes.listener.callbacks.0.garbage_bytes]
  listener: nodes.listener.stack
