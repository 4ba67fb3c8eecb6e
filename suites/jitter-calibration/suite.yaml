# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: jitter-calibration
description: rosbench's own timer lateness at 1 kHz, against cyclictest's.
graph: timer
repeats: 12  # the phase against the kernel's tick, and the core, differ from trial to trial
duration_s: 2
warmup_s: 0.4
optional: [governor]
skip_tolerance_percent: 50  # on a busy machine, skipped ticks are part of the answer
gate: {metrics: [timer_lateness_p50_us, skipped_ticks]}
columns: [timer_lateness_max_us, skipped_ticks]
comparisons:
  - {of: floor, to: cyclictest, metric: timer_lateness_p50_us, at_least: 0.8, at_most: 1.2}
  - {of: floor-fifo, to: cyclictest-fifo, metric: timer_lateness_p50_us, at_least: 0.8, at_most: 1.2}

variants:
  - name: floor
    description: a timer with no middleware, under the normal scheduler
    stack: floor
    governor: performance
  - {name: cyclictest, description: the same by Linux's own tool, extends: floor, stack: cyclictest}
  - {name: floor-fifo, description: SCHED_FIFO at priority 80, extends: floor, priority: 80}
  - {name: cyclictest-fifo, description: the same by Linux's own tool, extends: cyclictest, priority: 80}
