# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: control-loop
description: A 1 kHz loop that looks up a transform, steps a two-joint PD controller and sends its state by UDP.
nodes:
  controller:
    callbacks:
      - {rate_hz: 1000, phase_ms: 0, control: true}
parameters:
  rate_hz: nodes.controller.callbacks.0.rate_hz
  garbage_bytes: nodes.controller.callbacks.0.garbage_bytes
