name: million-calls
description: Whether a client's memory stays flat over a million calls.
graph: service
repeats: 1
duration_s: 150
warmup_s: 2
skip_tolerance_percent: 100
variants:
  - {name: rclcpp, parameters: {rate_hz: 8000, depth: 1000}}
  - {name: rcl, extends: rclcpp, stack: rcl}
