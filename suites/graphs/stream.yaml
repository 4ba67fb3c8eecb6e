# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: stream
description: 10,000 messages a second, each with 128 bytes of payload.
topics:
  stream:
    type: sensor_msgs/Image
    size_bytes: 128
    qos: {reliability: reliable, history: keep-last, depth: 1000}
nodes:
  source:
    callbacks:
      - {rate_hz: 10000, phase_ms: 0, publish: stream}
  sink:
    callbacks:
      - {trigger: stream}
parameters:
  rate_hz: nodes.source.callbacks.0.rate_hz
  size_bytes: topics.stream.size_bytes
  reliability: topics.stream.qos.reliability
  history: topics.stream.qos.history
  depth: topics.stream.qos.depth
  leak_bytes: nodes.sink.callbacks.0.leak_bytes
