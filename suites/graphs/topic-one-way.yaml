# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: topic-one-way
description: A numbered string of at most 20 characters, on a topic.
topics:
  chatter: {type: std_msgs/String}
nodes:
  talker:
    callbacks:
      - {rate_hz: 1000, phase_ms: 0, publish: chatter}
  listener:
    callbacks:
      - {trigger: chatter}
parameters:
  rate_hz: nodes.talker.callbacks.0.rate_hz
  depth: topics.chatter.qos.depth
