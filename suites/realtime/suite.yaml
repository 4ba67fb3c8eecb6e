# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: realtime
description: What SCHED_FIFO and locked memory do to the tails of a 1 kHz timer and its messages.
graph: topic-one-way
optional: [governor]
skip_tolerance_percent: 50  # on a busy machine, skipped ticks are part of the answer
gate: {metrics: [cpu_percent, sent_per_s, lost]}
columns: [timer_lateness_p99_us, latency_max_us, skipped_ticks]
comparisons:
  - {of: fifo, to: default, metric: latency_p99_us}
  - {of: fifo, to: default, metric: timer_lateness_p99_us}
  - {of: locked, to: default, metric: latency_p99_us}
  - {of: fifo-locked, to: fifo, metric: latency_p99_us}

variants:
  - name: default
    description: the normal scheduler
    stack: rcl
    governor: performance
    parameters: {depth: 1000}  # so that a held-up subscriber is late, and loses nothing
  - {name: fifo, description: SCHED_FIFO at priority 80, extends: default, priority: 80}
  - {name: locked, description: all memory locked, extends: default, lock_memory: true}
  - {name: fifo-locked, description: both, extends: fifo, lock_memory: true}
