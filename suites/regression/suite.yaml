# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: regression
description: The default gate and baseline, of the event queue and the best stock executor.
graph: sierra-nevada
repeats: 12
optional: [governor]
columns: [cpu_per_event_us, lost]
budgets:
  - {of: event-queue, to: static, at_most: 0.8}
  - {of: event-queue, metric: lost, at_most: 0}
gate:
  duration_s: 1
  warmup_s: 0.2

variants:
  - name: static
    description: the static single-threaded executor, in one process on Fast DDS
    stack: rclcpp
    layout: single
    executor: static-single-threaded
    governor: performance
  - name: event-queue
    description: the event-queue executor
    extends: static
    executor: event-queue
