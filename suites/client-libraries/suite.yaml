# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: client-libraries
description: The median latency and the CPU of C++, Go and Python, for an Imu message at 200 Hz.
graph: imu
duration_s: 1
warmup_s: 0.5
optional: [governor, rmw]
comparisons:
  - {of: go, to: rcl, metric: latency_p50_us}
  - {of: go, to: rcl}
  - {of: go-pooled, to: rcl, metric: latency_p50_us}
  - {of: go-pooled, to: rcl}
  - {of: rcl, to: rclcpp, metric: latency_p50_us}
  - {of: rclpy, to: rclcpp, metric: latency_p50_us}

variants:
  - name: rclcpp
    stack: rclcpp
    rmw: rmw_cyclonedds_cpp
    governor: performance
    parameters: {rate_hz: 200}
  - {name: rcl, description: "C++ on the C layer, which Go uses too", extends: rclcpp, stack: rcl}
  - {name: rclpy, extends: rcl, stack: rclpy}
  - {name: go, description: the runtime's defaults, extends: rcl, stack: go}
  - name: go-pooled
    description: Go with all four settings of the languages suite
    extends: go
    gogc: 15
    gomemlimit_mib: 512
    lock_thread: true
    pool_messages: true
