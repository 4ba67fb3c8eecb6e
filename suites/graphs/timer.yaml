# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: timer
description: One timer at 1 kHz that does nothing, so that only its wake-ups are measured.
nodes:
  ticker:
    callbacks:
      - {rate_hz: 1000}
parameters:
  rate_hz: nodes.ticker.callbacks.0.rate_hz
