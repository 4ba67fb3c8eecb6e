# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: soak
description: Whether 10,000 reliable messages a second run for long without a loss or a leak.
graph: stream
repeats: 1
warmup_s: 60
duration_s: 540
loss_tolerance_percent: 0
skip_tolerance_percent: 50  # a 10 kHz timer skips ticks, and the table has the rate that it reached
columns: [latency_p999_us, latency_max_us]
gate:  # skipped ticks are tolerated, so sending less must not pass for a gain
  metrics: [cpu_percent, sent_per_s, lost]

variants:
  - name: stream
    description: reliable and keep-all, between two processes
    stack: rcl
    soak: true
    timer_slack_us: 1  # the kernel's default of 50 is half a period
    parameters: {reliability: reliable, history: keep-all}
