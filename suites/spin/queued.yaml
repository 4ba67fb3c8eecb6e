# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: queued
description: A 100 Hz publisher with a queue of 1, and a subscriber with a queue of 1,000.
parameters: {depth: topics.chatter.qos.depth}
topics:
  chatter: {type: std_msgs/String, qos: {depth: 1000, publisher_depth: 1}}
nodes:
  talker:
    callbacks:
      # Half a period from the spins, so that each message falls clearly into one batch.
      - {rate_hz: 100, phase_ms: 5, publish: chatter}
  listener:
    callbacks:
      - {trigger: chatter}
