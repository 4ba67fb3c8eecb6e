# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: first-reply
description: A client calls a server that is already running, and again each 10 ms until it replies.
services:
  ask: {type: rosbench_calls/AddTwoInts}
nodes:
  server:
    callbacks:
      - {serve: ask}
  client:
    callbacks:
      - {rate_hz: 100, call: ask}
