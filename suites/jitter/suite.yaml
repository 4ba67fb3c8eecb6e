# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: jitter
description: How late a 1 kHz control loop wakes in C++, Go and Python, idle and under stress-ng.
graph: control-loop
duration_s: 2
warmup_s: 0.4
optional: [governor]
skip_tolerance_percent: 100  # a skipped tick is a missed deadline, which is the answer
columns: [timer_lateness_mean_us, timer_lateness_max_us, missed_deadlines, control_step_p50_us]
comparisons:
  - {of: go-pinned, to: cpp-pinned, metric: timer_lateness_p50_us}
  - {of: python-pinned, to: cpp-pinned, metric: timer_lateness_p50_us}
  - {of: cpp-fifo, to: cpp, metric: timer_lateness_p50_us}
  - {of: cpp-fifo-stress, to: cpp-stress, metric: timer_lateness_p99_us}
  - {of: go-fifo-stress, to: go-stress, metric: timer_lateness_p99_us}
  - {of: python-fifo-stress, to: python-stress, metric: timer_lateness_p99_us}
gate:
  metrics: [cpu_percent, timer_lateness_p50_us, missed_deadlines]
published_source: an article on Go against C++, whose figures contradict each other
published_hardware: a PREEMPT_RT kernel
claims:
  - says: Go's mean jitter is 8.7 us against C++'s 3.2.
    of: go-pinned
    to: cpp-pinned
    metric: timer_lateness_mean_us
    ratio: 2.72
  - says: Go's median jitter is 6.5 us against C++'s 2.8.
    of: go-pinned
    to: cpp-pinned
    metric: timer_lateness_p50_us
    ratio: 2.32
  - says: Go's p99 jitter is 43.9 us against C++'s 12.4.
    of: go-pinned
    to: cpp-pinned
    metric: timer_lateness_p99_us
    ratio: 3.54
  - says: Go's worst jitter is 186.3 us against C++'s 47.1.
    of: go-pinned
    to: cpp-pinned
    metric: timer_lateness_max_us
    ratio: 3.96

variants:
  - {name: cpp, description: "on rcl, as Go is", stack: rcl, governor: performance}
  - {name: cpp-fifo, extends: cpp, priority: 80}
  - {name: cpp-pinned, extends: cpp-fifo, pinned: true}
  - {name: cpp-locked, extends: cpp-pinned, lock_memory: true}
  - {name: go, description: on a locked OS thread, extends: cpp, stack: go, lock_thread: true}
  - {name: go-fifo, extends: go, priority: 80}
  # Pinned, Go would have one processor, and its monitor thread would wake on every tick.
  - {name: go-pinned, extends: go-fifo, pinned: true, gomaxprocs: 2}
  - {name: go-locked, extends: go-pinned, lock_memory: true}
  - {name: python, extends: cpp, stack: rclpy}
  - {name: python-fifo, extends: python, priority: 80}
  - {name: python-pinned, extends: python-fifo, pinned: true}
  - {name: python-locked, extends: python-pinned, lock_memory: true}

  - {name: cpp-stress, extends: cpp, stress: true}
  - {name: cpp-fifo-stress, extends: cpp-fifo, stress: true}
  - {name: cpp-pinned-stress, extends: cpp-pinned, stress: true}
  - {name: cpp-locked-stress, extends: cpp-locked, stress: true}
  - {name: go-stress, extends: go, stress: true}
  - {name: go-fifo-stress, extends: go-fifo, stress: true}
  - {name: go-pinned-stress, extends: go-pinned, stress: true}
  - {name: go-locked-stress, extends: go-locked, stress: true}
  - {name: python-stress, extends: python, stress: true}
  - {name: python-fifo-stress, extends: python-fifo, stress: true}
  - {name: python-pinned-stress, extends: python-pinned, stress: true}
  - {name: python-locked-stress, extends: python-locked, stress: true}
