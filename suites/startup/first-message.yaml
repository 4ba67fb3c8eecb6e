# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: first-message
description: A subscriber joins a publisher that is already running.
topics:
  chatter: {type: std_msgs/String}
nodes:
  talker:
    callbacks:
      - {rate_hz: 1000, publish: chatter}
  listener:
    callbacks:
      - {trigger: chatter}
