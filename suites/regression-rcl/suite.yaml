# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: regression-rcl
description: The default gate and baseline on rcl, which runs where rclcpp is absent.
graph: sierra-nevada
repeats: 12
optional: [governor]
columns: [cpu_per_event_us, lost]
budgets:
  - {of: rcl-event-queue, to: rcl-wait-set, at_most: 1}
  - {of: rcl-event-queue, metric: lost, at_most: 0}
gate:
  duration_s: 1
  warmup_s: 0.2

variants:
  - name: rcl-wait-set
    description: one wait set, in one process on Fast DDS
    stack: rcl
    layout: single
    executor: single-threaded
    governor: performance
  - name: rcl-event-queue
    description: the event queue on rcl
    extends: rcl-wait-set
    executor: event-queue
