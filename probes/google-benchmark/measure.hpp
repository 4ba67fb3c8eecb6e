// What all the benchmarks share: the warm-up, the timed loop and the count of allocations.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

namespace rosbench {

void add_allocation();
void add_serialization();
void add_submission();

void add(const std::string& name, void (*function)(benchmark::State&));

// Runs it at least once. The first call in a process goes on for ROSBENCH_WARMUP_S seconds.
void warm_up(const std::function<void()>& operation);

// Calls of operator new by all threads, in runs of their own, so that counting is never timed.
double allocations_of(const std::function<void()>& operation);

template <class Operation>
void measure(benchmark::State& state, const Operation& operation) {
  warm_up(operation);
  while (state.KeepRunning()) {
    operation();
    benchmark::ClobberMemory();
  }
  state.counters["allocations_per_op"] = allocations_of(operation);
}

}  // namespace rosbench
