# Cores of its own, SCHED_FIFO and locked memory. docs/containers/overlays.md explains the variables.
#   docker compose -f docker-compose.yml -f compose/realtime.yml up bench
services:
  bench:
    environment:
      ROSBENCH_SUITE: ${SUITE:-realtime}
      ROSBENCH_COMMAND: docker compose -f docker-compose.yml -f compose/realtime.yml run --rm bench
    cpuset: ${ROSBENCH_CPUSET:-0-1}
    # Only for a kernel that budgets real-time work by control group. Others refuse any but 0.
    cpu_rt_runtime: ${ROSBENCH_RT_RUNTIME_US:-0}
    ulimits:
      rtprio: ${ROSBENCH_RTPRIO:-99}
      memlock: ${ROSBENCH_MEMLOCK:--1}
