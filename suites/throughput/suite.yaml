# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: throughput
description: 10,000 messages a second of 128 bytes in each language, and the highest rate that each holds.
graph: stream
optional: [governor]
duration_s: 0.5
warmup_s: 0.2
# Falling short of the rate is a finding here.
loss_tolerance_percent: 100
skip_tolerance_percent: 100
columns: [sent_per_s, lost_percent]
gate:  # skipped ticks are tolerated, so sending less must not pass for a gain
  metrics: [cpu_percent, sent_per_s, lost]

variants:
  - name: rclcpp
    description: 10,000 messages a second, between two processes
    stack: rclcpp
    governor: performance
    timer_slack_us: 1  # the usual 50 would be half of the period, and cap every rate
  - {name: rcl, extends: rclcpp, stack: rcl}
  - {name: rclpy, extends: rclcpp, stack: rclpy}
  - {name: go-pooled, extends: rclcpp, stack: go, lock_thread: true, pool_messages: true}
  - name: rclcpp-highest
    description: the highest rate that holds
    extends: rclcpp
    highest_rate: {loss_percent: 0.1, p99_us: 1000, lowest_hz: 250}
  - {name: rcl-highest, extends: rclcpp-highest, stack: rcl}
  - {name: rclpy-highest, extends: rclcpp-highest, stack: rclpy}
  - {name: go-pooled-highest, extends: rclcpp-highest, stack: go, lock_thread: true, pool_messages: true}
