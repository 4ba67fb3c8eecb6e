# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: alone
description: One node with no endpoint of its own. Its timer is never started.
nodes:
  node:
    callbacks:
      - {rate_hz: 1}
